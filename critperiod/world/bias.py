"""A biased world: how likely its scenes are, what that gives away, and the weights that undo it."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from critperiod.spec.task import Task
from critperiod.spec.vocabulary import (
    ARRANGEMENTS,
    CAPTION_LENGTH,
    COLORS,
    CONJUNCTIONS,
    RELATIONS,
    SHAPES,
    color_and_shape,
)
from critperiod.spec.world import Stream, World
from critperiod.world.scenes import Ints

_ARRANGEMENT_COUNT = 2 * len(RELATIONS)  # either relation, with either object first


def usual_looks(world: World) -> NDArray[np.bool_]:
    """Returns whether each conjunction is a usual one, as (color, shape)."""
    usual = np.zeros((len(COLORS), len(SHAPES)), bool)
    for conjunction in world.common:
        usual[color_and_shape(conjunction)] = True
    return usual


def usual_arrangements(world: World, shapes: Ints) -> tuple[Ints, NDArray[np.bool_]]:
    """Returns each scene's usual relation, and whether its objects are in the unusual order.

    `shapes` is (scene, object).
    """
    relations = np.zeros((len(SHAPES), len(SHAPES)), np.int64)
    backward = np.ones(relations.shape, bool)
    for first, relation, second in map(ARRANGEMENTS.__getitem__, world.arrangements):
        relations[first, second] = relations[second, first] = relation
        backward[first, second] = False
    return relations[*shapes.T], backward[*shapes.T]


def color_chances(world: World, bias: float) -> NDArray[np.float64]:
    """Returns the chance of each color given the shape, as (color, shape)."""
    return (1 - bias) / len(COLORS) + bias * usual_looks(world)


def chances(world: World, bias: float, colors: Ints, shapes: Ints) -> NDArray[np.float64]:
    """Returns numbers in proportion to each scene's chance. The arrays are (scene, object)."""
    return np.asarray(color_chances(world, bias)[colors, shapes].prod(1))


def unbiasing_weights(world: World, stream: Stream, captions: Ints) -> NDArray[np.float64]:
    """Returns each scene's chance without the bias, over its chance with it.

    Weighting the loss by this is the back-door adjustment.
    """
    colors, shapes = captions[:, [0, 3]], captions[:, [1, 4]] - len(COLORS)
    relation, backward = usual_arrangements(world, shapes)
    usual = ~backward & (relation == captions[:, 2] - len(COLORS) - len(SHAPES))
    by_colors = _mean_chance(world, stream) / chances(world, stream.bias, colors, shapes)
    return np.asarray(by_colors / (_ARRANGEMENT_COUNT * _arrangement_chances(stream, usual)))


def blind_loss(world: World, stream: Stream, task: Task) -> float:
    """Returns the least mean loss of a talking model that ignores the image. A bias lowers it."""
    colors, shapes = _scenes(world, stream)
    conjunctions = colors * len(SHAPES) + shapes
    joint = np.zeros((len(CONJUNCTIONS),) * 2)
    np.add.at(joint, tuple(conjunctions.T), chances(world, stream.bias, colors, shapes))
    arrangement = _entropy(_arrangement_chances(stream, np.arange(_ARRANGEMENT_COUNT) == 0))
    if task.reads_own_words:  # which object comes first is counted in both
        return (_entropy(joint) + arrangement - math.log(2)) / CAPTION_LENGTH
    one_object = joint.sum(0).reshape(len(COLORS), len(SHAPES))
    color_and_shape = (
        2 * _entropy(one_object) - _entropy(one_object.sum(0)) - _entropy(one_object.sum(1))
    )
    if world.objects == 2:
        return (color_and_shape + arrangement) / 3  # the mean over the three kinds of question
    neighbor = joint.reshape(-1, len(COLORS), len(SHAPES))  # given the object that is named
    through_relation = sum(_entropy(neighbor.sum(axis)) - _entropy(one_object) for axis in (1, 2))
    return (color_and_shape + arrangement + through_relation) / 5


def _arrangement_chances(stream: Stream, usual: NDArray[np.bool_]) -> NDArray[np.float64]:
    return (1 - stream.relation_bias) / _ARRANGEMENT_COUNT + stream.relation_bias * usual


def _entropy(weights: NDArray[np.float64]) -> float:
    shares = weights[weights > 0] / weights.sum()
    return float(-(shares * np.log(shares)).sum())


@lru_cache(maxsize=32)
def _mean_chance(world: World, stream: Stream) -> float:
    return float(chances(world, stream.bias, *_scenes(world, stream)).mean())


@lru_cache(maxsize=32)
def _scenes(world: World, stream: Stream) -> tuple[Ints, Ints]:
    """Returns the colors and shapes of every case that the stream can draw."""
    cases = (world.cases(foil, stream.conjunctions) for foil in stream.foils)
    scenes = np.array([scene for pairs in cases for scene, _ in pairs])
    return scenes[..., 0], scenes[..., 1]
