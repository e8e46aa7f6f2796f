"""The scores of a 2 × 2 group.

A score table has the shape (..., image, caption), so `[0, 1]` is s(A, b). Ties fail. A group with
a missing score gives NaN on every metric: it is not a wrong answer.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from critperiod.spec.task import METRICS, Metric

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]

CHANCE: dict[Metric, float] = {
    "margin": 0.0,
    "text": 1 / 4,
    "image": 1 / 4,
    "group": 1 / 6,
    "one_sided": 1 / 2,
    "group_match": 1 / 2,
}

# A model's scores are log-odds or log-probabilities, so a lead of 0.1 is odds of about 52 to 48.
# Pictures call a smaller lead a near tie. No metric depends on it.
NEAR_TIE = 0.1


def group_metrics(scores: ArrayLike) -> dict[Metric, Floats]:
    """Computes every metric of 2 × 2 groups from a model's scores.

    A group has images A and B, and captions a and b. Caption a is true only of A, and b only of B.

    Args:
        scores: An array shaped (..., image, caption), so `scores[..., 0, 1]` is the score of image
            A with caption b. Higher means a better match.

    Returns:
        An array for each of `margin`, `text`, `image`, `group`, `one_sided` and `group_match`, with
        a value for each group. In all but the margin, a pass is 1, and a failure or a tie is 0. A
        group with a score that is not finite gets NaN.

    Raises:
        ValueError: If the scores are not numbers, or their last two axes are not 2 × 2.

    Example:
        >>> import critperiod as cp
        >>> metrics = cp.group_metrics([[[3, 1], [0, 2]], [[3, 1], [2, 1]]])
        >>> metrics["margin"].tolist(), metrics["text"].tolist()
        ([2.0, 0.5], [1.0, 0.0])
    """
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
    """Returns the mean of each metric over the groups."""
    return {metric: float(values.mean()) for metric, values in group_metrics(scores).items()}


def weaker_lead(scores: Floats) -> Floats:
    """Returns how far the true caption leads its foil, for the image where it leads less.

    A group passes the text score if this is above 0.
    """
    return np.minimum(scores[..., 0, 0] - scores[..., 0, 1], scores[..., 1, 1] - scores[..., 1, 0])


def typical_first(scores_by_model: Iterable[Floats]) -> NDArray[np.intp]:
    """Orders the groups from the most typical of these models to the least.

    First come those that every model passes or fails as it does most groups. Among them, a group
    is the more typical the nearer its `weaker_lead` ranks to the middle, for the model where it
    ranks furthest from it.
    """
    import pandas as pd  # only now: training starts sooner without it

    leads = pd.DataFrame(np.column_stack([weaker_lead(each) for each in scores_by_model]))
    passes = leads > 0
    exceptions = passes.ne(passes.mean() > 0.5).sum(axis=1)
    ranks = leads.rank()
    distances = (ranks - ranks.mean()).abs().max(axis=1)
    return np.lexsort((distances, exceptions))


def score_table(scores: np.ndarray) -> "pd.DataFrame":
    """Returns a row for each group: its number, its four scores and its metrics."""
    import pandas as pd  # only now: training starts sooner without it

    cells = pd.DataFrame(scores.reshape(-1, 4), columns=["A_a", "A_b", "B_a", "B_b"])
    return cells.join(pd.DataFrame(group_metrics(scores))).reset_index(names="number")
