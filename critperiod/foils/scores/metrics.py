"""A model's metrics on a set of groups, with intervals that count each caption once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.analysis.scores import CHANCE, Floats, group_metrics
from critperiod.foils.accuracy import mean_interval, share_interval
from critperiod.foils.scores.reading import GroupScores
from critperiod.tables.selection import indices_by_label

EVERY_FOIL = "every_foil"  # the share of captions that beat all their foils
Units = Sequence[int] | None  # the groups of one caption share a number


def metrics_of(scores: Floats, units: Units = None) -> dict[str, Floats]:
    """Of each group, and with `units` of each caption. One image has only `one_sided`."""
    found = {"one_sided": (scores[:, 0, 0] > scores[:, 0, 1]).astype(np.float64)}
    if scores.shape[1] == 2:
        found = {str(metric): values for metric, values in group_metrics(scores).items()}
    if units is not None:
        _, caption_of = np.unique(units, return_inverse=True)
        found[EVERY_FOIL] = (np.bincount(caption_of, 1 - found["one_sided"]) == 0).astype(float)
    return found


def narrowest_lead(scores: Floats) -> Floats:
    """The least by which a true score beats a false one. A group passes if it is above 0."""
    return np.asarray(_leads(scores).min((1, 2)))


def tied(scores: Floats) -> NDArray[np.bool_]:
    """Groups in which a true score equals a false one, and so fails a comparison."""
    return np.asarray((_leads(scores) == 0).any((1, 2)))


def _leads(scores: Floats) -> Floats:
    images = np.arange(scores.shape[1])
    return scores[:, images, images][:, :, None] - scores[:, images, 1 - images][:, None, :]


def summarize_scores(scores: Floats, units: Units = None) -> pd.DataFrame:
    """A row a metric, with its 95% interval."""
    rows, chance = [], {str(metric): level for metric, level in CHANCE.items()}
    if units is not None:
        chance[EVERY_FOIL] = float(np.mean(1 / (1 + np.unique(units, return_counts=True)[1])))
    for metric, values in metrics_of(scores, units).items():
        interval = mean_interval if metric == "margin" else share_interval
        low, high = interval(values, None if metric == EVERY_FOIL else units)
        rows.append((metric, float(values.mean()), low, high, chance[metric]))
    return pd.DataFrame(rows, columns=["metric", "value", "low", "high", "chance"])


def scores_by_part(scored: GroupScores) -> dict[str, tuple[Floats, Units]]:
    return {
        label: (scored.scores[indices], scored.units and [scored.units[i] for i in indices])
        for label, indices in indices_by_label(scored.labels).items()
    }
