"""What a captioner or an answerer says: at each position, its likeliest word."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from critperiod.model.model import Model
from critperiod.model.sites import Patch, Trace
from critperiod.model.transformer import Inputs
from critperiod.spec.vocabulary import CAPTION_LENGTH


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
