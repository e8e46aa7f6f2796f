"""The pixels that a model sees: 32 × 32 RGB on black, one object to a cell, and their deficits."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from critperiod.errors import CritperiodError
from critperiod.spec.view import CLEAR, View
from critperiod.spec.vocabulary import CELL, GRID, PATCH_VALUES
from critperiod.world.randomness import generator
from critperiod.world.scenes import POSES, Ints, Scenes

Pixels = NDArray[np.uint8]
Deficit = Callable[[Pixels], ArrayLike]

GRAINS = 2**18  # patterns of noise: each is a stretch of one long row of random numbers


def impair(pixels: Pixels, grain: Ints | None, view: View) -> Pixels:
    """Applies a view's deficits to cells of pixels (..., 192). `grain` picks each one's noise."""
    if view.colors_permuted:
        pixels = np.roll(pixels.reshape(-1, 3), 1, axis=1).reshape(pixels.shape)
    if not (view.color_loss or view.blur or view.noise):
        return pixels
    cells = pixels.reshape(-1, CELL, CELL, 3).astype(np.float32)
    # Gray is the brightest channel, so that no color is told by its shade.
    cells += view.color_loss * (np.maximum.reduce(np.moveaxis(cells, -1, 0))[..., None] - cells)
    if view.blur:
        spread = _gaussian(view.blur)
        cells = np.einsum("yi,xj,nijc->nyxc", spread, spread, cells, optimize=True)
    values = cells.reshape(pixels.shape)
    if view.noise and grain is not None:
        values = values + 255 * view.noise * _noise()[grain[..., None] + np.arange(PATCH_VALUES)]
    return np.asarray(np.rint(values.clip(0, 255)), np.uint8)


def apply_user_deficit(name: str, deficit: Deficit, pixels: Pixels) -> Pixels:
    """Calls a user's function on the filled cells, as (cells, 8, 8, 3), and checks its result."""
    cells = pixels.reshape(-1, CELL, CELL, 3).copy()
    try:
        result = np.asarray(deficit(cells), np.float64)
    except Exception as error:
        raise CritperiodError(f"deficits: {name} failed with {error!r}") from error
    if result.shape != cells.shape:
        raise CritperiodError(f"deficits: {name} got {cells.shape} pixels and gave {result.shape}")
    if not ((result > -0.5) & (result < 255.5)).all():
        raise CritperiodError(f"deficits: {name} gave values outside 0 to 255; clip them")
    return np.rint(result).astype(np.uint8).reshape(pixels.shape)


@cache
def _gaussian(deviation: float) -> NDArray[np.float64]:
    """Returns the matrix that blurs a row of pixels.

    It mirrors at the cell's edges, so the cell keeps its mean color.
    """
    offsets = np.arange(-8 * CELL, 8 * CELL + 1)
    weights = np.exp(-0.5 * (offsets / max(deviation, 1e-3)) ** 2)
    places = (np.arange(CELL)[:, None] + offsets) % (2 * CELL)
    mirrored = np.minimum(places, 2 * CELL - 1 - places)
    return np.stack([np.bincount(row, weights / weights.sum(), CELL) for row in mirrored])


@cache
def _noise() -> NDArray[np.float32]:
    return generator("pixel noise").standard_normal(GRAINS + PATCH_VALUES, np.float32)


INKS = 0.9 * np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (0.5, 0, 1), (0, 1, 1)])
_SAMPLES = 8  # along a pixel's side, for anti-aliasing


class Tiles(NamedTuple):
    """Images without their blank cells. Nothing is lost: see `paste`."""

    pixels: Pixels  # (..., tiles, 192)
    cells: Ints  # (..., tiles)


@cache
def _sprites() -> Pixels:
    """Renders every object that can be drawn, as (color, shape, pose, 192)."""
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
    """Renders the filled cells of each scene, as a model gets them."""
    pixels = _sprites()[scenes.color, scenes.shape, scenes.pose]
    return Tiles(impair(pixels, scenes.grain, view), scenes.cell)


def paste(tiles: Tiles) -> Pixels:
    """Puts the filled cells on black, and returns whole images as (..., 32, 32, 3)."""
    lead = tiles.cells.shape[:-1]
    grid = np.zeros((*lead, GRID * GRID, PATCH_VALUES), np.uint8)
    np.put_along_axis(grid, tiles.cells[..., None], tiles.pixels, axis=-2)
    rows = grid.reshape(*lead, GRID, GRID, CELL, CELL, 3).swapaxes(-4, -3)
    return rows.reshape(*lead, GRID * CELL, GRID * CELL, 3)


def render(scenes: Scenes, view: View = CLEAR) -> Pixels:
    """Renders whole images, as (scenes, 32, 32, 3)."""
    return paste(render_tiles(scenes, view))
