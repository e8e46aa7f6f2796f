"""Bystanders: the objects of a scene beyond the two that its captions name.

They stand opposite those two, at the other corners of a rectangle. So with four objects, each has
one neighbor in its row and one in its column, and only the relation tells which a question means.
No two objects share a color or a shape, so a color or a shape names one object.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from critperiod.spec.vocabulary import COLORS, GRID, SHAPES, Split, color_and_shape
from critperiod.spec.world import World
from critperiod.world.bias import color_chances
from critperiod.world.render import GRAINS
from critperiod.world.scenes import POSES, Ints, Scenes

Floats = NDArray[np.float64]

_LAST_RESORT = 1e-12  # the chance of any other color, where the usual one is taken
_HALF = GRID // 2
_SIDES = {3: 2, 4: 4}  # of the rectangle that have an object at both ends, by the objects


def numbers_needed(world: World) -> int:
    """Returns how many random numbers the bystanders of one group take."""
    return 2 + 3 * (world.objects - 2) if world.objects > 2 else 0


def with_bystanders(
    a: Scenes, b: Scenes, numbers: Floats, world: World, split: Split, bias: float
) -> tuple[Scenes, Scenes]:
    """Adds the same bystanders to both scenes of each group.

    Only where scene B's pair has a bystander's shape does that one take the shape which the pair
    gave up. `numbers` has a row of `numbers_needed` for each group. Common and rare scenes get
    usual bystanders, so that the pair alone makes a scene rare.
    """
    chances = color_chances(world, 1 if split in ("common", "rare") else bias) + _LAST_RESORT
    for conjunction in world.held_out if split != "all" else ():
        chances[color_and_shape(conjunction)] = 0
    line, side = (2 * numbers[:, :2]).astype(np.int64).T
    for index in range(world.objects - 2):
        for_shape, for_color, for_pose = numbers[:, 2 + 3 * index : 5 + 3 * index].T
        shape_a = _choose(_unused(a.shape, len(SHAPES)), for_shape)
        given_up = (_unused(b.shape, len(SHAPES)) > _unused(a.shape, len(SHAPES))).argmax(1)
        shape_b = np.where((b.shape == shape_a[:, None]).any(1), given_up, shape_a)
        allowed = _unused(np.hstack([a.color, b.color]), len(COLORS)) & (chances.T[shape_b] > 0)
        color = _choose(allowed * chances.T[shape_a], for_color)
        pose = (for_pose * len(POSES)).astype(np.int64)
        grain = (for_pose * 2**48).astype(np.int64) % GRAINS
        a, b = (
            _append(scenes, color, shape, _opposite(scenes, side ^ index, line), pose, grain)
            for scenes, shape in ((a, shape_a), (b, shape_b))
        )
    return a, b


def neighbors(scenes: Scenes) -> Ints:
    """Returns a true caption for each two objects that share a row or column: (scene, side, word).

    Tests ask through the relation along all these sides of the rectangle. Along the pair's alone,
    a rare scene would give the answer away, as its two odd objects are each other's neighbors.
    A composed scene with fewer sides repeats its first.
    """
    objects = scenes.cell.shape[1]
    pairs = np.array(list(combinations(range(objects), 2)))
    rows, columns = np.divmod(scenes.cell[:, pairs], GRID)  # (scene, pair, object)
    in_column = columns[..., 0] == columns[..., 1]
    in_line = in_column | (rows[..., 0] == rows[..., 1])
    sides = np.argsort(~in_line, axis=1, kind="stable")[:, : _SIDES[objects]]
    scene = np.arange(len(scenes))[:, None]
    sides = np.where(in_line[scene, sides], sides, sides[:, :1])
    ends = pairs[sides]  # (scene, side, object)
    ends = np.take_along_axis(ends, scenes.cell[scene[..., None], ends].argsort(2), 2)
    color, shape = scenes.color[scene[..., None], ends], scenes.shape[scene[..., None], ends]
    phrases = np.stack([color, shape + len(COLORS)], 3)
    relation = in_column[scene, sides, None] + len(COLORS) + len(SHAPES)
    return np.concatenate([phrases[:, :, 0], relation, phrases[:, :, 1]], 2)


def _unused(used: Ints, count: int) -> NDArray[np.bool_]:
    """Returns, as (scene, value), which of `count` values no object of a scene has."""
    return np.asarray((used[:, :, None] != np.arange(count)).all(1))


def _choose(weights: NDArray[np.bool_] | Floats, numbers: Floats) -> Ints:
    """Picks a column for each row, with a chance in proportion to its weight."""
    cumulative = weights.cumsum(1)
    return np.asarray((cumulative <= numbers[:, None] * cumulative[:, -1:]).sum(1))


def _opposite(scenes: Scenes, side: Ints, line: Ints) -> Ints:
    """Returns the cell across from one object of the pair, in `line` of the grid's other half."""
    rows, columns = np.divmod(scenes.cell[np.arange(len(scenes)), side], GRID)
    is_side_by_side = scenes.cell[:, 0] // GRID == scenes.cell[:, 1] // GRID
    across = (np.where(is_side_by_side, rows, columns) < _HALF) * _HALF + line
    return np.asarray(np.where(is_side_by_side, across * GRID + columns, rows * GRID + across))


def _append(
    scenes: Scenes, color: Ints, shape: Ints, cell: Ints, pose: Ints, grain: Ints
) -> Scenes:
    added = {"color": color, "shape": shape, "cell": cell, "pose": pose, "grain": grain}
    fields = {name: np.column_stack([getattr(scenes, name), new]) for name, new in added.items()}
    return replace(scenes, **fields)
