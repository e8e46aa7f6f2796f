"""The types of a user's table, and functions that compare and quote its names and fields."""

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

MAX_COLUMNS = 1000
MAX_FIELDS = 10_000_000
CHOSEN_ROLE = "chosen"  # of any column that the user has named herself

_ORDINARY_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ")  # in place of no-break ones
_MAX_DEPTH = 4  # objects within objects, beyond which a field stays whole
_IGNORED_IN_NAMES = re.compile(r"^#| \(\d+\)$|[\s_\"'*`\u200b\ufeff-]")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_NUMPY_TYPES = (np.generic, np.ndarray)
_PLAIN_TYPES = (str, int, bytes)
_NON_TEXT_TYPES = (list, dict, bool, bytes)
_PREVIEW_COLUMNS = 20
_MAX_QUOTED = 12
_POSITION = re.compile("[0-9]{1,8}")

Key = int | str  # a row's number from 1, or its key in a JSON object
Rows = dict[Key, Any]  # each is a list of fields, or a dictionary of named ones
FieldPath = tuple[Key, ...]  # the keys that lead through nested objects and lists


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of table usually has, such as a table of curves or of scores.

    A role is what a column is for, such as `seed`.
    """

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
        """Returns the role that a column's name suggests, or an empty text."""
        if not isinstance(name, str):
            return ""
        found = self._pattern.fullmatch(tidy(name[:80]))
        return str(found.lastgroup) if found and found[0] else ""

    def known(self, names: Iterable[Any]) -> set[str]:
        """Returns those of the names that suggest a role, in their tidy form."""
        return {tidy(name) for name in names if self.role_of(name)}

    def fits(self, names: Iterable[Any]) -> frozenset[str]:
        """Returns the names with a telling role, if these look like a header; else an empty set."""
        known = self.known(names)
        if len(known) < 2:
            return frozenset()
        return frozenset(name for name in known if self.role_of(name) in self.telling)

    def naming(self, chosen: Iterable[str]) -> Self:
        """Returns a copy that also knows the columns that a user has chosen by name."""
        names = "|".join(re.escape(tidy(name)) for name in chosen if not name.isdigit())
        return replace(
            self, roles={**self.roles, CHOSEN_ROLE: names}, telling=(*self.telling, CHOSEN_ROLE)
        )


class Sheet(NamedTuple):
    """A workbook's sheet, a CSV file, or one of the tables in a JSON file."""

    rows: Mapping[Key, Any]
    unit: str  # what its keys count: line, row or item
    path: FieldPath = ()  # to it, in a JSON document
    # Puts rows back into the form that they have in that document.
    pack: Callable[[Rows], Any] = lambda rows: list(rows.values())

    def place(self, key: Key) -> str:
        """Names a row for a message, as in "line 7"."""
        return f"{self.unit} {quote(key) if isinstance(key, str) else key}"


class OpenFile(NamedTuple):
    """A parsed file, with all that it takes to save it again."""

    suffix: str
    sheets: dict[str, Sheet] | None  # None for what `content` or `files` holds whole
    content: Any = None  # a JSON document, an Arrow table, a data frame, or a dialect of `csv`
    notes: tuple[str, ...] = ()
    encoding: str = "utf_8"
    files: Mapping[str, "OpenFile"] = {}  # by their paths, if it stands for several

    @property
    def delimiter(self) -> str:
        """The delimiter of a CSV file, or of the first among several; else an empty text."""
        if self.files:
            return next(filter(None, (file.delimiter for file in self.files.values())), "")
        return str(self.content["delimiter"]) if self.sheets and self.suffix == ".csv" else ""


@dataclass(frozen=True, eq=False)
class Block:
    """Rows of one sheet that lie under one header."""

    sheet: Sheet
    name: str = ""  # the sheet's
    header: Sequence[str] = ()  # empty if its rows name their own fields


