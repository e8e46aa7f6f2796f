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
        """Returns the text that `read_draft` reads."""
        things = (f"{thing.name} {CELLS.index((thing.row, thing.column))}" for thing in self.scene)
        return ",".join([*things, str(self.caption), str(self.foil)])


def read_draft(text: str) -> Draft:
    """Reads a draft from an address: "red circle 4,blue square 6,<caption>,<foil>"."""
    thing = rf"({'|'.join(COLORS)}) ({'|'.join(SHAPES)}) (1[0-5]|[0-9])"
    match = re.fullmatch(rf"{thing},{thing},([^,]*),([^,]*)", text)
    if not match:
        raise CritperiodError(
            "A composed group is two objects, as in “red circle 4” with a cell from 0 to 15, then "
            "a caption and a foil, all separated by commas."
        )
    color1, shape1, cell1, color2, shape2, cell2, caption, foil = match.groups()
    scene = Thing(color1, shape1, *CELLS[int(cell1)]), Thing(color2, shape2, *CELLS[int(cell2)])
    true_caption(scene)  # which refuses two objects in one cell
    return Draft(scene, read_caption(caption), read_caption(foil))


def true_caption(scene: Scene) -> Caption:
    """Returns a caption of the scene, along the axis on which its objects lie farther apart."""
    first, second = scene
    rows, columns = second.row - first.row, second.column - first.column
    if rows == columns == 0:
        raise CritperiodError("Both objects are in one cell. Move one of them.")
    relation, distance = ("left of", columns) if abs(columns) >= abs(rows) else ("above", rows)
    if distance < 0:
        first, second = second, first
    return Caption(first.color, first.shape, relation, second.color, second.shape)


def make_foil(caption: Caption, foil: Foil) -> Caption:
    """Returns the first foil of this kind that the generator could draw for the caption."""
    first, second = map(color_and_shape, caption.phrases)
    (color1, shape1), (color2, shape2) = next(foiled((first, second), foil))
    relation = caption.relation
    if foil == "relation":
        relation = _ABOVE if relation == _LEFT else _LEFT
    return Caption(COLORS[color1], SHAPES[shape1], relation, COLORS[color2], SHAPES[shape2])


def partner(scene: Scene, caption: Caption, foil: Caption) -> Scene:
    """Returns image B: the scene most like `scene` of which only the foil is true.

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
    fitting = (
        other
        for other in candidates
        if truth(foil, other).spatial and not truth(caption, other).spatial
    )
    return min(fitting, key=distance, default=scene)


def compose_group(scene: Scene, caption: Caption, foil: Caption) -> Groups:
    """Returns a set of one group, with `scene` as image A and its partner as image B."""
    a, b = Scenes.of([scene]), Scenes.of([partner(scene, caption, foil)])
    return Groups(a, b, np.array([[caption.tokens, foil.tokens]], np.int64))


def novelties(scene: Scene) -> list[str]:
    """Lists the ways in which a scene differs from all that the generator draws."""
    first, second = scene
    half = GRID // 2
    in_line = first.row == second.row or first.column == second.column
    quarters = {(thing.row // half, thing.column // half) for thing in scene}
    features = {
        "two objects of one color": first.color == second.color,
        "two objects of one shape": first.shape == second.shape,
        "objects on a diagonal": not in_line,
        "two objects in the same half of a row or column": in_line and len(quarters) == 1,
    }
    return [novelty for novelty, present in features.items() if present]


def read_caption(text: str) -> Caption:
    """Reads a typed caption, and ignores its case, articles and punctuation.

    The models know only "left of" and "above", so "right of" and "below" swap the two objects.
    """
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
    relation, is_swapped = _RELATIONS[words[2]]
    first, second = (words[3:], words[:2]) if is_swapped else (words[:2], words[3:])
    return Caption(first[0], first[1], relation, second[0], second[1])
