"""How often a talking model is right about the A images of some groups, and how it goes wrong."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from critperiod.model.inputs import for_each_run, stack_inputs
from critperiod.model.model import Model
from critperiod.model.tasks import SILENT, implied_questions
from critperiod.model.transformer import Inputs
from critperiod.probe.scoring import in_passes
from critperiod.probe.talking import generate, respond
from critperiod.spec.study import World
from critperiod.spec.vocabulary import ANSWERS, CAPTION_LENGTH, COLORS, RELATIONS, SHAPES
from critperiod.world.bias import usual_looks
from critperiod.world.groups import Groups
from critperiod.world.render import render_tiles
from critperiod.world.scenes import Ints

_COLORS, _SHAPES = [0, 3], [1, 4]  # their places in a caption, and among its questions


def accuracy(model: Model, sets: Sequence[Groups], world: World) -> np.ndarray:
    """As (run, set, the shares that `ACCURACY` names). A diverged run has NaN."""
    said, chances = speak(model, sets)
    judge = judge_captions if model.spec.task == "caption" else judge_answers
    shares = np.stack(judge(said, np.concatenate([each.descriptions for each in sets]), world), -1)
    shares = np.where(np.isfinite(chances).all(-1, keepdims=True), shares, np.nan)
    return np.asarray(shares.reshape(len(shares), len(sets), -1, shares.shape[-1]).mean(2))


def speak(model: Model, sets: Sequence[Groups]) -> list[np.ndarray]:
    """Words and their chances, as (run, image, word of the caption or question that it implies)."""
    parts = [(*render_tiles(each.a, each.view), each.descriptions[:, None]) for each in sets]
    joined = [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
    inputs = stack_inputs([joined], model.weights.device)
    passes = in_passes(model, inputs)
    spoken = [_say(model, for_each_run(part, len(model.weights))) for part in passes]
    return [torch.cat(part, 1).cpu().numpy() for part in zip(*spoken, strict=True)]


def judge_captions(said: Ints, true: Ints, world: World) -> list[np.ndarray]:
    """An error is a wrong phrase. A usual one keeps one word, and gives it its usual partner."""
    colors, shapes = (said[..., at] == true[:, at] for at in (_COLORS, _SHAPES))
    usual = (colors != shapes) & _are_usual(world, said[..., _COLORS], said[..., _SHAPES])
    return [(said == true).all(-1), (~(colors & shapes)).mean(-1), usual.mean(-1)]


def judge_answers(said: Ints, true: Ints, world: World) -> list[np.ndarray]:
    """An error is a wrong color or shape. A usual one is the usual partner of the word named."""
    right = said[..., :CAPTION_LENGTH] == true
    wrong = ~right[..., _COLORS + _SHAPES]
    usual_colors = _are_usual(world, said[..., _COLORS], true[:, _SHAPES])
    usual_shapes = _are_usual(world, true[:, _COLORS], said[..., _SHAPES])
    usual = wrong & np.concatenate([usual_colors, usual_shapes], -1)
    opposite = said[..., CAPTION_LENGTH:] == true[:, 2:3] + len(RELATIONS)
    return [np.concatenate([right, opposite], -1).mean(-1), wrong.mean(-1), usual.mean(-1)]


def _are_usual(world: World, colors: Ints, shapes: Ints) -> np.ndarray:
    """A model can say any word in any place, so the table covers them all."""
    table = np.zeros((len(ANSWERS), len(ANSWERS)), bool)
    table[: len(COLORS), len(COLORS) : len(COLORS) + len(SHAPES)] = usual_looks(world)
    return np.asarray(table[colors, shapes])


def _say(model: Model, described: Inputs) -> tuple[Tensor, Tensor]:
    if model.spec.task == "caption":
        words, chances = generate(model, described)
        return words[:, :, 0], chances[:, :, 0]
    prompts, targets = (each.mT for each in implied_questions(described.words[:, :, 0]))
    asked = targets != SILENT
    words, chances = respond(model, described._replace(words=prompts))
    return (words * asked).sum(-1), (chances * asked).sum(-1)
