"""A table as its author wrote it, and how to name its columns."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple

from critperiod.errors import CritperiodError

MAX_COLUMNS = 1000
ORDINARY_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ")  # in place of no-break ones

_DEEPEST = 4  # objects within objects, beyond which a cell stays whole
_IGNORED_IN_NAMES = re.compile(r"[\s_\"'*`\u200b\ufeff-]+|^#")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")

Record = dict[str, Any]
Keys = tuple[str, ...]


class UnclearColumns(CritperiodError):
    """The names do not say which columns to take, so the user has to."""


class Choices(NamedTuple):
    """What a user says about a file. A column is a name, a dotted path or a position from 0."""

    caption: tuple[str, ...] = ()
    foil: tuple[str, ...] = ()
    image: str = ""
    foil_image: str = ""
    id: str = ""
    answer: str = ""
    where: str = ""
    by: str = ""
    header: bool | None = None  # whether the first row names the columns, if that is unclear


class Layout(NamedTuple):
    """What a kind of file usually holds."""

    roles: Mapping[str, Sequence[str]]  # the usual names of each role's column, the best first
    advice: str
    max_rows: int

    @property
    def names(self) -> frozenset[str]:
        return frozenset(map(tidy, chain.from_iterable(self.roles.values())))


class Columns(NamedTuple):
    """How a table was read."""

    taken: dict[str, list[str]]  # by role
    ignored: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Table:
    records: list[Record]
    places: list[str]  # such as "line 7"
    notes: list[str] = field(default_factory=list)  # on what was left out or assumed
    delimiter: str = ""  # of a CSV file

    @cached_property
    def _keys(self) -> dict[str, Keys]:
        found: dict[str, Keys] = {}
        for keys in _leaves(self.records, ()):
            found.setdefault(".".join(keys), keys)
        return found

    @property
    def columns(self) -> list[str]:
        """Those of nested objects have dotted paths."""
        return list(self._keys)

    def pick(self, choice: str) -> str:
        """The column that a user means. `options.1` is the second item of a column of lists."""
        column, _, item = choice.rpartition(".")
        if choice in self._keys:
            return choice
        if _is_position(choice) and int(choice) < len(self._keys):
            return self.columns[int(choice)]
        if _is_position(item) and column in self._keys and self.holds_lists(column):
            return choice
        if found := self.find([choice]):
            return found
        raise CritperiodError(f"there is no column {quote(choice)}. {self.preview()}")

    def find(self, names: Sequence[str]) -> str:
        """The column with the first of these names that there is, or an empty text."""
        for name in names:
            found = [column for column in self._keys if tidy(column) == tidy(name)]
            if len(found) > 1:
                raise CritperiodError(f"two columns are named {name}; rename one")
            if found:
                return found[0]
        return ""

    def values(self, column: str) -> list[Any]:
        if column not in self._keys:
            column, _, item = column.rpartition(".")
            lists = (cell if isinstance(cell, list) else [] for cell in self.values(column))
            return [cell[int(item)] if int(item) < len(cell) else None for cell in lists]
        cells: list[Any] = self.records
        for key in self._keys[column]:
            cells = [cell.get(key) if isinstance(cell, dict) else None for cell in cells]
        return cells

    def labels(self, column: str) -> list[str]:
        return [label(cell) for cell in self.values(column)]

    def holds_lists(self, column: str) -> bool:
        return any(isinstance(cell, list) for cell in self.values(column))

    def preview(self) -> str:
        """The columns by position, each with its first cell."""
        shown = [
            f"{position} {quote(column)} ({quote(label(self.values(column)[0]), 30)})"
            if column != str(position)
            else f"{position} ({quote(label(self.values(column)[0]), 30)})"
            for position, column in enumerate(self.columns[:20])
        ]
        return f"The columns are: {', '.join(shown)}{', …' * (len(self._keys) > len(shown))}"

    def read_as(self, taken: Mapping[str, Iterable[str]], notes: Iterable[str]) -> Columns:
        roles = {role: found for role, names in taken.items() if (found := [*filter(None, names)])}
        used = set(chain.from_iterable(roles.values()))
        left = (column for column in self.columns if column not in used)
        ignored = [name for name in left if not name.isdigit() or any(self.labels(name))]
        return Columns(roles, ignored, [*self.notes, *notes])


@lru_cache(maxsize=4096)
def tidy(name: str) -> str:
    """Names ignore case, spaces and decoration, and the number that tells a repeated one apart."""
    return _IGNORED_IN_NAMES.sub("", re.sub(r" \(\d+\)$", "", name).casefold())


def is_among(name: str, names: frozenset[str]) -> bool:
    """Whether it is one of these tidy names, perhaps with a number."""
    return tidy(name) in names or tidy(name).rstrip("0123456789") in names


def quote(value: str, longest: int = 60) -> str:
    """A user's text in a message: short, and with no control characters."""
    return repr(value if len(value) <= longest else f"{value[:longest]}…")


def as_text(cell: Any, place: str, role: str) -> str:
    """A cell that has to be one text or number. An empty one gives an empty text."""
    if isinstance(cell, list | dict | bool):
        raise CritperiodError(f"{place}: {role} must be one text or number")
    text = "" if cell is None else cell if isinstance(cell, str) else json.dumps(cell)
    if text.isascii():
        return text
    if _HALF_CHARACTER.search(text):
        raise CritperiodError(f"{place} has a \\u escape that is only half of a character")
    return text.translate(ORDINARY_SPACES)


def label(cell: Any) -> str:
    """Any cell as a short text, to compare or to group by."""
    if isinstance(cell, list) and not any(isinstance(item, list) for item in cell):
        return ", ".join(map(label, cell))
    text = "" if cell is None else cell if isinstance(cell, str) else json.dumps(cell)
    return _HALF_CHARACTER.sub("\ufffd", text).strip()


def _is_position(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 9


def _leaves(records: list[Record], above: Keys) -> Iterator[Keys]:
    nested: dict[str, list[Record]] = {key: [] for key in chain.from_iterable(records)}
    if len(above) < _DEEPEST:
        for record in records:
            for key, cell in record.items():
                if type(cell) is dict and cell:
                    nested[key].append(cell)
    for key, inner in nested.items():
        yield from _leaves(inner, (*above, key)) if inner else [(*above, key)]
