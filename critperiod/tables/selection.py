"""The rows that a user keeps, and the report on which columns and rows were taken."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from operator import eq, ge, gt, le, lt, ne
from typing import Any, NamedTuple

import numpy as np

from critperiod.errors import CritperiodError
from critperiod.tables.choices import TableChoices
from critperiod.tables.table import Table, quote, quote_all

MAX_PARTS = 100
_NOTES_AT_EACH_END = 6  # the first notes are about single rows, and the last about all
_OPERATORS = {">=": ge, "<=": le, "!=": ne, "==": eq, "=": eq, ">": gt, "<": lt}
_COMPARISON = re.compile(
    rf"""([^<>=!]+)({"|".join(_OPERATORS)})\s*(?:"([^"]*)"|'([^']*)'|([^<>=]*))"""
)


class ColumnReport(NamedTuple):
    """How a table was read: the columns that were taken and left, and notes for the user."""

    taken: dict[str, list[str]]  # by role
    ignored: list[str]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        """Returns the report as plain data. A role has one column's name, or a list of several."""
        taken = {role: names if len(names) > 1 else names[0] for role, names in self.taken.items()}
        return {"columns": taken, "ignored": self.ignored, "notes": list(self.notes)}


def describe_columns(summary: dict[str, Any]) -> list[str]:
    """Returns the sentences that tell a user about a `ColumnReport.summary`."""
    taken = []
    for role, names in summary["columns"].items():
        in_words = re.sub("_(?=[a-z]+$)", " ", role)  # a code such as c0_i0 stays as it is
        columns = quote_all([names] if isinstance(names, str) else names, " and ")
        taken.append(columns if names == role else f"{columns} as {in_words}")
    notes = summary["notes"]
    if (more := len(notes) - 2 * _NOTES_AT_EACH_END) > 1:
        middle = f"And {more:,} more such notes."
        notes = [*notes[:_NOTES_AT_EACH_END], middle, *notes[-_NOTES_AT_EACH_END:]]
    unused = f" Not used: {quote_all(summary['ignored'])}." if summary["ignored"] else ""
    return [f"Columns taken: {', '.join(taken)}.{unused}", *notes]


class Selection:
    """The rows that `where` keeps, and their labels in the column to break results down `by`."""

    def __init__(self, table: Table, choices: TableChoices) -> None:
        self._table = table
        self._used: dict[str, list[str]] = {}
        self._notes: list[str] = []
        self._labels: list[str] = []
        if where := choices.where.strip():
            column, self.rows = _rows_where(table, where)
            self._used["where"] = [column]
            self._notes = [f"Kept {len(self.rows):,} of {len(table.frame):,} rows: {quote(where)}."]
        if choices.by:
            column = table.pick(choices.by)
            self._used["by"] = [column]
            self._labels = table.labels(column)
            if (count := len(set(self.labels(self.rows)))) > MAX_PARTS:
                raise CritperiodError(
                    f"{quote(column)} has {count:,} values; results break down by {MAX_PARTS} at "
                    "most"
                )

    @cached_property
    def rows(self) -> list[int]:
        """The rows that are kept: all, unless `where` chose some."""
        return list(range(len(self._table.frame)))

    def labels(self, rows: Iterable[int]) -> list[str]:
        """Returns these rows' labels, or an empty list if results are not broken down."""
        return [self._labels[row] for row in rows] if self._labels else []

    def report(self, taken: Mapping[str, Iterable[str]], notes: Iterable[str]) -> ColumnReport:
        """Reports how the table was read, with the columns that the caller took and its notes."""
        table = self._table
        roles = {role: list(filter(None, names)) for role, names in {**taken, **self._used}.items()}
        roles = {role: names for role, names in roles.items() if names}
        used = set(chain.from_iterable(roles.values()))

        def is_blank(column: str) -> bool:  # it has neither a name nor any fields
            return column.isdigit() and not any(table.labels(column, slice(200)))

        ignored = [name for name in table.columns if name not in used and not is_blank(name)]
        return ColumnReport(roles, ignored, [*table.notes, *self._notes, *notes])


def indices_by_label(labels: Sequence[str]) -> dict[str, list[int]]:
    """Returns the indices that have each label. Numbers come first, and then texts, both sorted."""
    found: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        found.setdefault(label, []).append(index)

    def numbers_first(label: str) -> tuple[float, str]:
        number = _finite_number(label)
        return (math.inf if number is None else number), label

    return {label: found[label] for label in sorted(found, key=numbers_first)}


def _rows_where(table: Table, text: str) -> tuple[str, list[int]]:
    """Returns the column that a comparison tests, and the rows that pass. No text is run."""
    if not (match := _COMPARISON.fullmatch(text)):
        raise CritperiodError(
            f"{quote(text)} is not one comparison, such as votes>=2 or type=swap. "
            "It takes a column, one of = != < <= > >=, and a value."
        )
    column = table.pick(match[1].strip())
    compare = _OPERATORS[match[2]]
    value = match[3] or match[4] or (match[5] or "").strip()
    limit = _finite_number(value)
    needs_numbers = compare not in (eq, ne)
    if needs_numbers and limit is None:
        raise CritperiodError(f"{match[2]} compares numbers, and {quote(value)} is none")
    fields = table.categories(column)
    kept = []
    for field in fields.categories:
        number = _finite_number(field)
        if limit is not None and number is not None:
            passes = compare(number, limit)
        elif not needs_numbers:
            passes = compare(field.casefold(), value.casefold())
        elif field in ("", "NaN"):
            passes = False
        else:
            place = table.place(int(np.argmax(fields == field)))
            raise CritperiodError(f"{place}: {column} is {quote(field)}, not a number")
        if passes:
            kept.append(field)
    if not (rows := np.flatnonzero(fields.isin(kept)).tolist()):
        raise CritperiodError(f"no row has {quote(text)}")
    return column, rows


def _finite_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None
