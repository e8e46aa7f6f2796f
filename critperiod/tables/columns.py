"""How a user's table was read, for programs and in words."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

from critperiod.tables.table import Table, listed

_NOTES_AT_EACH_END = 6  # the first are about single rows, and the last about them all


class Columns(NamedTuple):
    taken: dict[str, list[str]]  # by role
    ignored: list[str]
    notes: list[str]


def read_as(table: Table, taken: Mapping[str, Iterable[str]], notes: Iterable[str]) -> Columns:
    roles = {role: found for role, names in taken.items() if (found := [*filter(None, names)])}
    used = set(chain.from_iterable(roles.values()))
    left = (column for column in table.columns if column not in used)
    ignored = [name for name in left if not name.isdigit() or any(table.labels(name, slice(200)))]
    return Columns(roles, ignored, [*table.notes, *notes])


def columns_summary(columns: Columns) -> dict[str, Any]:
    """A role has its column's name, or a list if it has several."""
    taken = {role: names[0] if len(names) == 1 else names for role, names in columns.taken.items()}
    return {"columns": taken, "ignored": columns.ignored, "notes": list(columns.notes)}


def describe_columns(summary: dict[str, Any]) -> list[str]:
    """From a dictionary with the keys of `columns_summary`."""
    taken = ", ".join(
        listed([names] if isinstance(names, str) else names, " and ")
        + ("" if names == role else f" as {_in_words(role)}")
        for role, names in summary["columns"].items()
    )
    notes, shown = summary["notes"], _NOTES_AT_EACH_END
    if (more := len(notes) - 2 * shown) > 1:
        notes = [*notes[:shown], f"And {more:,} more such notes.", *notes[-shown:]]
    return [f"Columns taken: {taken}. Left: {listed(summary['ignored']) or 'none'}.", *notes]


def _in_words(role: str) -> str:
    """One with digits, such as c0_i0, is a code and stays as it is."""
    return role if any(map(str.isdigit, role)) else role.replace("_", " ")
