"""A table as its author wrote it, and how to name its columns."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from critperiod.errors import CritperiodError

MAX_COLUMNS, MAX_CELLS = 1000, 10_000_000
ORDINARY_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ")  # in place of no-break ones

_DEEPEST = 4  # objects within objects, beyond which a cell stays whole
_IGNORED_IN_NAMES = re.compile(r"^#| \(\d+\)$|[\s_\"'*`\u200b\ufeff-]")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_POSITION = re.compile("[0-9]{1,8}")

Key = int | str  # a row's number from 1, or its key in a JSON object
Rows = dict[Key, Any]  # each is a list of cells, or a dictionary of named ones
Path = tuple[Key, ...]  # through objects and lists


@dataclass(frozen=True)
class Layout:
    """What a kind of file usually holds."""

    roles: Mapping[str, str]  # a pattern for the tidy names of each role's columns
    telling: tuple[str, ...]  # the roles of which such a table has at least one
    advice: str
    max_rows: int

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(f"(?P<{role}>{names})" for role, names in self.roles.items()))

    def role_of(self, name: Any) -> str:
        found = isinstance(name, str) and self._pattern.fullmatch(tidy(name[:80]))
        return str(found.lastgroup) if found and found[0] else ""

    def known(self, names: Iterable[Any]) -> set[str]:
        return {tidy(name) for name in names if self.role_of(name)}

    def fits(self, names: Iterable[Any]) -> frozenset[str]:
        """The telling ones, if these can be such a table's names."""
        known = self.known(names)
        return frozenset(n for n in known if len(known) > 1 and self.role_of(n) in self.telling)

    def naming(self, chosen: Iterable[str]) -> Self:
        """Knows the columns that a user has chosen by name, too."""
        names = "|".join(re.escape(tidy(name)) for name in chosen if not name.isdigit())
        return replace(self, roles={**self.roles, "own": names}, telling=(*self.telling, "own"))


class Sheet(NamedTuple):
    """A workbook's sheet, a CSV file, or one of the tables in a JSON file."""

    rows: Rows
    unit: str  # what its keys count: line, row or item
    path: Path = ()  # to it, in a JSON document
    pack: Callable[[Rows], Any] = lambda rows: list(rows.values())  # rows as that document has them

    def place(self, key: Key) -> str:
        return f"{self.unit} {quote(key) if isinstance(key, str) else key}"


class Source(NamedTuple):
    """An open file, with all that it takes to save it again."""

    suffix: str
    sheets: dict[str, Sheet] | None  # None for Parquet and data frames
    content: Any = None  # a JSON document, an Arrow table, a data frame, or a dialect of `csv`
    notes: tuple[str, ...] = ()
    encoding: str = "utf_8"

    @property
    def delimiter(self) -> str:
        return str(self.content["delimiter"]) if self.sheets and self.suffix == ".csv" else ""


class Origin(NamedTuple):
    place: str  # such as "line 7"
    key: Key
    sheet: str = ""
    names: Sequence[str] = ()  # of its cells, if the row is a list


