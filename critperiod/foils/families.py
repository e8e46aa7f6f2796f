"""Every family of groups that can be audited or exported, with three that are broken on purpose."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from critperiod.spec.contents import Family, Foil, Split, foil_of
from critperiod.spec.study import StudySpec, World
from critperiod.spec.vocabulary import GRID
from critperiod.world.groups import Groups, draw_groups, evaluation_groups
from critperiod.world.randomness import generator

Broken = Literal["also-true", "other-words", "frequency"]
AnyFamily = Literal[Family, Broken]
FAMILIES: tuple[AnyFamily, ...] = get_args(AnyFamily)

# For worlds that name no usual colors. None of these is held out by default.
_USUAL = ("purple circle", "cyan square", "red triangle", "green cross")


def splits_of(spec: StudySpec) -> list[Split]:
    """The splits that a study is scored on, and the others that mean something in its world."""
    held_out: list[Split] = ["held-out", "seen"] if spec.world.held_out else []
    biased: list[Split] = ["common", "rare"] if spec.world.common else []
    return list(dict.fromkeys([*spec.evaluation.splits, *held_out, *biased, "all"]))


def foils_in(family: AnyFamily) -> list[Foil]:
    match family:
        case "also-true":
            return ["relation"]
        case "other-words":
            return ["color", "color-word"]
        case "frequency":
            return ["color"]
        case _:
            return [foil_of(family)]


def family_groups(world: World, split: Split, family: AnyFamily, count: int) -> Groups:
    """A sound family's first groups are the ones that studies are scored on."""
    random, foils = generator("broken", split, family), foils_in(family)
    match family:
        case "also-true":
            return _with_diagonals(draw_groups(random, count, world, foils, split))
        case "other-words":
            return draw_groups(random, count, world, foils, split)
        case "frequency":
            biased = world.model_copy(update={"common": world.common or _USUAL})
            return draw_groups(random, count, biased, foils, split, bias=0.9)
        case _:
            return evaluation_groups(world, split, family, count)


def _with_diagonals(groups: Groups) -> Groups:
    """In every third image A, the first object is both left of and above the second."""
    cell = groups.a.cell.copy()
    rows, columns = np.divmod(cell[::3], GRID)
    along = np.where(rows[:, :1] == rows[:, 1:], columns, rows)
    cell[::3] = along * GRID + along
    return replace(groups, a=replace(groups.a, cell=cell))
