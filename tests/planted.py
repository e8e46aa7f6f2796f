"""Scores with known gaps, for tests of the verdict's rule."""

import numpy as np

from critperiod.analysis.run_scores import RunScores


def settled(gaps):
    """From (..., pair, 3) gaps, the scores of two arms that show no sign of a delay."""
    blocks, tail, final = np.moveaxis(np.asarray(gaps, float), -1, 0)
    flat = np.zeros_like(final)
    first = np.stack(RunScores(blocks, tail, final, final, flat, flat, flat), -1)
    return np.stack([first, np.zeros_like(first)], -2)
