"""Deficits of sight. They work on filled cells alone, because the backbone shares blank ones."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from critperiod.errors import CritperiodError
from critperiod.spec.view import View
from critperiod.spec.vocabulary import CELL, PATCH_VALUES
from critperiod.world.randomness import generator
from critperiod.world.scenes import Ints

Pixels = NDArray[np.uint8]
Deficit = Callable[[Pixels], ArrayLike]

GRAINS = 2**18  # patterns of noise: each is a stretch of one long row of random numbers


def impair(pixels: Pixels, grain: Ints | None, view: View) -> Pixels:
    """`pixels` is (..., 192), and `grain` has a number for each of those cells."""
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


def apply_own(name: str, deficit: Deficit, pixels: Pixels) -> Pixels:
    """A user's function gets the filled cells as (cells, 8, 8, 3), and must give the same back."""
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
    """Blurs a row of pixels. It mirrors at the cell's edges, so the cell keeps its mean color."""
    offsets = np.arange(-8 * CELL, 8 * CELL + 1)
    weights = np.exp(-0.5 * (offsets / max(deviation, 1e-3)) ** 2)
    places = (np.arange(CELL)[:, None] + offsets) % (2 * CELL)
    mirrored = np.minimum(places, 2 * CELL - 1 - places)
    return np.stack([np.bincount(row, weights / weights.sum(), CELL) for row in mirrored])


@cache
def _noise() -> NDArray[np.float32]:
    return generator("pixel noise").standard_normal(GRAINS + PATCH_VALUES, np.float32)
