"""A table as its author wrote it, and how to name its columns."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from critperiod.errors import CritperiodError

MAX_COLUMNS, MAX_FIELDS = 1000, 10_000_000
_ORDINARY_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ")  # in place of no-break ones

_DEEPEST = 4  # objects within objects, beyond which a field stays whole
_IGNORED_IN_NAMES = re.compile(r"^#| \(\d+\)$|[\s_\"'*`\u200b\ufeff-]")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_ARRAYS, _PLAIN, _NO_TEXT = (np.generic, np.ndarray), (str, int, bytes), (list, dict, bool, bytes)
_POSITION = re.compile("[0-9]{1,8}")

Key = int | str  # a row's number from 1, or its key in a JSON object
Rows = dict[Key, Any]  # each is a list of fields, or a dictionary of named ones
FieldPath = tuple[Key, ...]  # through objects and lists


@dataclass(frozen=True)
class Layout:
    """What a kind of file usually holds."""

    roles: Mapping[str, str]  # a pattern for the tidy names of each role's columns
    telling: tuple[str, ...]  # the roles of which such a table has at least one
    advice: str
    max_rows: int
    numbered: tuple[str, ...] = ()  # roles: a row with a number in each is data, whatever its label
    essential: str = ""  # a role that every such table has, whatever else it lacks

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
    path: FieldPath = ()  # to it, in a JSON document
    pack: Callable[[Rows], Any] = lambda rows: list(rows.values())  # rows as that document has them

    def place(self, key: Key) -> str:
        return f"{self.unit} {quote(key) if isinstance(key, str) else key}"


class OpenFile(NamedTuple):
    """An open file, with all that it takes to save it again."""

    suffix: str
    sheets: dict[str, Sheet] | None  # None for what `content` or `files` holds whole
    content: Any = None  # a JSON document, an Arrow table, a data frame, or a dialect of `csv`
    notes: tuple[str, ...] = ()
    encoding: str = "utf_8"
    files: Mapping[str, "OpenFile"] = {}  # by their paths, if it stands for several

    @property
    def delimiter(self) -> str:
        if self.files:
            return next(filter(None, (file.delimiter for file in self.files.values())), "")
        return str(self.content["delimiter"]) if self.sheets and self.suffix == ".csv" else ""


class Block(NamedTuple):
    """Rows of one sheet that lie under one header."""

    sheet: Sheet
    name: str = ""  # the sheet's
    header: Sequence[str] = ()  # empty if its rows name their own fields


@dataclass(frozen=True, eq=False)
class Table:
    """Fields are converted only when their column is asked for, so an unused one costs little."""

    frame: pd.DataFrame
    keys: list[Key]  # of its rows in their sheets, and then of the total rows that were left out
    blocks: list[Block]  # likewise
    notes: list[str]
    source: OpenFile
    file_column: str = ""  # names each row's file, if several were joined

    @cached_property
    def sheets(self) -> list[str]:
        """Those that were read."""
        return list(dict.fromkeys(map(attrgetter("name"), self.blocks)))

    def place(self, row: int) -> str:
        """Such as "line 7"."""
        sheet, name, _ = self.blocks[row]
        is_one_of_several = self.file_column or len(self.sheets) > 1
        return sheet.place(self.keys[row]) + (f" of {quote(name)}" if is_one_of_several else "")

    def take(self, rows: Sequence[int] | np.ndarray) -> Self:
        """A table of these rows, which keep their places in the file. A row may be repeated."""
        keys = list(map(self.keys.__getitem__, rows))
        blocks = list(map(self.blocks.__getitem__, rows))
        frame = self.frame.take(rows).reset_index(drop=True)
        return replace(self, frame=frame, keys=keys, blocks=blocks)

    @cached_property
    def _paths(self) -> dict[str, FieldPath]:
        paths: list[FieldPath] = []
        for name, fields in self.frame.items():
            may_nest = str(fields.dtype).startswith(("object", "struct"))
            items = fields.tolist() if may_nest else []
            paths += _leaves(items if dict in set(map(type, items)) else [], (str(name),))
        return {".".join(map(str, path)): path for path in paths}

    @property
    def columns(self) -> list[str]:
        """Those of nested objects have dotted paths."""
        return list(self._paths)

    def path(self, column: str) -> FieldPath:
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
        fields: list[Any] = self.frame[name].iloc[rows].tolist()
        for key in inner:
            fields = [dict(enumerate(c)) if isinstance(c, list | np.ndarray) else c for c in fields]
            fields = [field.get(key) if isinstance(field, dict) else None for field in fields]
        return [field if type(field) is str else plain(field) for field in fields]

    def labels(self, column: str, rows: list[int] | slice = slice(None)) -> list[str]:
        fields = self.values(column, rows)
        return list(map(str.strip if _all_ascii(fields) else label, fields))

    def categories(self, column: str) -> "pd.Categorical[str]":
        """A column's labels. Each distinct field is converted once, so long columns are quick."""
        if column not in self.frame or self.holds_lists(column):
            return _in_order(self.labels(column))
        try:
            codes, fields = pd.factorize(self.frame[column], use_na_sentinel=False)
        except TypeError:  # a list or an object further down
            return _in_order(self.labels(column))
        return _in_order([label(plain(field)) for field in fields.tolist()]).take(codes)

    def texts(self, column: str, rows: list[int]) -> list[str]:
        """Stripped, from fields that have to be one text or number each."""
        if _all_ascii(fields := self.values(column, rows)):
            return list(map(str.strip, fields))
        found = zip(fields, rows, strict=True)
        return [self.text(field, row, column).strip() for field, row in found]

    def text(self, field: Any, row: int, role: str) -> str:
        """A field that has to be one text or number. An empty one gives an empty text."""
        if isinstance(field, _NO_TEXT):
            raise CritperiodError(f"{self.place(row)}: {role} must be one text or number")
        text = "" if field is None else str(field)
        if text.isascii():
            return text
        if _HALF_CHARACTER.search(text):
            raise CritperiodError(
                f"{self.place(row)} has a \\u escape that is only half of a character"
            )
        return text.translate(_ORDINARY_SPACES)

    def is_index(self, column: str) -> bool:
        """Whether it is the first column, with no name, in which pandas numbers the rows."""
        is_unnamed = tidy(column) in ("0", "unnamed:0") and not self.columns[-1].isdigit()
        return is_unnamed and column == self.columns[0]

    def holds_lists(self, column: str) -> bool:
        return any(isinstance(field, list) for field in self.values(column, slice(100)))

    def preview(self) -> str:
        """The columns by position, each with its first field."""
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


