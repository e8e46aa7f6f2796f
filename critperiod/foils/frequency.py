"""A blind guesser that learns which features tend to be on the true side."""

import numpy as np
from scipy.sparse import csr_array

from critperiod.analysis.scores import Floats
from critperiod.foils.accuracy import LEVEL, Accuracy, accuracy
from critperiod.world.randomness import generator
from critperiod.world.scenes import Ints

FOLDS = 10
_SHUFFLES, _AT_ONCE = 1000, 50
_BEYOND_DOUBT = 1e-12  # a sign test's p that no dependence between folds explains


class Guesser:
    """A feature weighs the log of how often it was on the true side alone over how often on the
    false side alone. Each pair is judged by the weights that the other folds give.

    `features` lists those of every true side, then those of every false side, and `lengths` says
    how many each side has. Pairs with the same number in `units` share a fold.
    """

    def __init__(self, features: Ints, lengths: Ints, units: Ints | None = None) -> None:
        pairs, kinds = len(lengths) // 2, int(features.max(initial=0)) + 1
        sides = np.repeat(np.arange(2 * pairs), lengths)
        counts = csr_array((np.ones(len(features)), (sides, features)), (2 * pairs, kinds))
        true, false = counts[:pairs], counts[pairs:]
        self._units = np.arange(pairs) if units is None else units
        # Content picks the fold, so a pair is never scored by what its copy or mirror image taught.
        content = (true + false) @ generator("folds").integers(FOLDS, size=kinds)
        self._folds = np.bincount(self._units, content)[self._units] % FOLDS
        self._difference = true - false
        self.lead = self._leads(np.ones((pairs, 1)))[:, 0]  # how far it prefers each true side

    def accuracy(self, among: Ints | slice = slice(None)) -> Accuracy:
        """The folds teach each other, which makes a sign test too eager. So unless that leaves no
        doubt, the guesser also has to do better than on pairs whose sides are shuffled.
        """
        found = accuracy(self.lead[among], self._units[among], fitted=True)
        if not found.flagged or found.p < _BEYOND_DOUBT:
            return found
        random, net, as_good = generator("shuffled sides"), np.sign(self.lead[among]).sum(), 0
        for _ in range(_SHUFFLES // _AT_ONCE):
            sides = random.choice([-1.0, 1.0], (len(self.lead), _AT_ONCE))[self._units]
            as_good += int((np.sign(self._leads(sides)[among]).sum(0) >= net).sum())
            if as_good >= LEVEL * _SHUFFLES:
                return found._replace(flagged=False)
        return found

    def _leads(self, sides: Floats) -> Floats:
        """`sides` is (pair, trial): 1 where a pair is as given, and -1 where it is turned round."""
        difference, leads = self._difference, np.zeros(sides.shape)
        for fold in range(FOLDS):
            inside = self._folds == fold
            either = abs(difference).T @ (~inside)[:, None].astype(np.float64)
            net = difference.T @ (sides * ~inside[:, None])
            weights = np.log1p((either + net) / 2) - np.log1p((either - net) / 2)
            leads[inside] = difference[inside] @ weights
        return (leads * sides).round(9)  # rounding error must not break a tie
