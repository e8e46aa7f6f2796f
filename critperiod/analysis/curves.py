"""Means, gaps and intervals from tables of curves, with rows of arm, seed, step and value."""

import numpy as np
import pandas as pd

from critperiod.analysis.paired import mean_interval

BAND = ["mean", "low", "high"]


def select_rows(table: pd.DataFrame, metric: str, split: str, foil: str) -> pd.DataFrame:
    """Returns the curves of one metric on one set, from a table like a study's `metrics`."""
    is_chosen = (table["split"] == split) & (table["foil"] == foil)
    return table[["arm", "seed", "step", metric]][is_chosen].rename(columns={metric: "value"})


def by_seed(values: pd.DataFrame, arm: str, step: int) -> pd.Series:
    """Returns one arm's values at one step, indexed by seed."""
    # In NumPy, since a report asks this hundreds of times, and pandas takes a millisecond for each.
    at_step = np.flatnonzero(values["step"].to_numpy() == step)
    rows = at_step[values["arm"].array.take(at_step) == arm]
    seeds = pd.Index(values["seed"].array.take(rows), name="seed")
    return pd.Series(values["value"].array.take(rows), seeds, name="value")


def gaps(values: pd.DataFrame, arms: tuple[str, str], step: int) -> pd.Series:
    """Returns the first arm less the second at one step, indexed by seed."""
    return by_seed(values, arms[0], step) - by_seed(values, arms[1], step)


def gap_curves(values: pd.DataFrame, arms: tuple[str, str]) -> pd.DataFrame:
    """Returns the first arm less the second at every step, as rows of seed, step and value."""
    a, b = (values[values["arm"] == arm].set_index(["seed", "step"])["value"] for arm in arms)
    return (a - b).reset_index()


def changes(after: pd.Series, before: pd.Series) -> pd.Series:
    """Returns `after` less `before`, with differences that are mere rounding set to 0.

    An edited pass sums in another order, so even an edit that does nothing moves the last digits.
    """
    change = after - before
    return change.mask(np.abs(change) <= 1e-6 * (1 + np.abs(before)), 0)


def bands(values: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Returns the mean of `value` over seeds, with its interval, for each combination of `by`."""
    groups = values.groupby(by, sort=False)["value"]
    rows = [(*key, *mean_interval(group.to_numpy())) for key, group in groups]
    return pd.DataFrame(rows, columns=[*by, *BAND])
