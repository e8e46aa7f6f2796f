"""What rules out a verdict: runs that diverged, arms that never differed, and means of runs."""

import math
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.curves.columns import TRACKER_COLUMN
from critperiod.curves.measures import NOT_FINITE, NOT_LOGGED
from critperiod.curves.runs import KEYS
from critperiod.errors import CritperiodError
from critperiod.tables.table import Table, quote

_LOSS = re.compile(r"((train|training|val|eval)[-_/. ])?loss", re.IGNORECASE)


def check_single_runs(table: Table) -> None:
    """Refuses a tracker's export of groups, in which a column's least and greatest value differ."""
    for column in table.columns:
        ends = [name for name in (f"{column}__MIN", f"{column}__MAX") if name in table.frame]
        is_measure = len(ends) == 2 and not TRACKER_COLUMN.search(column)
        if is_measure and table.labels(ends[0]) != table.labels(ends[1]):
            raise CritperiodError(
                f"no verdict: {quote(column)} is a mean of runs, as its __MIN and __MAX differ. "
                "The rule compares single runs, seed by seed. Turn off the tracker's grouping, "
                "and export again"
            )


def not_finite(table: Table, column: str) -> NDArray[np.bool_]:
    """Which rows have NaN or infinity in so many words. In a data frame, NaN is an empty field."""
    fields = _fields(table, column)
    is_frame = isinstance(table.source.content, pd.DataFrame)
    numbers = [math.inf, -math.inf] + ([] if is_frame else [math.nan])
    return fields.isin([*_in_any_case(NOT_FINITE), *numbers]).to_numpy()


def _fields(table: Table, column: str) -> pd.Series:
    if column in table.frame:
        return table.frame[column].astype(object)
    return pd.Series(table.values(column), dtype=object)


def _in_any_case(words: set[str]) -> list[str]:
    cases = (word.replace("nan", "NaN") for word in words)
    return [each for word in cases for each in (word, word.lower(), word.upper(), word.title())]


def final_gaps(values: pd.DataFrame) -> pd.DataFrame:
    """The rows with no value that come after their run's last one."""
    if not (is_empty := values["value"].isna()).any():
        return values[:0]
    steps = values["step"].mask(is_empty)
    last = steps.groupby([values[key] for key in KEYS]).transform("max").fillna(-1)
    return values[is_empty & (values["step"] > last)]


def broken_losses(table: Table, values: pd.DataFrame) -> pd.DataFrame:
    """The rows from which a run's loss is not finite. Its accuracy may still be, at chance."""
    found = [values[:0]]
    for column in filter(_LOSS.fullmatch, table.columns):
        if not (is_broken := not_finite(table, column)[values["row"]]).any():
            continue
        fields = _fields(table, column)
        is_empty = (fields.isna() | fields.isin(["", *_in_any_case(NOT_LOGGED)])).to_numpy()
        is_sound = ~(is_broken | is_empty[values["row"]])
        runs = [values[key] for key in KEYS]
        last_sound = values["step"].where(is_sound).groupby(runs).transform("max").fillna(-1)
        # Where numbers follow a NaN, it only stands for an empty field.
        first_broken = values["step"].where(is_broken).groupby(runs).transform("min")
        found.append(values[is_broken & (first_broken > last_sound) & is_sound.any()])
    return pd.concat(found)


def diverged_runs(
    values: pd.DataFrame, failures: pd.DataFrame, readings: list[float], tolerance: float
) -> pd.DataFrame:
    """The arm and seed of each run that diverged by the last reading.

    Its loss or its measure ends in NaN or infinity, or it was tested at a reading and has no value
    from there on. A run that merely stops is unfinished, and not among them.
    """
    distances = np.abs(failures["step"].to_numpy(float)[:, None] - np.array(readings))
    at_reading = distances.min(1) <= tolerance
    in_time = failures["step"] <= readings[-1] + tolerance
    finished = pd.MultiIndex.from_frame(values.loc[values["step"] == readings[-1], KEYS])
    is_short = ~pd.MultiIndex.from_frame(failures[KEYS]).isin(finished)
    cause = failures["cause"]
    counts = (cause == "loss") | (is_short & ((cause == "measure") | at_reading))
    runs: pd.DataFrame = failures.loc[in_time & counts, KEYS]
    return runs.drop_duplicates()


def are_identical(values: pd.DataFrame, arms: tuple[str, str], until: float) -> bool:
    """Whether each seed has the same values in both arms, at every step up to this one."""
    early = values[values["step"] <= until]
    first, second = (early[early["arm"] == arm] for arm in arms)
    both = first.merge(second, on=["seed", "step"])
    return bool((both["value_x"] == both["value_y"]).all())
