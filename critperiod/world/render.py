"""The pixels that a model sees: 32 × 32 RGB on black, one object to a cell."""

from functools import cache
from typing import NamedTuple

import numpy as np

from critperiod.spec.view import CLEAR, View
from critperiod.spec.vocabulary import CELL, GRID, PATCH_VALUES
from critperiod.world.deficits import Pixels as Pixels
from critperiod.world.deficits import impair
from critperiod.world.scenes import POSES, Ints, Scenes

INKS = 0.9 * np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (0.5, 0, 1), (0, 1, 1)])
_SAMPLES = 8  # along a pixel's side, for anti-aliasing


class Tiles(NamedTuple):
    """Images without their blank cells. Nothing is lost: see `paste`."""

    pixels: Pixels  # (..., tiles, 192)
    cells: Ints  # (..., tiles)


@cache
def _sprites() -> Pixels:
    """Every object that can be drawn, as (color, shape, pose, 192)."""
    points = (np.arange(CELL * _SAMPLES) + 0.5) / (CELL * _SAMPLES) - 0.5
    size, right, down = np.array(POSES).T[:, :, None, None]
    # The object's own frame, where it spans -1 to 1 and y grows downward.
    x = np.abs(points[None, None, :] - right) / (size / 2)
    y = (points[None, :, None] - down) / (size / 2)
    square = (x <= 1) & (np.abs(y) <= 1)
    circle = x**2 + y**2 <= 1
    triangle = square & (x <= (y + 1) / 2)
    cross = square & ((x <= 1 / 3) | (np.abs(y) <= 1 / 3))
    inside = np.stack([circle, square, triangle, cross])
    coverage = inside.reshape(4, len(POSES), CELL, _SAMPLES, CELL, _SAMPLES).mean((3, 5))
    sprites = coverage[None, ..., None] * INKS[:, None, None, None, None, :]
    return np.asarray(np.rint(255 * sprites), np.uint8).reshape(*sprites.shape[:3], PATCH_VALUES)


def render_tiles(scenes: Scenes, view: View = CLEAR) -> Tiles:
    pixels = _sprites()[scenes.color, scenes.shape, scenes.pose]
    return Tiles(impair(pixels, scenes.grain, view), scenes.cell)


def paste(tiles: Tiles) -> Pixels:
    """Whole images, as (..., 32, 32, 3)."""
    lead = tiles.cells.shape[:-1]
    grid = np.zeros((*lead, GRID * GRID, PATCH_VALUES), np.uint8)
    np.put_along_axis(grid, tiles.cells[..., None], tiles.pixels, axis=-2)
    rows = grid.reshape(*lead, GRID, GRID, CELL, CELL, 3).swapaxes(-4, -3)
    return rows.reshape(*lead, GRID * CELL, GRID * CELL, 3)


def render(scenes: Scenes, view: View = CLEAR) -> Pixels:
    return paste(render_tiles(scenes, view))
