"""Reads a user's runs as `UserCurves`: rows of arm, seed, step and value."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from critperiod.analysis.notation import counted
from critperiod.curves import faults
from critperiod.curves.choices import CURVES, CurveChoices
from critperiod.curves.columns import LOGGER_STEP, TRACKER_COLUMN, role_columns, step_column
from critperiod.curves.files import joint_name, open_paths
from critperiod.curves.measures import (
    offered_measures,
    read_numbers,
)
from critperiod.curves.repeats import without_repeats
from critperiod.curves.reshaping import (
    keep_files_that_fit,
    keep_files_with,
    spread_lists,
    tag_tensorboard_downloads,
)
from critperiod.curves.runs import (
    KEYS,
    WHOLE_SEED,
    checked_runs,
    columns_of_runs,
    runs_in,
    with_integer_seeds,
)
from critperiod.curves.scores import scores_from_columns, scores_from_rows
from critperiod.curves.steps import as_steps
from critperiod.errors import CritperiodError
from critperiod.store.catalog import names_stored
from critperiod.tables.choices import TableChoices
from critperiod.tables.reading import open_table, read_table
from critperiod.tables.selection import ColumnReport, Selection
from critperiod.tables.table import Table, quote

Runs = str | Path | Sequence[str | Path] | pd.DataFrame

_AND = re.compile(r"\s+and\s+(?=[^<>=!]+[<>=!])")


class UserCurves(NamedTuple):
    """One measure of a user's runs, with what went wrong in them and how they were read."""

    values: pd.DataFrame  # arm, seed, step and value; also at, if an `x_column` was read
    runs: set[tuple[str, Any]]  # each arm and seed, even if it has no value at all
    failures: pd.DataFrame  # arm, seed, step and a cause: loss, measure or empty
    name: str  # of the files
    metric: str
    axis: str  # what the steps count
    columns: ColumnReport

    @property
    def is_read_from_names(self) -> bool:
        """Whether arms and seeds come from the names of runs, which a pattern could read anew."""
        return not self.columns.taken.keys().isdisjoint(("run", "runs"))

    def values_of(self, arms: Iterable[str]) -> pd.DataFrame:
        """Returns the values of these arms."""
        return self.values[self.values["arm"].isin(list(arms))]


def as_runs(source: object) -> Runs | None:
    """Returns the source if it is a user's runs, and None if it is or names a study or a sweep."""
    if isinstance(source, str | Path):
        is_path = os.path.exists(source)  # noqa: PTH110 (it never raises)
        return source if is_path and not names_stored(source) else None
    if isinstance(source, pd.DataFrame):
        return source
    return list(source) if isinstance(source, list | tuple | Iterator) else None


def open_curves(runs: Runs, choices: CurveChoices, x_column: str = "") -> UserCurves:
    """Reads a data frame, or one or several files, folders and ZIP files."""
    layout = CURVES.naming(choices.named_columns())
    if isinstance(runs, pd.DataFrame):
        source = open_table(runs, layout, choices)
        name = "your table"
    else:
        paths = _as_paths(runs)
        source = open_paths(paths, layout, choices)
        name = joint_name([path.name for path in paths])
    return read_curves(read_table(source, layout, choices), name, choices, x_column)


def _as_paths(runs: object) -> list[Path]:
    """Returns the absolute paths for one path, or for several in a list or a glob."""
    given: list[Any] = (
        list(runs) if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
    )
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        raise CritperiodError("give the curves as a data frame, a path or a list of paths")
    return [Path(os.path.normpath(Path(path).absolute())) for path in given]


