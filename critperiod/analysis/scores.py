"""The scores of a 2 × 2 group.

A score table has the shape (..., image, caption), so `[0, 1]` is s(A, b). Ties fail. A group with
a missing score gives NaN on every metric: it is not a wrong answer.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from critperiod.spec.task import METRICS, Metric

Floats = NDArray[np.float64]

CHANCE: dict[Metric, float] = {
    "margin": 0.0,
    "text": 1 / 4,
    "image": 1 / 4,
    "group": 1 / 6,
    "one_sided": 1 / 2,
    "group_match": 1 / 2,
}


def group_metrics(scores: ArrayLike) -> dict[Metric, Floats]:
    """Each metric of each group; passes are 1 and failures 0."""
    table = np.asarray(scores, np.float64)
    finite = np.asarray(np.isfinite(table).all((-2, -1)))
    table = np.where(finite[..., None, None], table, 0)
    (aa, ab), (ba, bb) = np.moveaxis(table, (-2, -1), (0, 1))
    text = (aa > ab) & (bb > ba)  # each image prefers its own caption
    image = (aa > ba) & (bb > ab)  # each caption prefers its own image
    margin = ((aa - ab) + (bb - ba)) / 2
    values = (margin, text, image, text & image, aa > ab, margin > 0)
    return {m: np.where(finite, value, np.nan) for m, value in zip(METRICS, values, strict=True)}


def mean_metrics(scores: ArrayLike) -> dict[Metric, float]:
    return {metric: float(values.mean()) for metric, values in group_metrics(scores).items()}


def score_table(scores: np.ndarray) -> pd.DataFrame:
    """A row for each group: its number, its four scores and its metrics."""
    cells = pd.DataFrame(scores.reshape(-1, 4), columns=["A_a", "A_b", "B_a", "B_b"])
    return cells.join(pd.DataFrame(group_metrics(scores))).reset_index(names="number")
