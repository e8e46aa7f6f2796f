"""What a layer's activations hold: linear probes, and how alike two layers are.

Features are a matrix with a row for each example.
"""

import numpy as np
from numpy.typing import ArrayLike

from critperiod.analysis.scores import Floats

PENALTY = 10.0


def ridge(fit: np.ndarray, targets: np.ndarray, test: np.ndarray) -> Floats:
    """Predictions of each column of `targets` for `test`. Features are standardized on `fit`."""
    if not (np.isfinite(fit).all() and np.isfinite(test).all()):  # a run that diverged
        return np.full((len(test), targets.shape[1]), np.nan)
    center = fit.mean(0, np.float64)
    centered = fit - center
    gram = centered.T @ centered
    # Dividing each feature by its deviation is the same as multiplying its penalty by its variance.
    gram[np.diag_indices_from(gram)] += PENALTY * (gram.diagonal() / len(fit) + 1e-12)
    slope = np.linalg.solve(gram, centered.T @ targets)
    return np.asarray((test - center) @ slope + targets.mean(0))


def probe_accuracy(
    fit: np.ndarray, labels: np.ndarray, test: np.ndarray, truth: np.ndarray
) -> Floats:
    """A classifier for each column of `labels`, scored on that column of `truth`."""
    classes = np.arange(labels.max() + 1)
    one_hot = (labels[..., None] == classes).reshape(len(labels), -1).astype(np.float64)
    votes = ridge(fit, one_hot, test).reshape(len(test), labels.shape[1], len(classes))
    return np.where(np.isnan(votes).any((0, 2)), np.nan, (votes.argmax(2) == truth).mean(0))


def linear_cka(first: ArrayLike, second: ArrayLike) -> float:
    """Centered kernel alignment: 1 if the features differ only by rotation, scale and shift."""
    x, y = (np.asarray(features, np.float64) for features in (first, second))
    with np.errstate(invalid="ignore"):  # NaN for constant features, or those of a diverged run
        x, y = x - x.mean(0), y - y.mean(0)
        shared, own, other = (np.linalg.norm(a.T @ b) for a, b in ((x, y), (x, x), (y, y)))
        return float(shared**2 / (own * other))
