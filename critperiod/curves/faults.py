"""Finds what rules out a verdict: diverged or stopped runs, identical arms, and means of runs."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.curves.columns import TRACKER_COLUMN
from critperiod.curves.measures import NOT_FINITE, NOT_LOGGED, read_numbers
from critperiod.curves.runs import KEYS, runs_in
from critperiod.errors import CritperiodError
from critperiod.tables.table import Table, quote

# As a word anywhere in a name: train_loss_epoch, Loss/train, losses/value or valLoss.
_LOSS = re.compile(r"((?<![A-Za-z])(?i:loss)|Loss)(es)?(?![a-z])")
# An arm may lose one run, or this share of its runs, before the rest count as survivors.
_MAX_STOPPED_SHARE = 0.1


def check_single_runs(table: Table) -> None:
    """Refuses a tracker's export of groups, in which a column's least and greatest value differ."""
    for column in table.columns:
        range_columns = [
            name for name in (f"{column}__MIN", f"{column}__MAX") if name in table.frame
        ]
        is_measure = len(range_columns) == 2 and not TRACKER_COLUMN.search(column)
        if is_measure and table.labels(range_columns[0]) != table.labels(range_columns[1]):
            raise CritperiodError(
                f"no verdict: {quote(column)} is a mean of runs, as its __MIN and __MAX differ. "
                "The rule compares single runs, seed by seed. Turn off the tracker's grouping, "
                "and export again"
            )


def not_finite(table: Table, column: str) -> NDArray[np.bool_]:
    """Returns which rows spell out NaN or infinity. In a data frame, NaN is just an empty field."""
    fields = _fields(table, column)
    is_frame = isinstance(table.source.content, pd.DataFrame)
    numbers = [math.inf, -math.inf] if is_frame else [math.inf, -math.inf, math.nan]
    return fields.isin([*_in_any_case(NOT_FINITE), *numbers]).to_numpy()


def _fields(table: Table, column: str) -> pd.Series:
    """Returns a column's fields as they are in the file, without converting each."""
    if column in table.frame:
        fields = table.frame[column]
        return fields if fields.dtype == "str" else fields.astype(object)
    return pd.Series(table.values(column), dtype=object)


def _in_any_case(words: set[str]) -> list[str]:
    """Returns the words in each usual spelling, such as nan, NaN, NAN and Nan."""
    cases = (word.replace("nan", "NaN") for word in words)
    return [each for word in cases for each in (word, word.lower(), word.upper(), word.title())]


def trailing_blanks(values: pd.DataFrame) -> pd.DataFrame:
    """Returns the rows with no value that come after their run's last value."""
    if not (is_empty := values["value"].isna()).any():
        return values[:0]
    steps = values["step"].mask(is_empty)
    last = steps.groupby([values[key] for key in KEYS]).transform("max").fillna(-1)
    return values[is_empty & (values["step"] > last)]


def is_loss(measure: str) -> bool:
    """Returns whether a measure's name has the word loss in it."""
    return bool(_LOSS.search(measure))


def broken_loss(table: Table, step_column: str, logs: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Returns the arm, seed and step of each row from which a run's loss stays NaN or infinite.

    `logs` has the columns that hold one loss, each with the arm, seed and `row` of its entries.
    Such a run's accuracy may still be a number, at chance.
    """
    broken = {column: not_finite(table, column)[rows["row"]] for column, rows in logs.items()}
    if not any(is_broken.any() for is_broken in broken.values()):
        return pd.DataFrame()
    log = pd.concat(
        [
            rows.assign(is_broken=broken[column], is_empty=_is_empty(table, column)[rows["row"]])
            for column, rows in logs.items()
        ],
        ignore_index=True,
    )
    log["step"] = read_numbers(table, [step_column])[log["row"], 0]
    is_number = ~(log["is_broken"] | log["is_empty"])
    if not is_number.any():  # a loss that no run has is only a column of empty fields
        return pd.DataFrame()
    runs = [log[key] for key in KEYS]
    last_number = log["step"].where(is_number).groupby(runs).transform("max").fillna(-1)
    first_broken = log["step"].where(log["is_broken"]).groupby(runs).transform("min")
    # Where numbers follow a NaN, it only stands for an empty field.
    stays_broken = log["is_broken"] & (first_broken > last_number)
    return log[stays_broken][[*KEYS, "step"]]


def _is_empty(table: Table, column: str) -> NDArray[np.bool_]:
    fields = _fields(table, column)
    return (fields.isna() | fields.isin(["", *_in_any_case(NOT_LOGGED)])).to_numpy()


def diverged_runs(
    values: pd.DataFrame, failures: pd.DataFrame, readings: list[float], tolerance: float
) -> pd.DataFrame:
    """Returns the arm and seed of each run that diverged by the last reading.

    Such a run's loss or measure ends in NaN or infinity, or it was tested at a reading and has no
    value from there on. A run that merely stops is left to `stopped_runs`.
    """
    distances = np.abs(failures["step"].to_numpy(float)[:, None] - np.array(readings))
    at_reading = distances.min(1) <= tolerance
    in_time = failures["step"] <= readings[-1] + tolerance
    finished = pd.MultiIndex.from_frame(values.loc[values["step"] == readings[-1], KEYS])
    is_short = ~pd.MultiIndex.from_frame(failures[KEYS]).isin(finished)
    cause = failures["cause"]
    has_diverged = (cause == "loss") | (is_short & ((cause == "measure") | at_reading))
    runs: pd.DataFrame = failures.loc[in_time & has_diverged, KEYS]
    return runs.drop_duplicates()


def stopped_runs(
    values: pd.DataFrame, runs: set[tuple[str, Any]], arms: tuple[str, str], end: float
) -> dict[str, list[Any]]:
    """Returns each arm's seeds that stop before `end` in that arm alone, if they are many.

    A file cannot tell a crash from a run that is still training. A seed that stops in both arms
    is taken as unfinished, as in a study. Many that stop in one arm would leave its survivors.
    """
    finished = runs_in(values[values["step"] >= end])
    found = {}
    for arm, other_arm in (arms, arms[::-1]):
        seeds = sorted(seed for run_arm, seed in runs if run_arm == arm)
        stopped = [s for s in seeds if (arm, s) not in finished and (other_arm, s) in finished]
        if len(stopped) > max(1, _MAX_STOPPED_SHARE * len(seeds)):
            found[arm] = stopped
    return found


def are_identical(values: pd.DataFrame, arms: tuple[str, str], until: float) -> bool:
    """Returns whether each seed has the same values in both arms, at every step up to `until`."""
    in_blocks = values[values["step"] <= until]
    first, second = (in_blocks[in_blocks["arm"] == arm] for arm in arms)
    both = first.merge(second, on=["seed", "step"])
    return bool((both["value_x"] == both["value_y"]).all())
