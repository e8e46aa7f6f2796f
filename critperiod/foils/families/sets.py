"""Sets of generated groups: their families, and the name by which scores find their images."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple, cast, get_args

import numpy as np

from critperiod.errors import CritperiodError
from critperiod.spec.study import StudySpec
from critperiod.spec.vocabulary import GRID, Family, Foil, Split, foil_of
from critperiod.spec.world import World
from critperiod.world.groups import Groups, draw_groups, evaluation_groups
from critperiod.world.randomness import generator

Broken = Literal["also-true", "other-words", "frequency"]
AnyFamily = Literal[Family, Broken]
FAMILIES: tuple[AnyFamily, ...] = get_args(AnyFamily)

# For worlds that name no usual colors. None of these is held out by default.
_USUAL = ("purple circle", "cyan square", "red triangle", "green cross")
MAX_GROUPS = 10_000
_NAME = rf"({'|'.join(get_args(Split))})\.({'|'.join(FAMILIES)})\.[0-9a-f]{{6}}"
_KEY = re.compile(rf"(?P<set>{_NAME})\.(?P<id>\d+)")


def splits_of(spec: StudySpec) -> list[Split]:
    """The splits that a study is scored on, and the others that mean something in its world."""
    held_out: list[Split] = ["held-out", "seen"] if spec.world.held_out else []
    biased: list[Split] = ["common", "rare"] if spec.world.common or spec.world.arrangements else []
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


class GroupSet(NamedTuple):
    """Endless: a longer export begins with the groups of a shorter one."""

    world: World
    split: Split
    family: AnyFamily

    def groups(self, count: int) -> Groups:
        return family_groups(*self, count)

    @property
    def name(self) -> str:
        """Such as held-out.color.1a2b3c. The checksum of its first groups tells worlds apart."""
        groups = self.groups(64)
        drawn = [part for side in (groups.a, groups.b) for part in (side.cell, side.pose)]
        content = np.concatenate([groups.words, *drawn], None).astype(np.uint8).tobytes()
        return f"{self.split}.{self.family}.{hashlib.sha256(content).hexdigest()[:6]}"


def key_of(set_name: str, group: object) -> str:
    """An id that names its set."""
    return f"{set_name}.{group}" if set_name else str(group)


def split_key(key: str) -> tuple[str, str]:
    """The set's name, which is empty for a plain id, and the id within it."""
    match = _KEY.fullmatch(key)
    return (match["set"], match["id"]) if match else ("", key)


def is_set_name(text: str) -> bool:
    return bool(re.fullmatch(_NAME, text))


def find_set(name: str, worlds: Iterable[World]) -> GroupSet | None:
    if match := re.fullmatch(_NAME, name):
        for world in worlds:
            with suppress(CritperiodError):  # that world may have no such groups
                found = GroupSet(world, cast(Split, match[1]), cast(AnyFamily, match[2]))
                if found.name == name:
                    return found
    return None
