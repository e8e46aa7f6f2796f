"""A subset of a user's pairs on which the flagged text-only rules are at chance."""

from collections.abc import Sequence

import numpy as np
import scipy

from critperiod.foils.accuracy import FAR, Accuracy
from critperiod.foils.pairs.audit import PairAudit
from critperiod.foils.pairs.rules import TextRules
from critperiod.world.randomness import generator
from critperiod.world.scenes import Ints


def balanced_subset(audit: PairAudit, among: Sequence[int] | None = None) -> list[int]:
    """Leaves out the faulty pairs, those not `among` these, and as few others as it can.

    Leaving pairs out changes what the fitted rules learn, and can tilt other rules. So what is
    left is audited afresh, and balanced again until no rule is flagged.
    """
    kept = np.flatnonzero(audit.table["fault"] == "")
    kept = kept if among is None else kept[np.isin(kept, among)]
    watched = {rule for rule, found in audit.blind.items() if found.flagged}
    while len(kept):
        rules = audit.within(kept).rules
        blind = rules.accuracies
        watched |= {rule for rule, found in blind.items() if found.flagged}
        if all(_is_at_chance(blind[rule], rule in rules.fitted) for rule in watched):
            break
        fewer = kept[_evened(rules, watched)]
        kept = fewer if len(fewer) < len(kept) else kept[:-1]
    return [int(index) for index in kept]


def _is_at_chance(found: Accuracy, fitted: bool) -> bool:
    return not found.flagged and (found.value < 0.5 + FAR if fitted else found.value == 0.5)


def _evened(rules: TextRules, watched: set[str]) -> Ints:
    """The most pairs of which each fixed rule wins as many as it loses, and no fitted rule more."""
    names = sorted(watched)
    signs = np.sign([rules.leads[rule] for rule in names]).T
    patterns, pattern_of, counts = np.unique(signs, axis=0, return_inverse=True, return_counts=True)
    least = [-np.inf if rule in rules.fitted else 0 for rule in names]
    solution = scipy.optimize.milp(
        -np.ones(len(counts)),
        constraints=scipy.optimize.LinearConstraint(patterns.T, least, 0),
        integrality=np.ones(len(counts), int),
        bounds=scipy.optimize.Bounds(0, counts),
        options={"mip_rel_gap": 0.005},
    )
    assert solution.x is not None  # keeping nothing is always a solution
    shuffled = generator("subset").permutation(len(signs))
    kept = [shuffled[pattern_of[shuffled] == n][: round(x)] for n, x in enumerate(solution.x)]
    return np.sort(np.concatenate(kept))
