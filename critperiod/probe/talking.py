"""What a captioner or an answerer says, how often that is right, and its transcript."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from critperiod.errors import CritperiodError
from critperiod.model.inputs import for_each_run, stack_inputs
from critperiod.model.model import Model
from critperiod.model.sites import Patch, Trace
from critperiod.model.tasks import implied_questions
from critperiod.model.transformer import Inputs
from critperiod.probe.scoring import in_passes
from critperiod.spec.model import Site
from critperiod.spec.vocabulary import (
    ANSWERS,
    ASKED,
    BLANK,
    CAPTION_LENGTH,
    COLORS,
    QUESTION_INPUTS,
    RELATIONS,
    SHAPES,
)
from critperiod.spec.world import World
from critperiod.world.bias import usual_arrangements, usual_looks
from critperiod.world.bystanders import neighbors
from critperiod.world.groups import Groups
from critperiod.world.language import (
    DIRECT,
    THROUGH_RELATION,
    Caption,
    Implied,
    Question,
    questions_about,
)
from critperiod.world.render import render_tiles
from critperiod.world.scenes import Ints, Scene, Scenes

if TYPE_CHECKING:
    import pandas as pd


class Prediction(NamedTuple):
    """The likeliest word in each slot, and its probability, each as (run, image, text, slot)."""

    words: Tensor
    chances: Tensor  # NaN, if the model has diverged


@torch.inference_mode()
def respond(
    model: Model, prompted: Inputs, patches: Sequence[Patch] = (), trace: Trace | None = None
) -> Prediction:
    """Returns the likeliest word in each slot of the prompts."""
    best = model.outputs(prompted, patches, trace).permute(0, 4, 3, 2, 1).max(4)
    return Prediction(best.indices, best.values.exp())


def generate(
    model: Model, images: Inputs, patches: Sequence[Patch] = (), trace: Trace | None = None
) -> Prediction:
    """Writes a caption for each image, word by word. The words of `images` are not read."""
    words = images.cells.new_zeros((*images.cells.shape[:2], 1, CAPTION_LENGTH))
    for _ in range(CAPTION_LENGTH):
        # No word depends on a later one, so each pass settles one more and repeats the rest.
        prompts, _ = model.task.scoring_prompts(words)
        prediction = respond(model, images._replace(words=prompts), patches, trace)
        words = prediction.words
    return prediction


class Utterance(NamedTuple):
    """What one model says of one scene."""

    text: str  # the caption, or the answer
    chance: float  # that the model gives to all of it
    words: list[str]  # of the caption; or those that the question names, and the answer
    attention: np.ndarray  # (word, layer, cell), the mean of the in-sample heads


def utter(
    model: Model, scene: Scene, question: Question | None = None, ablated: Sequence[float] = ()
) -> Utterance:
    """Lets a model caption the scene, or answer `question`.

    `ablated` has, for each layer, the strength with which its cross-attention is zeroed.
    """
    tokens = np.array([[question.tokens if question else [0] * CAPTION_LENGTH]])
    inputs = stack_inputs([(*render_tiles(Scenes.of([scene])), tokens)], model.weights.device)
    patches = [
        Patch(Site(layer), "cross", model.weights.new_tensor(share), None)
        for layer, share in zip(model.layers, ablated, strict=False)
        if share
    ]
    trace = Trace()
    prediction = (respond if question else generate)(model, inputs, patches, trace)
    spoken = [ANSWERS[token] for token in prediction.words.flatten().tolist()]
    slots = question.slots if question else [ASKED] * CAPTION_LENGTH
    asked = [place for place, slot in enumerate(slots) if slot == ASKED]
    shown = [place for place, slot in enumerate(slots) if slot != BLANK]
    mark = "answer: " if question else ""
    by_layer = [trace.attention[Site(layer)][0, ..., 0, 0].mean(0).T for layer in model.layers]
    return Utterance(
        " ".join(spoken[place] for place in asked),
        float(prediction.chances.flatten()[asked].prod()),
        [mark + spoken[place] if place in asked else slots[place] for place in shown],
        torch.stack(by_layer, 1)[shown].cpu().numpy(),
    )


_COLORS, _SHAPES = [0, 3], [1, 4]  # their places in a caption, and among its questions


def accuracy(model: Model, sets: Sequence[Groups], world: World) -> np.ndarray:
    """Returns (run, set, the shares that a spec's `accuracies` name). A diverged run has NaN."""
    spoken, chances = speak(model, sets)
    judge = judge_answers if model.spec.task.takes_questions else judge_captions
    true = np.concatenate([each.descriptions for each in sets])
    judged = judge(spoken, true, world)
    if world.arrangements:
        judged.append(usual_relations(spoken, true, world, model.spec.task.takes_questions))
    if world.objects > 2:
        right = spoken == np.concatenate([_questions(each)[1] for each in sets])
        judged[0] = right.mean(-1)
        judged.append(right[..., len(DIRECT) :].mean(-1))
    shares = np.where(np.isfinite(chances).all(-1, keepdims=True), np.stack(judged, -1), np.nan)
    return np.asarray(shares.reshape(len(shares), len(sets), -1, shares.shape[-1]).mean(2))


def speak(model: Model, sets: Sequence[Groups]) -> list[np.ndarray]:
    """Returns the words that the model says of each A image, and their probabilities.

    Both are (run, image, word). An answerer gives a word for each of `_questions`.
    """
    asks = model.spec.task.takes_questions
    texts = [_questions(each)[0] if asks else each.descriptions[:, None] for each in sets]
    parts = [(*render_tiles(each.a, each.view), t) for each, t in zip(sets, texts, strict=True)]
    joined = [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
    inputs = stack_inputs([joined], model.weights.device)
    passes = in_passes(model, inputs)
    spoken = [_say(model, for_each_run(part, len(model.weights))) for part in passes]
    return [torch.cat(part, 1).cpu().numpy() for part in zip(*spoken, strict=True)]


def questions_asked(group: Groups) -> list[Question]:
    """Returns the questions that test an answerer on a single group's image A."""
    return [
        question
        for (words,), implied in _topics(group)
        for question in questions_about(Caption.from_tokens(words), implied)
    ]


def _topics(groups: Groups) -> list[tuple[Ints, Sequence[Implied]]]:
    """Returns the true captions (image, word) that answerers are tested on, with questions."""
    has_bystanders = groups.a.cell.shape[1] > 2
    sides = neighbors(groups.a).swapaxes(0, 1) if has_bystanders else ()
    return [(groups.descriptions, DIRECT), *((side, THROUGH_RELATION) for side in sides)]


def _questions(groups: Groups) -> tuple[Ints, Ints]:
    """Returns each A image's prompts (image, question, slot), and their right answers."""
    parts = [implied_questions(torch.from_numpy(words), asked) for words, asked in _topics(groups)]
    prompts, targets = (torch.cat(each, 2).mT for each in zip(*parts, strict=True))
    return prompts.numpy(), targets.amax(2).numpy()


def judge_captions(spoken: Ints, true: Ints, world: World) -> list[np.ndarray]:
    """Returns whether each caption is exact, and its shares of errors and of usual errors.

    An error is a wrong phrase. A usual one keeps one word, and gives it its usual partner.
    """
    colors, shapes = (spoken[..., at] == true[:, at] for at in (_COLORS, _SHAPES))
    usual = (colors != shapes) & _are_usual(world, spoken[..., _COLORS], spoken[..., _SHAPES])
    return [(spoken == true).all(-1), (~(colors & shapes)).mean(-1), usual.mean(-1)]


def judge_answers(spoken: Ints, true: Ints, world: World) -> list[np.ndarray]:
    """Returns each image's shares of right answers, errors and usual errors, in direct questions.

    An error is a wrong color or shape. A usual one is the usual partner of the word named.
    """
    _, targets = implied_questions(torch.from_numpy(true), DIRECT)
    right = spoken[..., : len(DIRECT)] == targets.amax(1).numpy()
    wrong = ~right[..., _COLORS + _SHAPES]
    usual_colors = _are_usual(world, spoken[..., _COLORS], true[:, _SHAPES])
    usual_shapes = _are_usual(world, true[:, _COLORS], spoken[..., _SHAPES])
    usual = wrong & np.concatenate([usual_colors, usual_shapes], -1)
    return [right.mean(-1), wrong.mean(-1), usual.mean(-1)]


def usual_relations(spoken: Ints, true: Ints, world: World, asked: bool) -> np.ndarray:
    """Returns whether two shapes are said to lie as they usually do, when they do not.

    A caption must name both shapes for that. An answerer is `asked` about them both ways round.
    """
    number, backward = usual_arrangements(world, true[:, _SHAPES] - len(COLORS))
    relation = ANSWERS.index(RELATIONS[0]) + number
    unusual = backward | (relation != true[:, 2])
    if asked:  # the opposites follow the relations
        answers = relation[:, None] + len(RELATIONS) * np.stack([backward, ~backward], 1)
        return np.asarray(unusual * (spoken[..., [2, CAPTION_LENGTH]] == answers).mean(-1))
    shapes = np.where(backward[:, None], true[:, _SHAPES[::-1]], true[:, _SHAPES])
    return np.asarray(
        unusual & (spoken[..., 2] == relation) & (spoken[..., _SHAPES] == shapes).all(-1)
    )


def _are_usual(world: World, colors: Ints, shapes: Ints) -> np.ndarray:
    """Returns whether each color usually goes with its shape. Either may be any word at all."""
    table = np.zeros((len(ANSWERS), len(ANSWERS)), bool)
    table[: len(COLORS), len(COLORS) : len(COLORS) + len(SHAPES)] = usual_looks(world)
    return np.asarray(table[colors, shapes])


def _say(model: Model, prompted: Inputs) -> tuple[Tensor, Tensor]:
    """Does what `speak` does, for the images of one pass."""
    if model.spec.task.reads_own_words:
        words, chances = generate(model, prompted)
        return words[:, :, 0], chances[:, :, 0]
    asked = prompted.words == QUESTION_INPUTS.index(ASKED)
    words, chances = respond(model, prompted)
    return (words * asked).sum(-1), (chances * asked).sum(-1)


def transcript(model: Model, groups: Groups) -> "pd.DataFrame":
    """Returns a row for each A image's caption, or for each question about it."""
    import pandas as pd  # only now: training starts sooner without it

    if not model.spec.task.talks:
        raise CritperiodError("this model only scores captions; the tasks caption and answer talk")
    rows = []
    (spoken,), chances = speak(model, [groups])
    if not np.isfinite(chances).all():
        raise CritperiodError("this model has diverged, so it says nothing")
    for index, (tokens, true) in enumerate(zip(spoken, groups.descriptions, strict=True)):
        words, caption = [ANSWERS[token] for token in tokens], Caption.from_tokens(true)
        if model.spec.task.reads_own_words:
            rows.append((index, "", " ".join(words), str(caption)))
        else:
            asked = zip(questions_asked(groups.take([index])), words, strict=True)
            rows += [(index, str(q), word, q.answer(groups.a[index]) or "") for q, word in asked]
    table = pd.DataFrame(rows, columns=["group", "question", "said", "true"])
    return table.assign(exact=table["said"] == table["true"])