@dataclass(frozen=True, eq=False)
class Table:
    """Cells are converted only when their column is asked for, so an unused one costs little."""

    frame: pd.DataFrame
    origins: list[Origin]  # of its rows, and then of the total rows that were left out
    notes: list[str]
    source: Source

    @cached_property
    def places(self) -> list[str]:
        return [origin.place for origin in self.origins[: len(self.frame)]]

    @cached_property
    def _paths(self) -> dict[str, Path]:
        paths: list[Path] = []
        for name, cells in self.frame.items():
            may_nest = str(cells.dtype).startswith(("object", "struct"))
            paths += _leaves(cells.tolist() if may_nest else [], (str(name),))
        return {".".join(map(str, path)): path for path in paths}

    @property
    def columns(self) -> list[str]:
        """Those of nested objects have dotted paths."""
        return list(self._paths)

    def path(self, column: str) -> Path:
        """`options.1` is the second item of a column of lists."""
        above, _, item = column.rpartition(".")
        return self._paths.get(column) or (*self._paths[above], int(item))

    def pick(self, choice: str) -> str:
        """The column that a user means by a name, a dotted path or a position from 0."""
        above, _, item = choice.rpartition(".")
        if choice in self._paths or (above in self._paths and _POSITION.fullmatch(item)):
            return choice
        if _POSITION.fullmatch(choice) and int(choice) < len(self._paths):
            return self.columns[int(choice)]
        if found := self.find([choice]):
            return found
        raise CritperiodError(f"there is no column {quote(choice)}. {self.preview()}")

    def find(self, names: Sequence[str]) -> str:
        """The column with one of these names, or an empty text."""
        found = [column for column in self._paths if tidy(column) in map(tidy, names)]
        if len(found) > 1:
            raise CritperiodError(f"two columns are named {names[0]}; rename one")
        return "".join(found)

    def values(self, column: str, rows: list[int] | slice = slice(None)) -> list[Any]:
        name, *inner = self.path(column)
        cells: list[Any] = self.frame[name].iloc[rows].tolist()
        for key in inner:
            cells = [dict(enumerate(c)) if isinstance(c, list | np.ndarray) else c for c in cells]
            cells = [cell.get(key) if isinstance(cell, dict) else None for cell in cells]
        return list(map(_plain, cells))

    def labels(self, column: str, rows: list[int] | slice = slice(None)) -> list[str]:
        return [label(cell) for cell in self.values(column, rows)]

    def holds_lists(self, column: str) -> bool:
        return any(isinstance(cell, list) for cell in self.values(column, slice(100)))

    def preview(self) -> str:
        """The columns by position, each with its first cell."""
        shown = []
        for position, column in enumerate(self.columns[:20]):
            name = "" if column == str(position) else f" {quote(column)}"
            shown.append(f"{position}{name} ({quote(self.labels(column, [0])[0], 30)})")
        return f"The columns are: {', '.join(shown)}{', …' if self.columns[20:] else '.'}"


def check_limit(count: float, most: int, what: str) -> None:
    if count > most:
        raise CritperiodError(f"the limit is {most:,} {what}; split the file, or leave out columns")


def tidy(name: str) -> str:
    """Names ignore case, spaces and decoration, and the number that tells a repeated one apart."""
    return _IGNORED_IN_NAMES.sub("", name.casefold())


def quote(value: str, longest: int = 60) -> str:
    """A user's text in a message: short, and with no control characters."""
    return repr(value if len(value) <= longest else f"{value[:longest]}…")


def listed(names: Sequence[str], between: str = ", ") -> str:
    more = f" and {len(names) - 12:,} more" if names[12:] else ""
    return between.join(map(quote, names[:12])) + more


def as_text(cell: Any, place: str, role: str) -> str:
    """A cell that has to be one text or number. An empty one gives an empty text."""
    if isinstance(cell, list | dict | bool | bytes):
        raise CritperiodError(f"{place}: {role} must be one text or number")
    text = "" if cell is None else str(cell)
    if _HALF_CHARACTER.search(text):
        raise CritperiodError(f"{place} has a \\u escape that is only half of a character")
    return text if text.isascii() else text.translate(ORDINARY_SPACES)


def label(cell: Any) -> str:
    """Any cell as a short text, to compare or to group by."""
    if isinstance(cell, str) and cell.isascii():
        return cell.strip()
    if isinstance(cell, list) and not any(isinstance(item, list) for item in cell):
        return ", ".join(map(label, cell))
    is_json = isinstance(cell, bool | list | dict)
    text = json.dumps(cell, default=str) if is_json else "" if cell is None else str(cell)
    return _HALF_CHARACTER.sub("\ufffd", text).translate(ORDINARY_SPACES).strip()


def _plain(cell: Any) -> Any:
    """As JSON would have it, except that bytes stay."""
    cell = cell.tolist() if isinstance(cell, np.generic | np.ndarray) else cell
    if isinstance(cell, str | int | bytes):
        return cell
    if isinstance(cell, dict):
        return {str(key): _plain(item) for key, item in cell.items()}
    if isinstance(cell, list | tuple):
        return [_plain(item) for item in cell]
    return None if pd.isna(cell) else cell if isinstance(cell, float) else str(cell)


def _leaves(cells: list[Any], path: Path) -> Iterator[Path]:
    inner: dict[str, list[Any]] = {}
    for record in (cell for cell in cells if type(cell) is dict and len(path) <= _DEEPEST):
        for key, cell in record.items():
            inner.setdefault(key, []).append(cell)
    for key, its_cells in inner.items():
        yield from _leaves(its_cells, (*path, key))
    if not inner:
        yield path
