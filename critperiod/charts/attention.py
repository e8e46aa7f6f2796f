"""Scenes with the cells marked that a word attends to."""

from collections.abc import Sequence

import numpy as np

from critperiod.charts.picture import SMALLEST, Panels, Picture, arrange, text, titled
from critperiod.charts.scenes import scene_picture
from critperiod.spec.vocabulary import GRID
from critperiod.world.scenes import Scene

_SIZE, _WORD_SIZE = 124, 118


def attention_picture(scene: Scene, weights: np.ndarray, size: float = _SIZE) -> Picture:
    """The scene with a frame on each cell that is looked at, and the larger shares in percent."""
    cell, body = size / GRID, scene_picture(scene, size).body
    for index, weight in enumerate(np.nan_to_num(weights).tolist()):
        x, y = index % GRID * cell, index // GRID * cell
        strength = min(1.0, 2 * weight)
        place = f'x="{x + 1:g}" y="{y + 1:g}" width="{cell - 2:g}" height="{cell - 2:g}"'
        if weight >= 0.02:
            body += (
                f'<rect {place} fill="#fff" fill-opacity="{0.3 * strength:.2f}" stroke="#fff" '
                f'stroke-opacity="{strength:.2f}" stroke-width="2"/>'
            )
        if weight >= 0.1:
            halo = 'fill="#fff" stroke="#000" stroke-width="2.5" paint-order="stroke"'
            style = f'text-anchor="end" font-weight="700" {halo}'
            body += text(x + cell - 2, y + cell - 3, f"{100 * weight:.0f}", SMALLEST, style)
    return Picture(body, size, size)


def attention_panels(scene: Scene, layers: Sequence[np.ndarray], size: float) -> list[Picture]:
    """One picture for each layer's weights over the 16 cells."""
    return [
        Picture(
            attention_picture(scene, weights, size).at(1, 0) + text(1, size + 14, f"layer {n}"),
            size + 2,
            size + 18,
        )
        for n, weights in enumerate(layers)
    ]


def attention_strip(title: str, color: str, scene: Scene, layers: Sequence[np.ndarray]) -> Picture:
    return titled(title, arrange(attention_panels(scene, layers, _SIZE), 3, gap=6), color, size=15)


def word_attention_panels(scene: Scene, words: Sequence[str], weights: np.ndarray) -> Panels:
    """`weights` is (word, cell)."""
    pictures = [
        titled(word, attention_picture(scene, cells, _WORD_SIZE), size=15)
        for word, cells in zip(words, weights, strict=True)
    ]
    return Panels(pictures, len(pictures), gap=10)
