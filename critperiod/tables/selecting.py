"""Keeping rows by one comparison, and breaking results down by a column."""

import math
import re
from collections.abc import Sequence
from operator import eq, ge, gt, le, lt, ne
from typing import Any, NamedTuple

from critperiod.errors import CritperiodError
from critperiod.tables.table import Table, quote

MAX_PARTS = 100

_OPERATORS = {">=": ge, "<=": le, "!=": ne, "==": eq, "=": eq, ">": gt, "<": lt}
_COMPARISON = re.compile(
    rf"""([^<>=!]+)({"|".join(_OPERATORS)})\s*(?:"([^"]*)"|'([^']*)'|([^<>=]*))"""
)


class Selection(NamedTuple):
    rows: list[int]
    columns: dict[str, list[str]]  # those that were used, by role
    notes: list[str]
    labels: list[str]  # of all rows, in the column to break down by; empty without one


def select(table: Table, where: str, by: str) -> Selection:
    rows, columns, notes = list(range(len(table.places))), {}, []
    if where.strip():
        column, rows = _where(table, where.strip())
        columns["where"] = [column]
        notes.append(f"Kept {len(rows):,} of {len(table.places):,} rows: {quote(where)}.")
    if not by:
        return Selection(rows, columns, notes, [])
    column = table.pick(by)
    labels = table.labels(column)
    if (count := len({labels[row] for row in rows})) > MAX_PARTS:
        raise CritperiodError(
            f"{quote(column)} has {count:,} values; results break down by {MAX_PARTS} at most"
        )
    return Selection(rows, columns | {"by": [column]}, notes, labels)


def parts(labels: Sequence[str]) -> dict[str, list[int]]:
    """The indices that have each label, with the labels in order."""
    found: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        found.setdefault(label, []).append(index)
    order = sorted(found, key=lambda label: (_number(label) is None, _number(label) or 0, label))
    return {label: found[label] for label in order}


def _where(table: Table, text: str) -> tuple[str, list[int]]:
    """The text is matched against a pattern, and never run."""
    if not (match := _COMPARISON.fullmatch(text)):
        raise CritperiodError(
            f"{quote(text)} is not one comparison, such as votes>=2 or type=swap. "
            "It takes a column, one of = != < <= > >=, and a value."
        )
    column, compare = table.pick(match[1].strip()), _OPERATORS[match[2]]
    value = match[3] or match[4] or (match[5] or "").strip()
    limit, ordered = _number(value), compare not in (eq, ne)
    if ordered and limit is None:
        raise CritperiodError(f"{match[2]} compares numbers, and {quote(value)} is none")
    rows = []
    for row, cell in enumerate(table.labels(column)):
        number = None if limit is None else _number(cell)
        if ordered and number is None and cell not in ("", "NaN"):
            raise CritperiodError(f"{table.places[row]}: {column} is {quote(cell)}, not a number")
        sides: Any = (cell.casefold(), value.casefold()) if number is None else (number, limit)
        if (number is not None or not ordered) and compare(*sides):
            rows.append(row)
    if not rows:
        raise CritperiodError(f"no row has {quote(text)}")
    return column, rows


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None