@dataclass(frozen=True, eq=False)
class Table:
    """A file's rows of data, each of which knows its place in the file.

    Fields are converted only when their column is asked for, so an unused one costs little.
    """

    frame: pd.DataFrame
    keys: list[Key]  # of its rows in their sheets, and then of the total rows that were left out
    blocks: list[Block]  # likewise
    notes: list[str]
    source: OpenFile
    file_column: str = ""  # names each row's file, if several were joined

    @cached_property
    def sheets(self) -> list[str]:
        """The names of the sheets that were read."""
        has_several = self.source.files or len(self.source.sheets or ()) > 1
        blocks = self.blocks if has_several else self.blocks[:1]
        return list(dict.fromkeys(map(attrgetter("name"), blocks)))

    def place(self, row: int) -> str:
        """Names a row's place in its file for a message, as in "line 7"."""
        sheet, name = self.blocks[row].sheet, self.blocks[row].name
        is_one_of_several = self.file_column or len(self.sheets) > 1
        return sheet.place(self.keys[row]) + (f" of {quote(name)}" if is_one_of_several else "")

    def take(self, rows: Sequence[int] | np.ndarray) -> Self:
        """Returns a table of these rows, which keep their places. A row may be repeated."""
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
            paths += _leaf_paths(items if dict in set(map(type, items)) else [], (str(name),))
        return {".".join(map(str, path)): path for path in paths}

    @property
    def columns(self) -> list[str]:
        """The columns' names. A field of a nested object has a dotted path as its name."""
        return list(self._paths)

    def path(self, column: str) -> FieldPath:
        """Returns the keys that lead to a column. `options.1` is the second item of each list."""
        above, _, item = column.rpartition(".")
        return self._paths.get(column) or (*self._paths[above], int(item))

    def pick(self, choice: str) -> str:
        """Returns the column that a user means by a name, a dotted path or a position from 0."""
        above, _, item = choice.rpartition(".")
        if choice in self._paths or (above in self._paths and _POSITION.fullmatch(item)):
            return choice
        if _POSITION.fullmatch(choice) and int(choice) < len(self._paths):
            return self.columns[int(choice)]
        if found := self.find([choice]):
            return found
        raise CritperiodError(f"there is no column {quote(choice)}. {self.preview()}")

    def find(self, names: Sequence[str]) -> str:
        """Returns the column with one of these names, or an empty text."""
        found = [column for column in self._paths if tidy(column) in map(tidy, names)]
        if len(found) > 1:
            raise CritperiodError(f"two columns are named {names[0]}; rename one")
        return "".join(found)

    def values(self, column: str, rows: list[int] | slice = slice(None)) -> list[Any]:
        """Returns a column's fields as plain Python values."""
        name, *inner = self.path(column)
        fields: list[Any] = self.frame[name].iloc[rows].tolist()
        for key in inner:
            fields = [dict(enumerate(c)) if isinstance(c, list | np.ndarray) else c for c in fields]
            fields = [field.get(key) if isinstance(field, dict) else None for field in fields]
        return [field if type(field) is str else plain(field) for field in fields]

    def labels(self, column: str, rows: list[int] | slice = slice(None)) -> list[str]:
        """Returns a column's fields as texts, to compare or to group by."""
        fields = self.values(column, rows)
        return list(map(str.strip if _all_ascii(fields) else label, fields))

    def categories(self, column: str) -> "pd.Categorical[str]":
        """Returns a column's labels, and converts each distinct field only once, for speed."""
        if column not in self.frame or self.holds_lists(column):
            return _as_categories(self.labels(column))
        try:
            codes, fields = pd.factorize(self.frame[column], use_na_sentinel=False)
        except TypeError:  # a list or an object further down
            return _as_categories(self.labels(column))
        return _as_categories([label(plain(field)) for field in fields.tolist()]).take(codes)

    def texts(self, column: str, rows: list[int]) -> list[str]:
        """Returns a column's fields as stripped texts. Refuses any but a text or a number."""
        if _all_ascii(fields := self.values(column, rows)):
            return list(map(str.strip, fields))
        found = zip(fields, rows, strict=True)
        return [self.text(field, row, column).strip() for field, row in found]

    def text(self, field: Any, row: int, role: str) -> str:
        """Returns a field as text, empty for None. Refuses any but a text or a number."""
        if isinstance(field, _NON_TEXT_TYPES):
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
        """Returns whether it is an unnamed first column, in which pandas numbers the rows."""
        is_unnamed = tidy(column) in ("0", "unnamed:0") and not self.columns[-1].isdigit()
        return is_unnamed and column == self.columns[0]

    def holds_lists(self, column: str) -> bool:
        """Returns whether any of a column's first fields is a list."""
        return any(isinstance(field, list) for field in self.values(column, slice(100)))

    def preview(self) -> str:
        """Returns a sentence that lists the columns by position, each with its first field."""
        entries = []
        for position, column in enumerate(self.columns[:_PREVIEW_COLUMNS]):
            name = "" if column == str(position) else f" {quote(column)}"
            entries.append(f"{position}{name} ({quote(self.labels(column, [0])[0], 30)})")
        ending = ", …" if len(self.columns) > _PREVIEW_COLUMNS else "."
        return f"The columns are: {', '.join(entries)}{ending}"


