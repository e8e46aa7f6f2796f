"""The twelve words of the world, and which objects a scene and its foil may show.

The world is small enough to list every case. Sampling from the list needs no rejection loop, and
an impossible request shows itself as an empty list before any training starts.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import permutations
from typing import Literal

COLORS = ("red", "green", "blue", "yellow", "purple", "cyan")
SHAPES = ("circle", "square", "triangle", "cross")
RELATIONS = ("left of", "above")
WORDS = COLORS + SHAPES + RELATIONS

# Models that talk read a few marks besides, and an answer can turn a relation round.
START, ASKED, BLANK = "start", "asked", "blank"
OPPOSITES = ("right of", "below")
CAPTION_INPUTS, QUESTION_INPUTS = (*WORDS, START), (*WORDS, ASKED, BLANK)
ANSWERS = WORDS + OPPOSITES

SLOTS = ("color 1", "shape 1", "relation", "color 2", "shape 2")
CAPTION_LENGTH = len(SLOTS)

GRID = 4  # cells along a side
CELL = 8  # pixels along a cell's side; a cell is also one patch of the model
PATCH_VALUES = CELL * CELL * 3

CONJUNCTIONS = tuple(f"{color} {shape}" for color in COLORS for shape in SHAPES)
# How two shapes can lie, with the numbers of the first shape, the relation and the second shape.
ARRANGEMENTS = {
    f"{SHAPES[first]} {relation} {SHAPES[second]}": (first, number, second)
    for first, second in permutations(range(len(SHAPES)), 2)
    for number, relation in enumerate(RELATIONS)
}

Foil = Literal["color", "shape", "role", "color-word", "shape-word", "relation"]
Family = Literal[Foil, "order-free"]
Split = Literal["held-out", "seen", "common", "rare", "all"]

ColorAndShape = tuple[int, int]  # indices into COLORS and SHAPES
Content = tuple[ColorAndShape, ColorAndShape]  # the left or upper object comes first


def color_and_shape(conjunction: str) -> ColorAndShape:
    """Returns the indices of the words of a conjunction such as "red circle"."""
    color, shape = conjunction.split()
    return COLORS.index(color), SHAPES.index(shape)


def foil_of(family: Family) -> Foil:
    """Returns the foil that a family's groups are made with."""
    return "color" if family == "order-free" else family


def foiled(content: Content, foil: Foil) -> Iterator[Content]:
    """Yields what the foil caption can describe in place of `content`."""
    (color1, shape1), (color2, shape2) = first, second = content
    match foil:
        case "color":
            yield (color2, shape1), (color1, shape2)
        case "shape":
            yield (color1, shape2), (color2, shape1)
        case "role":
            yield second, first
        case "relation":
            yield content
        case "color-word":
            for color in sorted(set(range(len(COLORS))) - {color1, color2}):
                yield (color, shape1), second
                yield first, (color, shape2)
        case "shape-word":
            for shape in sorted(set(range(len(SHAPES))) - {shape1, shape2}):
                yield (color1, shape), second
                yield first, (color2, shape)


@lru_cache(maxsize=128)
def content_pairs(
    foil: Foil, split: Split, held_out: tuple[str, ...], common: tuple[str, ...], arranged: bool
) -> tuple[tuple[Content, Content], ...]:
    """Returns every (scene, foil scene) that belongs to a split.

    Where shapes have usual arrangements, drawing gives one to a common scene, and to a rare one's
    foil. So a foil that rearranges the shapes makes its scene rare, whatever the colors.
    """
    held, usual = set(map(color_and_shape, held_out)), set(map(color_and_shape, common))
    rearranged = arranged and foil in ("shape", "role", "relation")

    def is_usual(content: Content) -> bool:
        return usual.issuperset(content) if usual else arranged

    def belongs(a: Content, b: Content) -> bool:
        return {
            "held-out": not held.isdisjoint(a),
            "seen": held.isdisjoint(a + b),
            "common": is_usual(a),
            "rare": is_usual(b) and (rearranged or not is_usual(a)),
            "all": True,
        }[split]

    contents = [
        ((color1, shape1), (color2, shape2))
        for color1, color2 in permutations(range(len(COLORS)), 2)
        for shape1, shape2 in permutations(range(len(SHAPES)), 2)
    ]
    return tuple((a, b) for a in contents for b in foiled(a, foil) if belongs(a, b))
