"""Models' metrics on a set of groups, with intervals. The group is the unit."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from critperiod.analysis.scores import CHANCE, Floats, group_metrics
from critperiod.errors import CritperiodError
from critperiod.foils.accuracy import accuracy
from critperiod.foils.score_files import Scored
from critperiod.spec.task import Metric
from critperiod.tables.selecting import parts
from critperiod.tables.table import quote


class Comparison(NamedTuple):
    groups: int  # that both have scored
    unmatched: int  # that only one has
    metrics: pd.DataFrame  # a row for each share that both have
    assumed_set: str  # that only one of them names, so the other's is taken on trust


def metrics_of(scores: Floats) -> dict[Metric, Floats]:
    """Of each group. With one image, only `one_sided` exists."""
    if scores.shape[1] == 2:
        return group_metrics(scores)
    return {"one_sided": (scores[:, 0, 0] > scores[:, 0, 1]).astype(np.float64)}


def narrowest_lead(scores: Floats) -> Floats:
    """The least by which a true cell beats a foil cell. A group passes if it is above 0."""
    return np.asarray(_leads(scores).min((1, 2)))


def tied(scores: Floats) -> NDArray[np.bool_]:
    """Groups in which a true cell equals a foil cell, and so fails a comparison."""
    return np.asarray((_leads(scores) == 0).any((1, 2)))


def _leads(scores: Floats) -> Floats:
    images = np.arange(scores.shape[1])
    return scores[:, images, images][:, :, None] - scores[:, images, 1 - images][:, None, :]


def summarize_scores(scores: Floats) -> pd.DataFrame:
    """A row a metric. 95% intervals are Student's for the margin and Wilson's for shares."""
    rows = []
    for metric, values in metrics_of(scores).items():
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


def summarize_parts(scored: Scored) -> pd.DataFrame:
    """The same, for each of its labels."""
    return pd.concat(
        summarize_scores(scored.scores[indices]).assign(part=label, groups=len(indices))
        for label, indices in parts(scored.labels).items()
    )


def compare(first: Scored, second: Scored) -> Comparison:
    """Group by group, joined by id. Margins are left out: each model has a scale of its own."""
    if first.set_name and second.set_name and first.set_name != second.set_name:
        raise CritperiodError(
            f"these scores are for different sets, {first.set_name} and {second.set_name}"
        )
    first.check_texts(second.texts)
    where = {group: index for index, group in enumerate(second.ids)}
    shared = [index for index, group in enumerate(first.ids) if group in where]
    if not shared:
        raise CritperiodError(
            f"these scores share no id: they begin {quote(first.ids[0])} and {quote(second.ids[0])}"
        )
    ours = metrics_of(first.scores[shared])
    theirs = metrics_of(second.scores[[where[first.ids[index]] for index in shared]])
    rows = []
    for metric in (metric for metric in ours if metric in theirs and metric != "margin"):
        gaps = ours[metric] - theirs[metric]
        found = accuracy(gaps)
        delta, low, high = (2 * share - 1 for share in found[:3])
        rows.append(
            {"metric": metric, "first": ours[metric].mean(), "second": theirs[metric].mean()}
            | {"delta": delta, "low": low, "high": high, "p": found.p}
            | {"only_first": int((gaps > 0).sum()), "only_second": int((gaps < 0).sum())}
        )
    unmatched = len(first.ids) + len(second.ids) - 2 * len(shared)
    assumed = "" if first.set_name == second.set_name else first.set_name or second.set_name
    return Comparison(len(shared), unmatched, pd.DataFrame(rows), assumed)
