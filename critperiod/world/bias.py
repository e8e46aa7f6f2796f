"""A biased world: how likely a scene's colors are, and the weights that undo that."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from critperiod.spec.contents import content_pairs, look_of
from critperiod.spec.study import Stream, World
from critperiod.spec.vocabulary import COLORS, SHAPES
from critperiod.world.scenes import Ints


def usual_looks(world: World) -> NDArray[np.bool_]:
    """By color and shape."""
    usual = np.zeros((len(COLORS), len(SHAPES)), bool)
    for conjunction in world.common:
        usual[look_of(conjunction)] = True
    return usual


def chances(world: World, bias: float, colors: Ints, shapes: Ints) -> NDArray[np.float64]:
    """Proportional to each scene's chance, given arrays of (scene, object)."""
    color_given_shape = (1 - bias) / len(COLORS) + bias * usual_looks(world)
    return np.asarray(color_given_shape[colors, shapes].prod(1))


def unbiasing_weights(world: World, stream: Stream, captions: Ints) -> NDArray[np.float64]:
    """The back-door adjustment: each scene's chance without the bias, over its chance with it."""
    colors, shapes = captions[:, [0, 3]], captions[:, [1, 4]] - len(COLORS)
    return _mean_chance(world, stream) / chances(world, stream.bias, colors, shapes)


@lru_cache(maxsize=32)
def _mean_chance(world: World, stream: Stream) -> float:
    cases = (
        content_pairs(f, stream.conjunctions, world.held_out, world.common) for f in stream.foils
    )
    scenes = np.array([scene for pairs in cases for scene, _ in pairs])
    return float(chances(world, stream.bias, scenes[..., 0], scenes[..., 1]).mean())
