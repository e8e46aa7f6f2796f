"""Scores with known gaps, for tests of the verdict's rule."""

import numpy as np


def settled(gaps):
    """From (..., pair, 3) gaps, the scores of two arms that neither test for a delay objects to."""
    first = np.asarray(gaps, float)[..., [0, 1, 2, 2, 2]]
    return np.stack([first, np.zeros_like(first)], -2)
