"""A user's table of curves becomes rows of arm, seed, step and value. What is odd is named.

The table has a row for each run and step, or a row for each step and a column for each run.
"""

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
from critperiod.curves.columns import (
    LOGGER_STEP,
    TRACKER_COLUMN,
    keep_files_that_fit,
    keep_files_with,
    role_columns,
    spread_lists,
    step_column,
    tag_tensorboard_downloads,
)
from critperiod.curves.files import joint_name, open_paths
from critperiod.curves.measures import (
    offered_measures,
    only_measure,
    read_numbers,
    read_scores,
    stacked_columns,
)
from critperiod.curves.names import RunName, check_time_stamps, describe_name
from critperiod.curves.repeats import without_repeats
from critperiod.curves.runs import KEYS, WHOLE_SEED, checked_runs, columns_of_runs, runs_of_rows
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
    values: pd.DataFrame  # arm, seed, step and value; also at, if a column was read `against`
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


class _Scores(NamedTuple):
    values: pd.DataFrame  # arm, seed, value, its row in the table, and why it has no value
    table: Table
    metric: str
    used: dict[str, list[str]]  # the columns, by role
    broken_losses: dict[str, pd.DataFrame]  # by the name of the loss, from `faults.broken_loss`


def runs_in(values: pd.DataFrame) -> set[tuple[str, Any]]:
    return set(values[KEYS].drop_duplicates().itertuples(index=False, name=None))


def as_runs(source: object) -> Runs | None:
    """The source if it is a user's runs; None for a study or a sweep, or its name or folder."""
    if isinstance(source, str | Path):
        is_path = os.path.exists(source)  # noqa: PTH110 (it never raises)
        return source if is_path and not names_stored(source) else None
    if isinstance(source, pd.DataFrame):
        return source
    return list(source) if isinstance(source, list | tuple | Iterator) else None


def open_curves(runs: Runs, choices: CurveChoices, against: str = "") -> UserCurves:
    """Reads a data frame, or one or several files, folders and ZIP files."""
    layout = CURVES.naming(choices.named_columns())
    if isinstance(runs, pd.DataFrame):
        source, name = open_table(runs, layout, choices), "your table"
    else:
        is_several = isinstance(runs, Iterable) and not isinstance(runs, str)  # such as a glob
        given: list[Any] = list(runs) if is_several else [runs]  # type: ignore[arg-type]
        if not given or not all(isinstance(each, str | os.PathLike) for each in given):
            raise CritperiodError("give the curves as a data frame, a path or a list of paths")
        paths = [Path(os.path.normpath(Path(each).absolute())) for each in given]
        source, name = open_paths(paths, layout, choices), joint_name([p.name for p in paths])
    return read_curves(read_table(source, layout, choices), name, choices, against)


def read_curves(table: Table, name: str, choices: CurveChoices, against: str = "") -> UserCurves:
    """Reads a table. `against` is a column with a number of the design, such as an onset."""
    table, notes = _rows_of_curves(table, choices)
    faults.check_single_runs(table)
    table = keep_files_with(table, choices.metric)
    taken = role_columns(table, choices, against)
    if taken["step"] == LOGGER_STEP:
        notes.append(f"{LOGGER_STEP} usually counts the calls of the logger, and not updates.")
    runs = columns_of_runs(table, taken, choices.pattern)
    values, table, metric, used, broken_losses = (
        _from_columns(table, runs, taken["step"], choices, notes)
        if runs
        else _from_rows(table, taken, choices, notes)
    )
    for role in filter(taken.get, ("step", "at")):
        values[role], used[role] = (
            read_numbers(table, [taken[role]])[values["row"], 0],
            [taken[role]],
        )
    values = checked_runs(values, table, choices, notes)
    failures = _failures(values, broken_losses, notes)
    measured = _measured(values.drop(columns="cause"), table, metric, notes)
    columns = _report(table, used, notes)
    return UserCurves(measured, runs_in(values), failures, name, metric, taken["step"], columns)


def _failures(
    values: pd.DataFrame, broken_losses: dict[str, pd.DataFrame], notes: list[str]
) -> pd.DataFrame:
    """Returns the rows that may show a divergence, and notes each loss that ends in NaN."""
    found = [faults.final_gaps(values)]
    for name, rows in broken_losses.items():
        if rows.empty:
            continue
        if values["seed"].dtype.kind == "i":  # as `checked_runs` made them
            numbered = rows[rows["seed"].str.fullmatch(WHOLE_SEED)]
            rows = numbered.assign(seed=numbered["seed"].str.removesuffix(".0").astype("int64"))
        found.append(rows.assign(cause="loss"))
        runs = counted(len(runs_in(rows)), "run")
        notes.append(f"{quote(name)} ends in NaN or infinity in {runs}.")
    failures = pd.concat(found)
    return failures.loc[failures["cause"] != "", [*KEYS, "step", "cause"]]


def measures_in(table: Table, choices: CurveChoices) -> list[str]:
    """The names of the table's measures, for a user to pick from."""
    table, _ = _rows_of_curves(table, choices)
    return [*filter(None, offered_measures(table, role_columns(table, choices), choices.pattern))]


def _rows_of_curves(table: Table, choices: CurveChoices) -> tuple[Table, list[str]]:
    """A row for each step, from the files that have steps, and of those the rows asked for."""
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


