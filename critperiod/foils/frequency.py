"""A blind guesser that learns which features tend to be on the true side."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from critperiod.analysis.scores import Floats
from critperiod.foils.accuracy import SIGNIFICANCE, Accuracy, accuracy
from critperiod.world.randomness import generator
from critperiod.world.scenes import Ints

FOLDS = 10
_SHUFFLES = 1000
_SHUFFLES_AT_ONCE = 50
_BEYOND_DOUBT = 1e-12  # a sign test's p that no dependence between folds explains


class _Fold(NamedTuple):
    """One fold of the cross-validation: the pairs to test, and the others to train on.

    It keeps only the features that occur in both parts, since no other can change a guess.
    """

    test_pairs: Ints
    test: csr_array  # (test pair, feature): its count on the true side, less that on the false
    train: csr_array  # (feature, pair): the same difference, and 0 for the test pairs
    totals: Floats  # (feature, 1): how often it is on one side alone, in the training pairs

    @classmethod
    def of(cls, difference: csr_array, is_test: np.ndarray) -> Self:
        test_pairs = np.flatnonzero(is_test)
        is_train = (~is_test).astype(np.float64)
        totals = abs(difference).T @ is_train
        shared = np.flatnonzero((totals > 0) & (abs(difference[test_pairs]).sum(0) > 0))
        columns = difference[:, shared]
        train = csr_array(columns.T * is_train)
        train.eliminate_zeros()
        return cls(test_pairs, columns[test_pairs], train, totals[shared, None])


class FrequencyGuesser:
    """Guesses each pair's true side from its features, such as words, by cross-validation.

    A feature's weight is the log of how often it was on the true side alone over how often on the
    false side alone. Each pair is judged by the weights that the other folds give.

    `features` lists those of every true side, then those of every false side, and `lengths` says
    how many each side has. Pairs with the same number in `units` share a fold.
    """

    def __init__(self, features: Ints, lengths: Ints, units: Ints | None = None) -> None:
        pair_count = len(lengths) // 2
        feature_count = int(features.max(initial=0)) + 1
        sides = np.repeat(np.arange(2 * pair_count), lengths)
        counts = csr_array(
            (np.ones(len(features)), (sides, features)), (2 * pair_count, feature_count)
        )
        true, false = counts[:pair_count], counts[pair_count:]
        self._units = np.arange(pair_count) if units is None else units
        # Content picks the fold, so a pair is never scored by what its copy or mirror image taught.
        content = (true + false) @ generator("folds").integers(FOLDS, size=feature_count)
        unit_content = np.full(self._units.max() + 1, np.inf)
        np.minimum.at(unit_content, self._units, content)
        folds = unit_content[self._units] % FOLDS
        difference = true - false
        self._folds = [_Fold.of(difference, folds == fold) for fold in range(FOLDS)]
        self.lead = self._leads(np.ones((pair_count, 1)))[:, 0]  # how far it prefers each true side

    def accuracies(self, parts: Sequence[Ints | slice]) -> list[Accuracy]:
        """Returns the guesser's accuracy on each of these parts of the pairs.

        The folds teach each other, which makes a sign test too eager. So unless that test leaves no
        doubt, a part stays flagged only if the guesser does better than with shuffled sides.
        """
        results = [accuracy(self.lead[part], self._units[part], fitted=True) for part in parts]
        # For each part that is in doubt, how many shuffles have done as well as the real sides.
        as_good = {
            index: 0
            for index, result in enumerate(results)
            if result.flagged and result.p >= _BEYOND_DOUBT
        }
        random = generator("shuffled sides")
        signs = np.sign(self.lead)
        for _ in range(_SHUFFLES // _SHUFFLES_AT_ONCE):  # each round refits for all parts at once
            if not as_good:
                break
            sides = random.choice([-1.0, 1.0], (len(signs), _SHUFFLES_AT_ONCE))[self._units]
            shuffled = np.sign(self._leads(sides))
            for index in list(as_good):
                part = parts[index]
                as_good[index] += int((shuffled[part].sum(0) >= signs[part].sum()).sum())
                if as_good[index] >= SIGNIFICANCE * _SHUFFLES:
                    results[index] = results[index]._replace(flagged=False)
                    del as_good[index]
        return results

    def _leads(self, sides: Floats) -> Floats:
        """Returns how far the guesser prefers each true side, as (pair, trial).

        `sides` has that shape too: 1 where a pair is as given, and -1 where its sides are swapped.
        """
        leads = np.zeros(sides.shape)
        for test_pairs, test, train, totals in self._folds:
            net = train @ sides
            leads[test_pairs] = test @ np.log((2 + totals + net) / (2 + totals - net))
        return (leads * sides).round(9)  # rounding error must not break a tie
