"""One group made by hand: any scene, any caption and any foil."""

from itertools import permutations, product

import numpy as np

from critperiod.errors import CritperiodError
from critperiod.spec.contents import Foil, foiled, look_of
from critperiod.spec.vocabulary import COLORS, GRID, RELATIONS, SHAPES
from critperiod.world.captions import Caption, truth
from critperiod.world.groups import Groups
from critperiod.world.scenes import Scene, Scenes, Thing

CELLS = tuple(product(range(GRID), repeat=2))


def describe(scene: Scene) -> Caption:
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
    first, second = map(look_of, caption.phrases)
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