def _from_rows(
    table: Table, taken: dict[str, str], choices: CurveChoices, notes: list[str]
) -> _Scores:
    """Reads a table that has a row for each run and step, and perhaps for each measure."""
    values, used = runs_of_rows(table, taken, choices, notes)
    asked, stacked = choices.metric, stacked_columns(table)
    broken_losses = _broken_losses_in_rows(table, values, taken["step"])
    if stacked and (asked not in table.columns or asked == stacked[0]):
        column, used["its_name"] = stacked
        offered = offered_measures(table, taken, choices.pattern)
        tag = only_measure([each for each in offered if asked in ("", column, each)], offered)
        rows = np.flatnonzero(table.categories(used["its_name"]) == tag)
        table, values, metric = table.take(rows), values.take(rows), tag or "value"
    elif asked:
        column = metric = table.pick(asked)
    else:
        offered = offered_measures(table, taken, choices.pattern)
        column = metric = only_measure(offered, offered)
    scores = read_scores(table, [column], notes)[:, 0]
    values = values.assign(row=np.arange(len(scores)), value=scores, cause="")
    if len(empty := np.flatnonzero(np.isnan(scores))):
        values["cause"] = np.where(faults.not_finite(table, column), "measure", "empty")
        first = table.place(empty[0])
        notes.append(
            f"Left out {counted(len(empty), 'row')} with no {quote(metric)}, from {first}."
        )
    used |= {"metric": column}
    return _Scores(
        values, table, metric, {role: [name] for role, name in used.items()}, broken_losses
    )


def _broken_losses_in_rows(
    table: Table, row_runs: pd.DataFrame, step_column: str
) -> dict[str, pd.DataFrame]:
    """Checks each loss, be it a column or a tag. `row_runs` has each row's arm and seed."""
    rows = row_runs.assign(row=np.arange(len(row_runs)))
    logs = {column: {column: rows} for column in filter(faults.is_loss, table.columns)}
    if stacked := stacked_columns(table):
        value_column, tag_column = stacked
        tags = table.categories(tag_column)
        for tag in filter(faults.is_loss, tags.categories):
            logs[tag] = {value_column: rows[tags == tag]}
    return {name: faults.broken_loss(table, step_column, log) for name, log in logs.items()}


def _broken_losses_in_columns(
    table: Table, runs: dict[str, RunName], step_column: str
) -> dict[str, pd.DataFrame]:
    """Checks each loss of a table that has a column for each run and measure."""
    rows = pd.DataFrame({"row": np.arange(len(table.frame))})
    logs: dict[str, dict[str, pd.DataFrame]] = {}
    for column, run in runs.items():
        if faults.is_loss(run.rest):
            logs.setdefault(run.rest, {})[column] = rows.assign(arm=run.arm, seed=run.seed)
    return {name: faults.broken_loss(table, step_column, log) for name, log in logs.items()}


def _from_columns(
    table: Table,
    runs: dict[str, RunName],
    step_column: str,
    choices: CurveChoices,
    notes: list[str],
) -> _Scores:
    """Reads a table that has a column for each run, as experiment trackers export."""
    if not choices.pattern:
        check_time_stamps({column: (run.arm, run.seed) for column, run in runs.items()})
    offered = list(dict.fromkeys(run.rest for run in runs.values()))
    asked = runs[choices.metric].rest if choices.metric in runs else choices.metric
    if len(offered) > 2 and not choices.pattern and len(offered) == len(runs):  # none is shared
        check_time_stamps({column: (run.whole_arm, run.seed) for column, run in runs.items()})
    metric = only_measure([each for each in offered if not asked or each in ("", asked)], offered)
    broken_losses = _broken_losses_in_columns(table, runs, step_column)
    runs = {column: run for column, run in runs.items() if run.rest == metric}
    column, first = next(iter(runs.items()))
    notes.append(describe_name(column, first.arm, first.seed))
    rows = np.arange(len(table.frame))
    values = pd.DataFrame(runs.values())[KEYS].take(np.repeat(range(len(runs)), len(rows)))
    scores = read_scores(table, list(runs), notes).T.ravel()
    # Every run has every row here, so an empty field only shows that a run is unfinished. But in
    # a data frame, a NaN may be what a diverged run logged.
    is_frame = isinstance(table.source.content, pd.DataFrame)
    is_nan = table.frame.reindex(columns=list(runs)).isna().to_numpy().T.ravel() & is_frame
    is_broken = np.concatenate([faults.not_finite(table, column) for column in runs])
    causes = np.select([is_broken, is_nan], ["measure", "empty"], "")
    values = values.reset_index(drop=True).assign(
        row=np.tile(rows, len(runs)), value=scores, cause=causes
    )
    return _Scores(values, table, metric or asked or "value", {"runs": list(runs)}, broken_losses)


def _measured(values: pd.DataFrame, table: Table, metric: str, notes: list[str]) -> pd.DataFrame:
    """The rows that have a value, each once, in the order of their steps."""
    values = values.dropna(subset="value").reset_index(drop=True)
    if values.empty:
        raise CritperiodError(f"{quote(metric)} has no numbers")
    if len(rows := values["row"][~(values["step"] >= 0)]):
        raise CritperiodError(f"{table.place(rows.iloc[0])} has no step from 0 up")
    values = without_repeats(values.assign(step=as_steps(values["step"])), table, notes)
    return values.drop(columns="row").sort_values("step", kind="stable", ignore_index=True)


def _report(table: Table, used: dict[str, list[str]], notes: list[str]) -> ColumnReport:
    columns = Selection(table, TableChoices()).report(used, notes)
    left = [column for column in columns.ignored if not TRACKER_COLUMN.search(column)]
    if added := len(columns.ignored) - len(left):
        said = f"Left out {counted(added, 'column')} that the tracker adds, such as __MIN."
        return columns._replace(ignored=left, notes=[*columns.notes, said])
    return columns
