"""Tables of curves, with rows of arm, seed, step and value: means, gaps and recovery."""

import numpy as np
import pandas as pd

from critperiod.analysis.paired import mean_interval

BAND = ["mean", "low", "high"]


def select_rows(table: pd.DataFrame, metric: str, split: str, foil: str) -> pd.DataFrame:
    """The curves of one metric on one set, from a table like a study's `metrics`."""
    rows = table[(table["split"] == split) & (table["foil"] == foil)]
    return rows[["arm", "seed", "step", metric]].rename(columns={metric: "value"})


def by_seed(values: pd.DataFrame, arm: str, step: int) -> pd.Series:
    return values[(values["arm"] == arm) & (values["step"] == step)].set_index("seed")["value"]


def gaps(values: pd.DataFrame, arms: tuple[str, str], step: int) -> pd.Series:
    """The first arm minus the second, paired by seed."""
    return by_seed(values, arms[0], step) - by_seed(values, arms[1], step)


def gap_curves(values: pd.DataFrame, arms: tuple[str, str]) -> pd.DataFrame:
    """The same at every step, as rows of seed, step and value."""
    a, b = (values[values["arm"] == arm].set_index(["seed", "step"])["value"] for arm in arms)
    return (a - b).reset_index()


def changes(after: pd.Series, before: pd.Series) -> pd.Series:
    """What an edit does to mean scores, without the rounding of its other order of sums."""
    change = after - before
    return change.mask(np.abs(change) <= 1e-6 * (1 + np.abs(before)), 0)


def bands(values: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The mean of `value` over seeds, with its interval, for each combination of `by`."""
    groups = values.groupby(by, sort=False)["value"]
    rows = [(*key, *mean_interval(group.to_numpy())) for key, group in groups]
    return pd.DataFrame(rows, columns=[*by, *BAND])