def quote_all(names: Sequence[str], between: str = ", ") -> str:
    more = f" and {len(names) - 12:,} more" if names[12:] else ""
    return between.join(map(quote, names[:12])) + more


def label(field: Any) -> str:
    """Any field as a short text, to compare or to group by."""
    if isinstance(field, str) and field.isascii():
        return field.strip()
    if isinstance(field, list) and not any(isinstance(item, list) for item in field):
        return ", ".join(map(label, field))
    is_json = isinstance(field, bool | list | dict)
    text = json.dumps(field, default=str) if is_json else "" if field is None else str(field)
    return _HALF_CHARACTER.sub("\ufffd", text).translate(_ORDINARY_SPACES).strip()


def plain(field: Any) -> Any:
    """As JSON would have it, except that bytes stay."""
    if isinstance(field, _ARRAYS):
        field = field.tolist()
    if isinstance(field, _PLAIN) or (isinstance(field, float) and not math.isnan(field)):
        return field
    if isinstance(field, dict):
        return {str(key): plain(item) for key, item in field.items()}
    if isinstance(field, list | tuple):
        return [plain(item) for item in field]
    return None if pd.isna(field) else str(field)


def _in_order(labels: list[str]) -> "pd.Categorical[str]":
    return pd.Categorical(labels, list(dict.fromkeys(labels)))


def _all_ascii(fields: list[Any]) -> bool:
    """Such texts need no care, which saves seconds on a million."""
    return set(map(type, fields)) == {str} and all(map(str.isascii, fields))


def _leaves(fields: list[Any], path: FieldPath) -> Iterator[FieldPath]:
    inner: dict[str, list[Any]] = {}
    for record in (field for field in fields if type(field) is dict and len(path) <= _DEEPEST):
        for key, field in record.items():
            inner.setdefault(key, []).append(field)
    for key, its_fields in inner.items():
        yield from _leaves(its_fields, (*path, key))
    if not inner:
        yield path
