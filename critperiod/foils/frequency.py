"""A blind guesser that learns which features tend to be on the true side."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from critperiod.analysis.scores import Floats
from critperiod.foils.accuracy import LEVEL, Accuracy, accuracy
from critperiod.world.randomness import generator
from critperiod.world.scenes import Ints

FOLDS = 10
_SHUFFLES, _AT_ONCE = 1000, 50
_BEYOND_DOUBT = 1e-12  # a sign test's p that no dependence between folds explains


class _Fold(NamedTuple):
    """Only features that are both inside it and outside can sway a guess, and most are not."""

    inside: Ints
    judged: csr_array  # (pair inside, feature): how much more often it is on the true side
    teaching: csr_array  # (feature, pair): likewise, and 0 for the pairs inside
    either: Floats  # (feature, 1): how often it is on one side alone, outside

    @classmethod
    def of(cls, difference: csr_array, is_inside: np.ndarray) -> Self:
        inside, outside = np.flatnonzero(is_inside), (~is_inside).astype(np.float64)
        either = abs(difference).T @ outside
        shared = np.flatnonzero((either > 0) & (abs(difference[inside]).sum(0) > 0))
        columns = difference[:, shared]
        teaching = csr_array(columns.T * outside)
        teaching.eliminate_zeros()
        return cls(inside, columns[inside], teaching, either[shared, None])


class FrequencyGuesser:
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
        least = np.full(self._units.max() + 1, np.inf)
        np.minimum.at(least, self._units, content)
        folds, difference = least[self._units] % FOLDS, true - false
        self._folds = [_Fold.of(difference, folds == fold) for fold in range(FOLDS)]
        self.lead = self._leads(np.ones((pairs, 1)))[:, 0]  # how far it prefers each true side

    def accuracies(self, parts: Sequence[Ints | slice]) -> list[Accuracy]:
        """The folds teach each other, which makes a sign test too eager. So unless that leaves no
        doubt, the guesser also has to do better than on pairs whose sides are shuffled.
        """
        found = [accuracy(self.lead[part], self._units[part], fitted=True) for part in parts]
        as_good = {n: 0 for n, each in enumerate(found) if each.flagged and each.p >= _BEYOND_DOUBT}
        random, signs = generator("shuffled sides"), np.sign(self.lead)
        for _ in range(_SHUFFLES // _AT_ONCE):  # all parts share each round, which refits them all
            if not as_good:
                break
            sides = random.choice([-1.0, 1.0], (len(signs), _AT_ONCE))[self._units]
            shuffled = np.sign(self._leads(sides))
            for n in list(as_good):
                as_good[n] += int((shuffled[parts[n]].sum(0) >= signs[parts[n]].sum()).sum())
                if as_good[n] >= LEVEL * _SHUFFLES:
                    found[n] = found[n]._replace(flagged=False)
                    del as_good[n]
        return found

    def _leads(self, sides: Floats) -> Floats:
        """`sides` is (pair, trial): 1 where a pair is as given, and -1 where it is turned round."""
        leads = np.zeros(sides.shape)
        for inside, judged, teaching, either in self._folds:
            net = teaching @ sides
            leads[inside] = judged @ np.log((2 + either + net) / (2 + either - net))
        return (leads * sides).round(9)  # rounding error must not break a tie
