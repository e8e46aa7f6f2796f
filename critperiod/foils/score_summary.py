"""One model's metrics on a set of groups, with intervals. The group is the unit."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from critperiod.analysis.scores import CHANCE, Floats, group_metrics


def tied(scores: Floats) -> NDArray[np.bool_]:
    """Groups in which a true cell equals a foil cell, and so fails a comparison."""
    true, foils = scores[:, [0, 1], [0, 1]], scores[:, [0, 1], [1, 0]]
    return np.asarray((true[:, :, None] == foils[:, None, :]).any((1, 2)))


def summarize_scores(scores: Floats) -> pd.DataFrame:
    """A row a metric. 95% intervals are Student's for the margin and Wilson's for shares."""
    rows = []
    for metric, values in group_metrics(scores).items():
        count, mean = len(values), float(values.mean())
        if metric != "margin":
            test = stats.binomtest(int(values.sum()), count)
            low, high = map(float, test.proportion_ci(method="wilson"))
        else:
            error = values.std(ddof=1) / math.sqrt(count) if count > 1 else math.nan
            reach = float(stats.t.ppf(0.975, count - 1) * error)
            low, high = mean - reach, mean + reach
        rows.append((metric, mean, low, high, CHANCE[metric]))
    return pd.DataFrame(rows, columns=["metric", "value", "low", "high", "chance"])
