"""Groups as plain arrays, for programs that bring their own analysis."""

from typing import NamedTuple

import numpy as np

from critperiod.spec.vocabulary import COLORS, SHAPES, WORDS
from critperiod.world.groups import Groups
from critperiod.world.render import paste


class Examples(NamedTuple):
    """Caption i is true of image i. The left or upper object comes first."""

    pixels: np.ndarray  # (group, image, 32, 32, 3), 0 to 255
    words: np.ndarray  # (group, caption, word), as text
    colors: np.ndarray  # (group, image, object), as text
    shapes: np.ndarray  # likewise
    cells: np.ndarray  # (group, image, object), 0 to 15 along the rows


def as_examples(groups: Groups) -> Examples:
    tiles = groups.tiles()
    colors = np.array(COLORS)[np.stack([groups.a.color, groups.b.color], 1)]
    shapes = np.array(SHAPES)[np.stack([groups.a.shape, groups.b.shape], 1)]
    return Examples(paste(tiles), np.array(WORDS)[groups.words], colors, shapes, tiles.cells)
