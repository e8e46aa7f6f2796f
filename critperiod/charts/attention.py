"""Scenes with the cells marked that a word attends to."""

from collections.abc import Sequence

import numpy as np

from critperiod.charts.picture import SMALLEST, Panels, Picture, arrange, text, titled
from critperiod.charts.scenes import scene_picture
from critperiod.spec.vocabulary import GRID
from critperiod.world.scenes import Scene

_SIZE = 124  # the side of a scene, in pixels
_WORD_SIZE = 118  # smaller, so that a whole caption's scenes fit in a row


def attention_picture(scene: Scene, weights: np.ndarray, size: float = _SIZE) -> Picture:
    """Draws a scene with a frame on each attended cell, and the larger weights in percent.

    A weight is written in its cell, unless it would cover an object. It then stands just above
    or below the cell.
    """
    cell_size = size / GRID
    body = scene_picture(scene, size).body
    shares = np.nan_to_num(weights).reshape(GRID, GRID)
    objects = {(thing.row, thing.column) for thing in scene}
    for (row, column), weight in np.ndenumerate(shares):
        x, y = column * cell_size, row * cell_size
        strength = min(1.0, 2 * weight)
        bounds = f'x="{x + 1:g}" y="{y + 1:g}" width="{cell_size - 2:g}" height="{cell_size - 2:g}"'
        if weight >= 0.02:
            body += (
                f'<rect {bounds} fill="#fff" fill-opacity="{0.15 * strength:.2f}" stroke="#fff" '
                f'stroke-opacity="{strength:.2f}" stroke-width="2"/>'
            )
        if weight >= 0.1:
            label, baseline = f"{100 * weight:.0f}", y + cell_size / 2 + 5
            if (row, column) in objects:
                is_below = row == 0 or (row < GRID - 1 and (row - 1, column) in objects)
                baseline = y + cell_size + 11 if is_below else y - 2
            halo = 'fill="#fff" stroke="#000" stroke-width="2.5" paint-order="stroke"'
            style = f'text-anchor="middle" font-weight="700" {halo}'
            body += text(x + cell_size / 2, baseline, label, SMALLEST, style)
    return Picture(body, size, size)


def attention_panels(scene: Scene, layers: Sequence[np.ndarray], size: float) -> list[Picture]:
    """Draws one picture for each layer's weights over the scene's 16 cells."""
    return [
        Picture(
            attention_picture(scene, weights, size).at(1, 0) + text(1, size + 14, f"layer {n}"),
            size + 2,
            size + 18,
        )
        for n, weights in enumerate(layers)
    ]


def attention_strip(title: str, color: str, scene: Scene, layers: Sequence[np.ndarray]) -> Picture:
    """Draws each layer's attention to a scene, in one grid under a title."""
    return titled(title, arrange(attention_panels(scene, layers, _SIZE), 3, gap=6), color, size=15)


def word_attention_panels(scene: Scene, words: Sequence[str], weights: np.ndarray) -> Panels:
    """Draws the scene once for each word, with that word's attention. `weights` is (word, cell)."""
    pictures = [
        titled(word, attention_picture(scene, cells, _WORD_SIZE), size=15)
        for word, cells in zip(words, weights, strict=True)
    ]
    return Panels(pictures, len(pictures), gap=10)
