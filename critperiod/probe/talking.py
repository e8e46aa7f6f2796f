"""What a captioner or an answerer says: at each position, its likeliest word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from critperiod.model.inputs import stack_inputs
from critperiod.model.model import Model
from critperiod.model.sites import Patch, Trace
from critperiod.model.transformer import Inputs
from critperiod.spec.model import Site
from critperiod.spec.vocabulary import ANSWERS, ASKED, BLANK, CAPTION_LENGTH
from critperiod.world.questions import Question
from critperiod.world.render import render_tiles
from critperiod.world.scenes import Scene, Scenes


class Said(NamedTuple):
    """Both are (run, image, text, slot)."""

    words: Tensor
    chances: Tensor  # NaN, if the model has diverged


@torch.inference_mode()
def respond(
    model: Model, prompted: Inputs, patches: Sequence[Patch] = (), trace: Trace | None = None
) -> Said:
    best = model.outputs(prompted, patches, trace).permute(0, 4, 3, 2, 1).max(4)
    return Said(best.indices, best.values.exp())


def generate(
    model: Model, images: Inputs, patches: Sequence[Patch] = (), trace: Trace | None = None
) -> Said:
    """A caption for each image, word by word. The words of `images` are not read."""
    words = images.cells.new_zeros((*images.cells.shape[:2], 1, CAPTION_LENGTH))
    for _ in range(CAPTION_LENGTH):
        # No word depends on a later one, so each pass settles one more and repeats the rest.
        said = respond(model, images._replace(words=model.task.pose(words)[0]), patches, trace)
        words = said.words
    return said


class Utterance(NamedTuple):
    """What one model says of one scene."""

    text: str  # the caption, or the answer
    chance: float  # that the model gives to all of it
    words: list[str]  # of the caption; or those that the question names, and the answer
    attention: np.ndarray  # (word, layer, cell), the mean of the in-sample heads


def utter(
    model: Model, scene: Scene, question: Question | None = None, ablated: Sequence[float] = ()
) -> Utterance:
    """A caption, or the answer to `question`. `ablated` is the share of each layer's sight lost."""
    tokens = np.array([[question.tokens if question else [0] * CAPTION_LENGTH]])
    inputs = stack_inputs([(*render_tiles(Scenes.of([scene])), tokens)], model.weights.device)
    patches = [
        Patch(Site(layer), "cross", model.weights.new_tensor(share), None)
        for layer, share in zip(model.layers, ablated, strict=False)
        if share
    ]
    trace = Trace()
    said = (respond if question else generate)(model, inputs, patches, trace)
    spoken = [ANSWERS[token] for token in said.words.flatten().tolist()]
    slots = question.slots if question else [ASKED] * CAPTION_LENGTH
    asked = [place for place, slot in enumerate(slots) if slot == ASKED]
    shown = [place for place, slot in enumerate(slots) if slot != BLANK]
    mark = "answer: " if question else ""
    by_layer = [trace.attention[Site(layer)][0, ..., 0, 0].mean(0).T for layer in model.layers]
    return Utterance(
        " ".join(spoken[place] for place in asked),
        float(said.chances.flatten()[asked].prod()),
        [mark + spoken[place] if place in asked else slots[place] for place in shown],
        torch.stack(by_layer, 1)[shown].cpu().numpy(),
    )
