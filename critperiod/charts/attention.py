"""Scenes with the cells marked that a word attends to."""

from collections.abc import Sequence

import numpy as np

from critperiod.charts.picture import SMALLEST, Panels, Picture, arrange, text, titled
from critperiod.charts.scenes import PAINTS, scene_picture, thing_svg
from critperiod.spec.vocabulary import GRID
from critperiod.world.scenes import Scene

_SIZE = 124  # the side of a scene, in pixels
_WORD_SIZE = 118  # smaller, so that a whole caption's scenes fit in a row


def attention_picture(scene: Scene, weights: np.ndarray, size: float = _SIZE) -> Picture:
    """Draws a scene with a frame on each attended cell, and the larger weights in percent.

    An object is drawn small, in the upper half of its cell, so that no number covers it.
    """
    cell_size = size / GRID
    body = scene_picture((), size).body
    for index, weight in enumerate(np.nan_to_num(weights).tolist()):
        x, y = index % GRID * cell_size, index // GRID * cell_size
        strength = min(1.0, 2 * weight)
        bounds = f'x="{x + 1:g}" y="{y + 1:g}" width="{cell_size - 2:g}" height="{cell_size - 2:g}"'
        if weight >= 0.02:
            body += (
                f'<rect {bounds} fill="#fff" fill-opacity="{0.2 * strength:.2f}" stroke="#fff" '
                f'stroke-opacity="{strength:.2f}" stroke-width="2"/>'
            )
        if weight >= 0.1:
            style = 'text-anchor="middle" font-weight="700" fill="#fff"'
            body += text(
                x + cell_size / 2, y + cell_size - 3, f"{100 * weight:.0f}", SMALLEST, style
            )
    room = cell_size - SMALLEST  # above a cell's number
    side = min(0.46 * cell_size, room - 2)
    for thing in scene:
        x, y = (thing.column + 0.5) * cell_size, thing.row * cell_size + room - side / 2
        body += thing_svg(thing, x, y, side, PAINTS[thing.color])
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
