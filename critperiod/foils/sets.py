"""A name for a set of generated groups, by which scores find their images again."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, cast, get_args

import numpy as np

from critperiod.errors import CritperiodError
from critperiod.foils.families import FAMILIES, AnyFamily, family_groups
from critperiod.spec.contents import Split
from critperiod.spec.study import World
from critperiod.world.groups import Groups

MAX_GROUPS = 10_000

_NAME = rf"({'|'.join(get_args(Split))})\.({'|'.join(FAMILIES)})\.[0-9a-f]{{6}}"
_KEY = re.compile(rf"(?P<set>{_NAME})\.(?P<id>\d+)")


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
