"""Finds the columns of steps, arms and seeds in a table of curves, or asks for them."""

import re
from collections.abc import Iterable

import numpy as np

from critperiod.curves.choices import CURVES, CurveChoices
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.roles import ColumnRoles
from critperiod.tables.table import Table, quote_all, tidy

LOGGER_STEP = "_step"  # Weights & Biases counts the calls of its logger there
TRACKER_COLUMN = re.compile(r"__M(IN|AX)$| - _\w+$")  # columns that Weights & Biases adds

_NUMBER = re.compile(r"[-−+]?[\d.,]*\d(e[-+]?\d+)?\s?%?", re.IGNORECASE)
_FRACTION = re.compile(r"[-−+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?\s?%?", re.IGNORECASE)


def role_columns(table: Table, choices: CurveChoices, x_column: str = "") -> dict[str, str]:
    """Returns the column of each role, or an empty text. Asks if there are rivals, or no step.

    The roles are arm, seed, step, run (a run's name) and at, which is the `x_column` of a figure.
    """
    chosen = {
        "arm": choices.arm_column,
        "seed": choices.seed_column,
        "step": choices.step_column,
        "at": x_column,
    }
    roles = ColumnRoles(table, CURVES, chosen)
    taken = {role: "".join(roles.chosen.get(role, ())) for role in chosen}

    def varying_columns(role: str) -> list[str]:
        """Leaves out a setting that all files share, such as the model's name."""
        columns = roles.named(role)
        if not table.file_column:
            return columns
        return [column for column in columns if len(table.categories(column).categories) > 1]

    # An id says nothing of a run's arm and seed, so a name comes first.
    taken["run"] = min(varying_columns("run"), key=lambda name: tidy(name) == "runid", default="")
    is_by_pattern = choices.pattern and (taken["run"] or table.file_column)
    for role, candidates in (("arm", varying_columns("arm")), ("seed", roles.named("seed"))):
        if role not in roles.chosen and not is_by_pattern:
            exactly_named = [name for name in candidates if tidy(name) == role]
            taken[role] = _only_column(exactly_named or candidates, role)
    taken["step"] = step_column(table, choices)
    if not taken["step"]:
        raise _ask_for_step(table, taken)
    return taken


def _only_column(found: list[str], role: str) -> str:
    """Returns the one column that was found, or an empty text. Asks if there are several."""
    if len(found) > 1:
        raise AmbiguousInput(f"which of {quote_all(found)} is the {role}?", f"{role}_column")
    return "".join(found)


def step_column(table: Table, choices: CurveChoices) -> str:
    """Returns the column of steps, if any. Asks if several differ, unless the rest are epochs."""
    roles = ColumnRoles(table, CURVES, {"step": choices.step_column})
    found = roles.chosen.get("step", roles.named("step"))
    if any(tidy(name) == "step" and name != LOGGER_STEP for name in found):
        found = [name for name in found if "epoch" not in tidy(name)]
    if len(found) > 1 and all(table.labels(name) == table.labels(found[0]) for name in found):
        return found[0]
    if len(found) > 1 and LOGGER_STEP in found:
        raise AmbiguousInput(
            f"which of {quote_all(found)} is the step? They differ, and {LOGGER_STEP} usually "
            "counts the calls of the logger.",
            "step_column",
        )
    return _only_column(found, "step")


def _ask_for_step(table: Table, taken: dict[str, str]) -> CritperiodError:
    """Returns the error for a table with no known step. It asks only if a column could be one."""
    free = free_columns(table, taken)
    numbered = [name for name in free if re.fullmatch(r"(step|epoch|iter)?\d+", tidy(name))]
    if len(numbered) > 2 and (taken["arm"] or taken["seed"]):
        return CritperiodError(
            f"the steps seem to be the names of columns: {quote_all(numbered)}. Give each run and "
            "step a row of its own, as pandas' melt does"
        )
    if len([name for name in free if has_numbers(table, name)]) < 2:
        return CritperiodError(
            "no column counts the steps, and a verdict needs each run's score at three of them. "
            f"{table.preview()}"
        )
    return AmbiguousInput(f"which column counts the steps? {table.preview()}", "step_column")


def free_columns(table: Table, taken: dict[str, str]) -> list[str]:
    """Returns the columns that have no role, and so may be measures or runs."""
    with_role = {*taken.values(), table.file_column, "index"}
    return [
        name
        for name in table.columns
        if not (name in with_role or table.is_index(name) or CURVES.role_of(name))
        and not TRACKER_COLUMN.search(name)
    ]


def has_numbers(table: Table, column: str) -> bool:
    """Returns whether any field of a column is a number. The first rows usually settle it."""
    samples = (table.labels(column, rows) for rows in (slice(100), slice(None)))
    return any(any(map(_NUMBER.fullmatch, labels)) for labels in samples)


def label_columns(table: Table, columns: Iterable[str]) -> list[str]:
    """Returns those of the columns that could tell arms or seeds apart."""

    def holds_labels(column: str) -> bool:
        labels = table.categories(column)
        has_repeats = 1 < len(labels.categories) <= len(labels) / 2
        is_filled = bool(np.mean(labels == "") < 0.25)
        return has_repeats and is_filled and not any(map(_FRACTION.fullmatch, labels.categories))

    return list(filter(holds_labels, columns))
