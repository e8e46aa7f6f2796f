"""What a model said of a scene: where each of its words looked."""

from collections.abc import Sequence

import numpy as np

from critperiod.charts.attention import attention_picture
from critperiod.charts.picture import Panels, titled
from critperiod.world.scenes import Scene

_SIZE = 118


def looking_words(scene: Scene, words: Sequence[str], weights: np.ndarray) -> Panels:
    """`weights` is (word, cell)."""
    pictures = [
        titled(word, attention_picture(scene, cells, _SIZE), size=15)
        for word, cells in zip(words, weights, strict=True)
    ]
    return Panels(pictures, len(pictures), gap=10)
