"""Ranks a user's pairs by how much each needs a look, and says why."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.analysis.scores import Floats
from critperiod.foils.pairs import outliers
from critperiod.foils.pairs.audit import PairAudit
from critperiod.foils.pairs.evidence import Evidence
from critperiod.foils.pairs.reasons import NEEDS_A_LOOK, Reason, find_reasons
from critperiod.world.scenes import Ints


@dataclass(frozen=True)
class Suspicions:
    """What the checks found. The arrays and the list are in the order of the pairs."""

    rank: Ints  # from 1, the most suspicious; all pairs that need a look come before the others
    reasons: list[list[Reason]]  # the strongest first; a pair that needs no look may have hints
    needs_look: NDArray[np.bool]
    # How many pairs each model's check has not reached. Its keys are "language" and "picture".
    unchecked: dict[str, int]

    @property
    def order(self) -> list[int]:
        """The pairs' indices, the most suspicious first."""
        indices: list[int] = self.rank.argsort().tolist()
        return indices

    def count(self, among: Sequence[int] | None = None) -> int:
        """Counts the pairs that need a look: all of them, or those among these indices."""
        return int((self.needs_look if among is None else self.needs_look[list(among)]).sum())

    def table(self) -> pd.DataFrame:
        """Returns a row for each pair, with the columns rank, needs_look and reasons."""
        texts = [" ".join(reason.text for reason in reasons) for reasons in self.reasons]
        return pd.DataFrame({"rank": self.rank, "needs_look": self.needs_look, "reasons": texts})


def rank_pairs(audit: PairAudit, evidence: Evidence | None = None) -> Suspicions:
    """Ranks the audited pairs by their texts, and by whatever `evidence` there is so far.

    It runs no model and reads no picture, so a page may call it whenever more scores have come.
    Pairs that are equally suspicious keep their order.
    """
    evidence = evidence or Evidence(audit.likelihoods)
    count = len(audit.pairs)
    reasons: list[list[Reason]] = [[] for _ in range(count)]
    for index, reason in sorted(find_reasons(audit, evidence), key=lambda item: -item[1].strength):
        reasons[index].append(reason)
    needs_look = np.array([bool(found) and found[0].strength >= NEEDS_A_LOOK for found in reasons])
    # Further reasons add to the strongest, but several hints stay below one strong reason.
    totals = np.array([math.hypot(*(reason.strength for reason in found)) for found in reasons])
    totals = np.where(needs_look, totals, np.fmax(totals, _doubts(audit, evidence)))
    rank = np.lexsort((-totals, ~needs_look)).argsort() + 1
    unchecked = {
        "language": _count_missing(evidence.likelihoods, (0, 2), count),
        "picture": _count_missing(evidence.picture_scores, (1, 2), count),
    }
    return Suspicions(rank, reasons, needs_look, unchecked)


def _doubts(audit: PairAudit, evidence: Evidence) -> Floats:
    """Returns how near each pair's scores come to standing out, to order pairs with no reason."""
    measures = [np.zeros(len(audit.pairs))]
    if evidence.likelihoods is not None:
        measures.append(outliers.unnaturalness(audit, evidence.likelihoods))
    if evidence.picture_scores is not None:
        measures += map(outliers.lack_of_lead, outliers.picture_leads(evidence.picture_scores))
        measures.append(outliers.lack_of_fit(evidence.picture_scores))
    return np.asarray(np.fmax.reduce(measures))


def _count_missing(scores: Floats | None, axes: tuple[int, int], pairs: int) -> int:
    """Counts the pairs that lack a score. `axes` are those of one pair's scores."""
    return pairs if scores is None else int(np.isnan(scores).any(axes).sum())