def check_limit(count: float, most: int, what: str) -> None:
    """Refuses a table that has more than `most` of `what`, such as rows."""
    if count > most:
        raise CritperiodError(f"the limit is {most:,} {what}; split the file, or leave out columns")


def tidy(name: str) -> str:
    """Returns a name for comparing: without case, spaces, decoration or a number like " (2)"."""
    return _IGNORED_IN_NAMES.sub("", name.casefold())


def quote(value: str, longest: int = 60) -> str:
    """Quotes a user's text for a message: short, and with no control characters."""
    return repr(value if len(value) <= longest else f"{value[:longest]}…")


def quote_all(names: Sequence[str], between: str = ", ") -> str:
    """Quotes the first of these names for a message, and counts the rest."""
    more = f" and {len(names) - _MAX_QUOTED:,} more" if len(names) > _MAX_QUOTED else ""
    return between.join(map(quote, names[:_MAX_QUOTED])) + more


def label(field: Any) -> str:
    """Returns any field as a stripped text, to compare or to group by."""
    if isinstance(field, str) and field.isascii():
        return field.strip()
    if isinstance(field, list) and not any(isinstance(item, list) for item in field):
        return ", ".join(map(label, field))
    if field is None:
        return ""
    text = json.dumps(field, default=str) if isinstance(field, bool | list | dict) else str(field)
    return _HALF_CHARACTER.sub("\ufffd", text).translate(_ORDINARY_SPACES).strip()


def plain(field: Any) -> Any:
    """Converts a field from NumPy or pandas to what JSON would have, except that bytes stay."""
    if isinstance(field, _NUMPY_TYPES):
        field = field.tolist()
    if isinstance(field, _PLAIN_TYPES) or (isinstance(field, float) and not math.isnan(field)):
        return field
    if isinstance(field, dict):
        return {str(key): plain(item) for key, item in field.items()}
    if isinstance(field, list | tuple):
        return [plain(item) for item in field]
    return None if pd.isna(field) else str(field)


def _as_categories(labels: list[str]) -> "pd.Categorical[str]":
    """Returns the labels as categories in the order of their first use."""
    return pd.Categorical(labels, list(dict.fromkeys(labels)))


def _all_ascii(fields: list[Any]) -> bool:
    """Returns whether all are ASCII texts. Those need no cleaning, which saves seconds."""
    return set(map(type, fields)) == {str} and all(map(str.isascii, fields))


def _leaf_paths(fields: list[Any], path: FieldPath) -> Iterator[FieldPath]:
    """Yields the path to each value within these fields, which may be nested objects."""
    inner: dict[str, list[Any]] = {}
    records = [field for field in fields if type(field) is dict] if len(path) <= _MAX_DEPTH else []
    for record in records:
        for key, field in record.items():
            inner.setdefault(key, []).append(field)
    for key, inner_fields in inner.items():
        yield from _leaf_paths(inner_fields, (*path, key))
    if not inner:
        yield path
