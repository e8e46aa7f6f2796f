"""A subset of someone's pairs on which the flagged rules are at chance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from critperiod.foils.accuracy import FAR, Accuracy
from critperiod.foils.pair_audit import PairAudit, Rules
from critperiod.world.randomness import generator
from critperiod.world.scenes import Ints


class Subset(NamedTuple):
    indices: list[int]
    blind: dict[str, Accuracy]  # as an audit of the subset finds them; empty if the subset is


def balanced_subset(audit: PairAudit, among: Sequence[int] | None = None) -> Subset:
    """Leaves out the faulty pairs, those not `among` these, and as few others as it can.

    Leaving pairs out changes what the fitted rules learn, and can tilt other rules. So what is
    left is audited afresh, and balanced again until no rule is flagged.
    """
    kept = np.flatnonzero(audit.table["fault"] == "")
    kept = kept if among is None else kept[np.isin(kept, among)]
    watched = {rule for rule, found in audit.blind.items() if found.flagged}
    while len(kept):
        rules = audit.rules_within(kept)
        blind = rules.accuracies()
        watched |= {rule for rule, found in blind.items() if found.flagged}
        if all(_is_at_chance(blind[rule], rule in rules.fitted) for rule in watched):
            return Subset(kept.tolist(), blind)
        fewer = kept[_evened(rules, watched)]
        kept = fewer if len(fewer) < len(kept) else kept[:-1]
    return Subset([], {})


def _is_at_chance(found: Accuracy, fitted: bool) -> bool:
    return not found.flagged and (found.value < 0.5 + FAR if fitted else found.value == 0.5)


def _evened(rules: Rules, watched: set[str]) -> Ints:
    """The most pairs of which each fixed rule wins as many as it loses, and no fitted rule more."""
    names = sorted(watched)
    signs = np.sign([rules.leads[rule] for rule in names]).T
    patterns, pattern_of, counts = np.unique(signs, axis=0, return_inverse=True, return_counts=True)
    least = [-np.inf if rule in rules.fitted else 0 for rule in names]
    solution = milp(
        -np.ones(len(counts)),
        constraints=LinearConstraint(patterns.T, least, 0),
        integrality=np.ones(len(counts), int),
        bounds=Bounds(0, counts),
        options={"mip_rel_gap": 0.005},
    )
    assert solution.x is not None  # keeping nothing is always a solution
    shuffled = generator("subset").permutation(len(signs))
    kept = [shuffled[pattern_of[shuffled] == n][: round(x)] for n, x in enumerate(solution.x)]
    return np.sort(np.concatenate(kept))
