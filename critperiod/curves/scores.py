"""Reads one measure's values, from a table in which runs are either rows or columns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from critperiod.analysis.notation import counted
from critperiod.curves import faults
from critperiod.curves.choices import CurveChoices
from critperiod.curves.measures import (
    offered_measures,
    only_measure,
    read_scores,
    stacked_columns,
)
from critperiod.curves.names import RunName, check_time_stamps, describe_name
from critperiod.curves.runs import (
    KEYS,
    runs_of_rows,
)
from critperiod.tables.table import Table, quote


class MeasureRows(NamedTuple):
    """The values of the chosen measure, before their steps are read."""

    values: pd.DataFrame  # arm, seed, value, its row in the table, and the cause of an empty value
    table: Table  # in which those rows lie
    metric: str
    used: dict[str, list[str]]  # the columns, by role
    broken_losses: dict[str, pd.DataFrame]  # by the name of the loss, from `faults.broken_loss`


def scores_from_rows(
    table: Table, taken: dict[str, str], choices: CurveChoices, notes: list[str]
) -> MeasureRows:
    """Reads a table that has a row for each run and step, and perhaps for each measure."""
    values, used = runs_of_rows(table, taken, choices, notes)
    asked, stacked = choices.metric, stacked_columns(table)
    broken_losses = _broken_losses_in_rows(table, values, taken["step"])
    if stacked and (asked not in table.columns or asked == stacked[0]):
        column, tag_column = stacked
        used["its_name"] = tag_column  # the report says "'tag' as its name"
        offered = offered_measures(table, taken, choices.pattern)
        tag = only_measure([each for each in offered if asked in ("", column, each)], offered)
        rows = np.flatnonzero(table.categories(tag_column) == tag)
        table = table.take(rows)
        values = values.take(rows)
        metric = tag or "value"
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
    return MeasureRows(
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


def scores_from_columns(
    table: Table,
    runs: dict[str, RunName],
    step_column: str,
    choices: CurveChoices,
    notes: list[str],
) -> MeasureRows:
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
    return MeasureRows(
        values, table, metric or asked or "value", {"runs": list(runs)}, broken_losses
    )