def read_curves(table: Table, name: str, choices: CurveChoices, x_column: str = "") -> UserCurves:
    """Reads a table. `x_column` has a number of the design to plot against, such as an onset."""
    table, notes = _rows_of_curves(table, choices)
    faults.check_single_runs(table)
    table = keep_files_with(table, choices.metric)
    taken = role_columns(table, choices, x_column)
    if taken["step"] == LOGGER_STEP:
        notes.append(f"{LOGGER_STEP} usually counts the calls of the logger, and not updates.")
    if runs := columns_of_runs(table, taken, choices.pattern):
        scores = scores_from_columns(table, runs, taken["step"], choices, notes)
    else:
        scores = scores_from_rows(table, taken, choices, notes)
    values, table, metric, used, broken_losses = scores
    for role in ("step", "at"):
        if taken[role]:
            values[role] = read_numbers(table, [taken[role]])[values["row"], 0]
            used[role] = [taken[role]]
    values = checked_runs(values, table, choices, notes)
    failures = _failures(values, broken_losses, notes)
    measured = _rows_with_values(values.drop(columns="cause"), table, metric, notes)
    columns = _report(table, used, notes)
    return UserCurves(measured, runs_in(values), failures, name, metric, taken["step"], columns)


def _failures(
    values: pd.DataFrame, broken_losses: dict[str, pd.DataFrame], notes: list[str]
) -> pd.DataFrame:
    """Returns the rows that may show a divergence, and notes each loss that ends in NaN."""
    found = [faults.trailing_blanks(values)]
    for name, rows in broken_losses.items():
        if rows.empty:
            continue
        if values["seed"].dtype.kind == "i":  # as `checked_runs` made them
            rows = with_integer_seeds(rows[rows["seed"].str.fullmatch(WHOLE_SEED)])
        found.append(rows.assign(cause="loss"))
        runs = counted(len(runs_in(rows)), "run")
        notes.append(
            f"{quote(name)} ends in NaN or infinity in {runs}. If that only means that this loss "
            "does not apply there, leave those fields empty."
        )
    failures = pd.concat(found)
    return failures.loc[failures["cause"] != "", [*KEYS, "step", "cause"]]


def measures_in(table: Table, choices: CurveChoices) -> list[str]:
    """Returns the names of the table's measures, for a user to pick from."""
    table, _ = _rows_of_curves(table, choices)
    return [*filter(None, offered_measures(table, role_columns(table, choices), choices.pattern))]


def _rows_of_curves(table: Table, choices: CurveChoices) -> tuple[Table, list[str]]:
    """Returns the rows that hold curves and pass `where`, one for each step, and notes."""
    table = keep_files_that_fit(table, choices.pattern)
    table = spread_lists(tag_tensorboard_downloads(table), choices)
    if table.file_column:
        table = keep_files_with(table, step_column(table, choices))
    if not choices.where:
        return table, []
    rows = np.arange(len(table.frame))
    for test in _AND.split(choices.where):
        rows = rows[np.isin(rows, Selection(table, TableChoices(where=test)).rows)]
    if not len(rows):
        raise CritperiodError(f"no row has {quote(choices.where)}")
    note = f"Kept {len(rows):,} of {len(table.frame):,} rows: {quote(choices.where)}."
    return table.take(rows), [note]


def _rows_with_values(
    values: pd.DataFrame, table: Table, metric: str, notes: list[str]
) -> pd.DataFrame:
    """Returns the rows that have a value, each once, in the order of their steps."""
    values = values.dropna(subset="value").reset_index(drop=True)
    if values.empty:
        raise CritperiodError(f"{quote(metric)} has no numbers")
    if len(rows := values["row"][~(values["step"] >= 0)]):
        raise CritperiodError(f"{table.place(rows.iloc[0])} has no step from 0 up")
    values = without_repeats(values.assign(step=as_steps(values["step"])), table, notes)
    return values.drop(columns="row").sort_values("step", kind="stable", ignore_index=True)


def _report(table: Table, used: dict[str, list[str]], notes: list[str]) -> ColumnReport:
    """Reports how the table was read. The many columns that a tracker adds are only counted."""
    columns = Selection(table, TableChoices()).report(used, notes)
    left = [column for column in columns.ignored if not TRACKER_COLUMN.search(column)]
    if added := len(columns.ignored) - len(left):
        note = f"Left out {counted(added, 'column')} that the tracker adds, such as __MIN."
        return columns._replace(ignored=left, notes=[*columns.notes, note])
    return columns
