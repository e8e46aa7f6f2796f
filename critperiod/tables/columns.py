"""How a user's table was read, for programs and in words."""

from typing import Any

from critperiod.tables.table import Columns, quote

_MOST_NAMED = 12


def columns_summary(columns: Columns) -> dict[str, Any]:
    """A role has its column's name, or a list if it has several."""
    taken = {role: names[0] if len(names) == 1 else names for role, names in columns.taken.items()}
    return {"columns": taken, "ignored": columns.ignored, "notes": list(columns.notes)}


def describe_columns(summary: dict[str, Any]) -> list[str]:
    """From a dictionary with the keys of `columns_summary`."""
    taken = (
        _listed([names] if isinstance(names, str) else names, " and ")
        + f" as {role.replace('_', ' ')}" * (names != role)
        for role, names in summary["columns"].items()
    )
    left = _listed(summary["ignored"], ", ") or "none"
    notes = summary["notes"]
    more = [f"And {len(notes) - _MOST_NAMED:,} more such notes."] * (len(notes) > _MOST_NAMED)
    return [f"Columns taken: {', '.join(taken)}. Left: {left}.", *notes[:_MOST_NAMED], *more]


def _listed(names: list[str], between: str) -> str:
    more = len(names) - _MOST_NAMED
    return between.join(map(quote, names[:_MOST_NAMED])) + f" and {more:,} more" * (more > 0)
