"""A subset of a user's pairs on which the flagged text-only rules are at chance."""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from critperiod.foils.accuracy import MIN_DISTANCE, Accuracy
from critperiod.foils.pairs.audit import PairAudit
from critperiod.foils.pairs.rules import TextRules
from critperiod.foils.pairs.suspicion import Suspicions, rank_pairs
from critperiod.world.randomness import generator
from critperiod.world.scenes import Ints

_SUSPECT_WORTH = 0.1  # what keeping a pair that needs a look is worth, beside 1 for another pair


def balanced_subset(
    audit: PairAudit, among: Sequence[int] | None = None, suspicions: Suspicions | None = None
) -> list[int]:
    """Returns the indices of a large subset of the pairs on which no rule is flagged.

    It leaves out the faulty pairs, those not `among` these, and as few others as it can, of which
    those that need a look go first. Leaving pairs out changes what the fitted rules learn, and can
    tilt other rules. So what is left is audited afresh, and balanced again until none is flagged.
    """
    needs_look = (suspicions or rank_pairs(audit)).needs_look
    kept = np.arange(len(audit.pairs)) if among is None else np.unique(np.array(among, int))
    kept = kept[(audit.table_within(kept)["fault"] == "").to_numpy()]
    to_balance = {rule for rule, result in audit.blind.items() if result.flagged}
    while len(kept):
        rules = audit.within(kept).rules
        blind = rules.accuracies
        to_balance |= {rule for rule, result in blind.items() if result.flagged}
        if all(_is_at_chance(blind[rule], rule in rules.fitted) for rule in to_balance):
            break
        fewer = kept[_largest_even_subset(rules, to_balance, needs_look[kept])]
        kept = fewer if len(fewer) < len(kept) else kept[:-1]  # so that the loop always ends
    return [int(index) for index in kept]


def _is_at_chance(result: Accuracy, fitted: bool) -> bool:
    return not result.flagged and (
        result.value < 0.5 + MIN_DISTANCE if fitted else result.value == 0.5
    )


def _largest_even_subset(
    rules: TextRules, to_balance: set[str], needs_look: NDArray[np.bool]
) -> Ints:
    """Returns the most pairs on which each of these rules is at chance.

    A fixed rule must win as many as it loses, and a fitted rule no more. Pairs that the same rules
    win, and that alike need a look or not, form a pattern. An integer program says how many of each
    pattern to keep.
    """
    names = sorted(to_balance)
    signs = np.sign([rules.leads[rule] for rule in names]).T
    patterns, pattern_of, counts = np.unique(
        np.column_stack([needs_look, signs]), axis=0, return_inverse=True, return_counts=True
    )
    is_suspect, pattern_signs = patterns[:, 0], patterns[:, 1:]
    lower_bounds = [-np.inf if rule in rules.fitted else 0 for rule in names]
    solution = scipy.optimize.milp(
        -np.where(is_suspect, _SUSPECT_WORTH, 1),
        constraints=scipy.optimize.LinearConstraint(pattern_signs.T, lower_bounds, 0),
        integrality=np.ones(len(counts), int),
        bounds=scipy.optimize.Bounds(0, counts),
        options={"mip_rel_gap": 0.005},
    )
    assert solution.x is not None  # keeping nothing is always a solution
    shuffled = generator("subset").permutation(len(signs))
    kept = [
        shuffled[pattern_of[shuffled] == pattern][: round(count)]
        for pattern, count in enumerate(solution.x)
    ]
    return np.sort(np.concatenate(kept))
