"""One group made by hand: any scene, and any caption and foil, as a person would type them."""

import re
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from critperiod.errors import CritperiodError
from critperiod.spec.vocabulary import (
    COLORS,
    GRID,
    RELATIONS,
    SHAPES,
    Foil,
    color_and_shape,
    foiled,
)
from critperiod.world.groups import Groups
from critperiod.world.language import Caption, truth
from critperiod.world.scenes import Scene, Scenes, Thing

CELLS = tuple(product(range(GRID), repeat=2))
VOCABULARY = (
    f"colors: {', '.join(COLORS)}; shapes: {', '.join(SHAPES)}; "
    "relations: left of, right of, above, below"
)
_FILLERS = {"a", "an", "the", "there", "is", "to", "on", "of"}
_LEFT, _ABOVE = RELATIONS
# A word, the model's relation for it, and whether the two objects change places.
_RELATIONS = {
    "left": (_LEFT, False),
    "right": (_LEFT, True),
    "above": (_ABOVE, False),
    "over": (_ABOVE, False),
    "below": (_ABOVE, True),
    "under": (_ABOVE, True),
}
_KINDS = (
    dict.fromkeys(COLORS, "color")
    | dict.fromkeys(SHAPES, "shape")
    | dict.fromkeys(_RELATIONS, "relation")
)
_PATTERN = ["color", "shape", "relation", "color", "shape"]


class Draft(NamedTuple):
    """All that a composed group is made from. As text, it is a value in an address."""

    scene: Scene
    caption: Caption
    foil: Caption

    def __str__(self) -> str:
        things = (f"{t.name} {CELLS.index((t.row, t.column))}" for t in self.scene)
        return ",".join([*things, str(self.caption), str(self.foil)])


def read_draft(text: str) -> Draft:
    thing = rf"({'|'.join(COLORS)}) ({'|'.join(SHAPES)}) (1[0-5]|[0-9])"
    if not (found := re.fullmatch(rf"{thing},{thing},([^,]*),([^,]*)", text)):
        raise CritperiodError(
            "A composed group is two objects, as in “red circle 4” with a cell from 0 to 15, then "
            "a caption and a foil, all separated by commas."
        )
    scene = tuple(Thing(found[n], found[n + 1], *CELLS[int(found[n + 2])]) for n in (1, 4))
    true_caption(scene)  # which refuses two objects in one cell
    return Draft(scene, read_caption(found[7]), read_caption(found[8]))


def true_caption(scene: Scene) -> Caption:
    """A true caption, along the axis on which the two objects lie farther apart."""
    first, second = scene
    rows, columns = second.row - first.row, second.column - first.column
    if rows == columns == 0:
        raise CritperiodError("Both objects are in one cell. Move one of them.")
    relation, distance = ("left of", columns) if abs(columns) >= abs(rows) else ("above", rows)
    if distance < 0:
        first, second = second, first
    return Caption(first.color, first.shape, relation, second.color, second.shape)


def make_foil(caption: Caption, foil: Foil) -> Caption:
    """The first foil of its kind that the generator could draw for this caption."""
    first, second = map(color_and_shape, caption.phrases)
    (color1, shape1), (color2, shape2) = next(foiled((first, second), foil))
    relation = RELATIONS[RELATIONS.index(caption.relation) ^ (foil == "relation")]
    return Caption(COLORS[color1], SHAPES[shape1], relation, COLORS[color2], SHAPES[shape2])


def partner(scene: Scene, caption: Caption, foil: Caption) -> Scene:
    """The scene laid out most like `scene` of which the foil is true and the caption false.

    A foil that repeats its caption has no such scene, and gets `scene` itself.
    """
    taken = {(thing.row, thing.column) for thing in scene}
    mirrored = {(column, row) for row, column in taken}  # a row becomes a column

    def distance(other: Scene) -> tuple[bool, bool, int]:
        cells = {(thing.row, thing.column) for thing in other}
        return cells != taken, cells != mirrored, len(cells - taken)

    candidates = (
        (Thing(foil.color1, foil.shape1, *first), Thing(foil.color2, foil.shape2, *second))
        for first, second in permutations(CELLS, 2)
    )
    fitting = (s for s in candidates if truth(foil, s).spatial and not truth(caption, s).spatial)
    return min(fitting, key=distance, default=scene)


def compose_group(scene: Scene, caption: Caption, foil: Caption) -> Groups:
    a, b = Scenes.of([scene]), Scenes.of([partner(scene, caption, foil)])
    return Groups(a, b, np.array([[caption.tokens, foil.tokens]], np.int64))


def novelties(scene: Scene) -> list[str]:
    """How a scene differs from all that the generator draws."""
    first, second = scene
    half = GRID // 2
    in_line = first.row == second.row or first.column == second.column
    quarters = {(thing.row // half, thing.column // half) for thing in scene}
    found = {
        "two objects of one color": first.color == second.color,
        "two objects of one shape": first.shape == second.shape,
        "objects on a diagonal": not in_line,
        "two objects in the same half of a row or column": in_line and len(quarters) == 1,
    }
    return [novelty for novelty, present in found.items() if present]


def read_caption(text: str) -> Caption:
    """Case, articles and punctuation are ignored; "right of" and "below" are turned round."""
    words = [word for word in re.findall(r"[^\W_]+", text.casefold()) if word not in _FILLERS]
    if unknown := [f"“{word}”" for word in dict.fromkeys(words) if word not in _KINDS]:
        raise CritperiodError(
            f"The models do not know {', '.join(unknown)}. They know {VOCABULARY}."
        )
    if (kinds := [_KINDS[word] for word in words]) != _PATTERN:
        raise CritperiodError(
            f"A caption is {', '.join(_PATTERN)}, as in “red circle left of blue square”. "
            f"This has {', '.join(kinds) or 'none of them'}."
        )
    relation, turned = _RELATIONS[words[2]]
    first, second = (words[3:], words[:2]) if turned else (words[:2], words[3:])
    return Caption(first[0], first[1], relation, second[0], second[1])
