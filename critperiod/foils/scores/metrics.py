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
    """Returns each metric's value for every group. With one image, there is only `one_sided`.

    With `units`, it adds `every_foil`, which has a value for every caption.
    """
    metrics = {"one_sided": (scores[:, 0, 0] > scores[:, 0, 1]).astype(np.float64)}
    if scores.shape[1] == 2:
        metrics = {str(metric): values for metric, values in group_metrics(scores).items()}
    if units is not None:
        _, caption_of = np.unique(units, return_inverse=True)
        metrics[EVERY_FOIL] = (np.bincount(caption_of, 1 - metrics["one_sided"]) == 0).astype(float)
    return metrics


def narrowest_lead(scores: Floats) -> Floats:
    """Returns each group's least lead of a true score over a false one. Above 0, it passes."""
    return np.asarray(_leads(scores).min((1, 2)))


def has_tie(scores: Floats) -> NDArray[np.bool_]:
    """Flags the groups in which a true score equals a false one, and so fails a comparison."""
    return np.asarray((_leads(scores) == 0).any((1, 2)))


def _leads(scores: Floats) -> Floats:
    """Returns each true score less each false one, as (group, true score, false score)."""
    images = np.arange(scores.shape[1])
    true, false = scores[:, images, images], scores[:, images, 1 - images]
    return true[:, :, None] - false[:, None, :]


def summarize_scores(scores: Floats, units: Units = None) -> pd.DataFrame:
    """Returns a row for each metric, with its value, 95% interval and chance level."""
    chance = {str(metric): level for metric, level in CHANCE.items()}
    if units is not None:
        _, foil_counts = np.unique(units, return_counts=True)
        chance[EVERY_FOIL] = float(np.mean(1 / (1 + foil_counts)))
    rows = []
    for metric, values in metrics_of(scores, units).items():
        interval = mean_interval if metric == "margin" else share_interval
        low, high = interval(values, None if metric == EVERY_FOIL else units)
        rows.append((metric, float(values.mean()), low, high, chance[metric]))
    return pd.DataFrame(rows, columns=["metric", "value", "low", "high", "chance"])


def scores_by_part(scored: GroupScores) -> dict[str, tuple[Floats, Units]]:
    """Returns the scores and the units of the groups with each label."""
    return {
        label: (scored.scores[indices], scored.units_at(indices))
        for label, indices in indices_by_label(scored.labels).items()
    }
