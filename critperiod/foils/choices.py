"""What a user says about a file, and the columns that a role takes when she says nothing."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self

import pandas as pd

from critperiod.errors import CritperiodError, Question
from critperiod.tables.grids import Header
from critperiod.tables.reading import open_table, read_table
from critperiod.tables.table import Layout, Table, listed, tidy

OFF = "none"  # in place of a column: this role has none, whatever the names suggest

# Words that names are made of. Patterns match tidy names, which have no spaces or underscores.
TRUE = "(true|pos|positive|good|correct|gold)"
FALSE = "(false|(hard)?neg(ative)?|bad|wrong|incorrect|foil(ed)?|distractor)"
IMAGE = "((image|img|photo|picture)(file)?(name|path)?|file(name|path))"


class Choices(NamedTuple):
    """A column is a name, a dotted path or a position from 0."""

    caption: tuple[str, ...] = ()
    foil: tuple[str, ...] = ()
    image: str = ""
    foil_image: str = ""
    id: str = ""
    answer: str = ""
    where: str = ""
    by: str = ""
    header: bool | None = None  # whether the table's first row names the columns
    header_row: int | None = None  # the line or row that does, from 1
    sheet: tuple[str, ...] = ()
    encoding: str = ""
    box: tuple[str, ...] = ()
    count_from: int | None = None  # the answer that names the first option
    caption_id: str = ""
    delimiter: str = ""
    totals: bool | None = None  # whether rows that are labeled as totals or means are such

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """From a call's arguments, where a position may be a number and a list a single item."""
        given = {name: arguments[name] for name in cls._fields if arguments.get(name) is not None}
        for name, value in given.items():
            if isinstance(cls._field_defaults[name], tuple):
                given[name] = tuple(map(str, [value] if isinstance(value, str | int) else value))
            elif isinstance(cls._field_defaults[name], str):
                given[name] = str(value)
        return cls(**given)

    @property
    def its_header(self) -> Header:
        if self.header is False and self.header_row is not None:
            raise CritperiodError("a table with no header has no header row")
        return self.header if self.header_row is None else self.header_row


def table_of(data: bytes | pd.DataFrame, layout: Layout, choices: Choices) -> Table:
    layout = layout.naming([*choices.caption, *choices.foil, choices.answer])
    source = open_table(data, layout, choices.its_header, choices.encoding, choices.delimiter)
    return read_table(source, layout, choices.its_header, choices.sheet, choices.totals)


def is_index(table: Table, column: str) -> bool:
    """Whether it is the first column, with no name, in which pandas numbers the rows."""
    is_unnamed = tidy(column) in ("0", "unnamed:0") and not table.columns[-1].isdigit()
    return is_unnamed and column == table.columns[0]


class Roles:
    """Hands out a table's columns: first those that were chosen, and then by their names."""

    def __init__(self, table: Table, layout: Layout, chosen: Mapping[str, Iterable[str]]) -> None:
        self._table, self._layout = table, layout
        self.chosen = {
            role: [table.pick(name) for name in names if not self._is_off(name)]
            for role, given in chosen.items()
            if (names := [*filter(None, given)])
        }
        self.free = [c for c in table.columns if all(c not in its for its in self.chosen.values())]

    def named(self, role: str) -> list[str]:
        """The columns that are not chosen, and whose names fit. An empty one is no rival."""
        found = [column for column in self.free if self._layout.role_of(column) == role]
        filled = [column for column in found if found[1:] and any(self._table.labels(column))]
        return filled or found[:1]

    def settle(
        self, option: str, rivals: list[list[str]], same: Callable[[str], str] = str
    ) -> list[str]:
        """Of several ways to fill a role, one is taken only if they never disagree.

        Joined files may name it differently in different rows, and then all are taken.
        """
        if len(rivals) < 2:
            return rivals[0] if rivals else []
        table, columns = self._table, [column for rival in rivals for column in rival]
        cells = [[*zip(*(map(same, table.labels(c)) for c in its), strict=True)] for its in rivals]
        if all(each == cells[0] for each in cells):
            return rivals[0]
        if all(sum(map(any, row)) < 2 for row in zip(*cells, strict=True)):
            return columns
        asked = f"which of {listed(columns)} is the {option.replace('_', ' ')}?"
        raise Question(f"{asked} {table.preview()}", option)

    def ids(self) -> list[str]:
        """A column by another name than id is taken only if it tells the rows apart."""
        if "id" in self.chosen:
            return self.chosen["id"]
        found = self.named("id")
        if plainly := [[column] for column in found if tidy(column) == "id"]:
            return self.settle("id", plainly)
        found += [column for column in self.free[:1] if is_index(self._table, column)]
        labels = {column: self._table.labels(column) for column in found}
        return [c for c, its in labels.items() if all(its) and len(set(its)) == len(its)][:1]

    def _is_off(self, name: str) -> bool:
        return name.casefold() == OFF and name not in self._table.columns
