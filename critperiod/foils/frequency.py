"""A blind guesser that learns which features tend to be on the true side."""

import numpy as np
from scipy.sparse import csr_array

from critperiod.analysis.scores import Floats
from critperiod.world.randomness import generator
from critperiod.world.scenes import Ints

FOLDS = 10


def lead_out_of_fold(features: Ints, lengths: Ints) -> Floats:
    """How far the guesser prefers each pair's true side, having learned from other folds only.

    `features` lists those of every true side, then those of every false side, and `lengths` says
    how many each side has. A feature weighs the log of how often it was on the true side alone over
    how often on the false side alone.
    """
    pairs, kinds = len(lengths) // 2, int(features.max(initial=0)) + 1
    sides = np.repeat(np.arange(2 * pairs), lengths)
    counts = csr_array((np.ones(len(features), np.int64), (sides, features)), (2 * pairs, kinds))
    true, false = counts[:pairs], counts[pairs:]
    # Content picks the fold, so a pair is never scored by what its copy or mirror image taught.
    folds = np.asarray((true + false) @ generator("folds").integers(FOLDS, size=kinds)) % FOLDS
    difference = true - false
    surplus, shortfall = difference.maximum(0), (-difference).maximum(0)
    lead = np.zeros(pairs)
    for fold in range(FOLDS):
        others = (folds != fold).astype(np.float64)
        weights = np.log1p(surplus.T @ others) - np.log1p(shortfall.T @ others)
        lead[folds == fold] = (difference @ weights)[folds == fold]
    return lead.round(9)  # rounding error must not break a tie
