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

# Families with a planted fault, which show what the audit catches.
BrokenFamily = Literal["also-true", "other-words", "frequency"]
AnyFamily = Literal[Family, BrokenFamily]
FAMILIES: tuple[AnyFamily, ...] = get_args(AnyFamily)

# For worlds that name no usual colors. None of these is held out by default.
_USUAL_PAIRINGS = ("purple circle", "cyan square", "red triangle", "green cross")
MAX_GROUPS = 10_000
_SET_NAME = rf"({'|'.join(get_args(Split))})\.({'|'.join(FAMILIES)})\.[0-9a-f]{{6}}"
_KEY = re.compile(rf"(?P<set>{_SET_NAME})\.(?P<id>\d+)")


def splits_of(spec: StudySpec) -> list[Split]:
    """Returns the splits that a study is scored on, then the others that its world has."""
    held_out: list[Split] = ["held-out", "seen"] if spec.world.held_out else []
    biased: list[Split] = ["common", "rare"] if spec.world.common or spec.world.arrangements else []
    return list(dict.fromkeys([*spec.evaluation.splits, *held_out, *biased, "all"]))


def foils_in(family: AnyFamily) -> list[Foil]:
    """Returns the kinds of foil that a family's groups are drawn with."""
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
    """Draws a family's first groups. Those of a sound family are what studies are scored on."""
    random = generator("broken", split, family)
    foils = foils_in(family)
    match family:
        case "also-true":
            return _with_diagonals(draw_groups(random, count, world, foils, split))
        case "other-words":
            return draw_groups(random, count, world, foils, split)
        case "frequency":
            biased = world.model_copy(update={"common": world.common or _USUAL_PAIRINGS})
            return draw_groups(random, count, biased, foils, split, bias=0.9)
        case _:
            return evaluation_groups(world, split, family, count)


def _with_diagonals(groups: Groups) -> Groups:
    """Moves the first object of every third image A both left of and above the second.

    Bystanders move to the two other corners of the square that those span.
    """
    cell = groups.a.cell.copy()
    rows, columns = np.divmod(cell[::3, :2], GRID)
    along = np.where(rows[:, :1] == rows[:, 1:], columns, rows)
    corners = along[:, [0, 1, 0, 1]] * GRID + along[:, [0, 1, 1, 0]]
    cell[::3] = corners[:, : cell.shape[1]]
    return replace(groups, a=replace(groups.a, cell=cell))


class GroupSet(NamedTuple):
    """An endless series of groups, so a longer export begins with the groups of a shorter one."""

    world: World
    split: Split
    family: AnyFamily

    def groups(self, count: int) -> Groups:
        return family_groups(*self, count)

    @property
    def name(self) -> str:
        """A name such as held-out.color.1a2b3c, whose checksum of 64 groups tells worlds apart."""
        groups = self.groups(64)
        arrays = [part for side in (groups.a, groups.b) for part in (side.cell, side.pose)]
        content = np.concatenate([groups.words, *arrays], None).astype(np.uint8).tobytes()
        return f"{self.split}.{self.family}.{hashlib.sha256(content).hexdigest()[:6]}"


def key_of(set_name: str, group: object) -> str:
    """Returns a group's id with its set's name before it, if the set is known."""
    return f"{set_name}.{group}" if set_name else str(group)


def split_key(key: str) -> tuple[str, str]:
    """Splits a key into its set's name, which is empty for a plain id, and the id within it."""
    match = _KEY.fullmatch(key)
    return (match["set"], match["id"]) if match else ("", key)


def is_set_name(text: str) -> bool:
    return bool(re.fullmatch(_SET_NAME, text))


def find_set(name: str, worlds: Iterable[World]) -> GroupSet | None:
    """Returns the set of this name in one of the `worlds`, or None if none has it."""
    if match := re.fullmatch(_SET_NAME, name):
        for world in worlds:
            with suppress(CritperiodError):  # that world may have no such groups
                candidate = GroupSet(world, cast(Split, match[1]), cast(AnyFamily, match[2]))
                if candidate.name == name:
                    return candidate
    return None
