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
    thing = rf"({'|'.join(COLORS)}) ({'|'.join(SHAPES)}) (1[0-5]|[0-9]),"
    match = re.fullmatch(rf"(?P<things>({thing})+)(?P<caption>[^,]*),(?P<foil>[^,]*)", text)
    if not match:
        raise CritperiodError(
            "A composed puzzle is its objects, as in “red circle 4” with a cell from 0 to 15, then "
            "a caption and a foil, all separated by commas."
        )
    found = re.findall(thing, match["things"])
    scene = tuple(Thing(color, shape, *CELLS[int(cell)]) for color, shape, cell in found)
    check_scene(scene)
    return Draft(scene, read_caption(match["caption"]), read_caption(match["foil"]))


def check_scene(scene: Scene) -> None:
    """Refuses a scene with too few or too many objects, or with two in one cell."""
    if not 2 <= len(scene) <= len(SHAPES):
        raise CritperiodError(f"A scene has 2 to {len(SHAPES)} objects, not {len(scene)}.")
    if len(_cells_of(scene)) < len(scene):
        raise CritperiodError("Two objects are in one cell. Move one of them.")


def true_caption(scene: Scene) -> Caption:
    """Returns a caption of the first two objects, along the axis on which they lie most apart."""
    check_scene(scene)
    first, second = scene[:2]
    rows, columns = second.row - first.row, second.column - first.column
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

    Where there is none, as for a foil that repeats its caption, it is `scene` itself.
    """
    taken, mirrored = _cells_of(scene), _cells_of(_mirrored(scene))

    def distance(other: Scene) -> tuple[bool, bool, int]:
        cells = _cells_of(other)
        return cells != taken, cells != mirrored, len(cells - taken)

    bystanders = _bystanders_beside(foil, scene, caption)
    candidates = (
        (Thing(foil.color1, foil.shape1, *first), Thing(foil.color2, foil.shape2, *second), *others)
        for others in dict.fromkeys([bystanders, _mirrored(bystanders)])
        for first, second in permutations(CELLS, 2)
        if _cells_of(others).isdisjoint([first, second])
    )
    fitting = (
        other
        for other in candidates
        if truth(foil, other).spatial and not truth(caption, other).spatial
    )
    return min(fitting, key=distance, default=scene)


def _bystanders_beside(foil: Caption, scene: Scene, caption: Caption) -> Scene:
    """Returns the objects that the caption does not name, as they stand beside the foil's.

    As in generated groups, one whose color or shape the foil takes gets that which it gave up.
    """
    first, second, *others = sorted(scene, key=lambda thing: thing.name not in caption.phrases)

    def exchange(old: list[str], new: list[str]) -> dict[str, str]:
        gained = [word for word in new if word not in old]
        return dict(zip(gained, [word for word in old if word not in new], strict=False))

    colors = exchange([first.color, second.color], [foil.color1, foil.color2])
    shapes = exchange([first.shape, second.shape], [foil.shape1, foil.shape2])
    return tuple(
        thing._replace(
            color=colors.get(thing.color, thing.color), shape=shapes.get(thing.shape, thing.shape)
        )
        for thing in others
    )


def _cells_of(scene: Scene) -> set[tuple[int, int]]:
    return {(thing.row, thing.column) for thing in scene}


def _mirrored(scene: Scene) -> Scene:
    """Turns each row into a column."""
    return tuple(thing._replace(row=thing.column, column=thing.row) for thing in scene)


def compose_group(scene: Scene, caption: Caption, foil: Caption) -> Groups:
    """Returns a set of one group, with `scene` as image A and its partner as image B."""
    a, b = Scenes.of([scene]), Scenes.of([partner(scene, caption, foil)])
    return Groups(a, b, np.array([[caption.tokens, foil.tokens]], np.int64))


def novelties(scene: Scene) -> list[str]:
    """Lists the ways in which a scene differs from all that the generator draws."""
    rows, columns = {thing.row for thing in scene}, {thing.column for thing in scene}
    halves = [{place // (GRID // 2) for place in places} for places in (rows, columns)]
    features = {
        "two objects of one color": len({thing.color for thing in scene}) < len(scene),
        "two objects of one shape": len({thing.shape for thing in scene}) < len(scene),
    }
    if len(scene) == 2:
        in_line = len(rows) == 1 or len(columns) == 1
        in_one_quarter = all(len(each) == 1 for each in halves)
        features["objects on a diagonal"] = not in_line
        features["two objects in the same half of a row or column"] = in_line and in_one_quarter
    else:
        at_corners = all(len(each) == 2 for each in (rows, columns, *halves))
        features["objects off the corners of a rectangle around the middle"] = not at_corners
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
