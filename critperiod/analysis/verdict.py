"""Recency, head start or critical period? A fixed rule over paired scores, and its power.

The rule reads the gap between two arms at the end of the blocks, of the tail and of the extension.
A gap that is still there at the end may be a mere delay, so `GapHistory.delay_sign` looks for one.
docs/method.md has both as tables.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from critperiod.analysis.paired import MIN_PAIRS, Estimate, estimate, many_intervals
from critperiod.analysis.run_scores import RunScores
from critperiod.analysis.scores import Floats
from critperiod.world.randomness import generator

VerdictKind = Literal[
    "critical-period", "late-lead", "head-start", "recency", "no-gap", "inconclusive"
]
DelaySign = Literal["speeding-up", "closing-in", "not-far-behind"]

SHRINKING = 1 / 3  # a gap shrinks if as much training again would remove more of it than this
SIZES = (6, 12, 20, 40)  # the numbers of pairs that `power` tries by default
DRAWS = 500


@dataclass(frozen=True)
class GapHistory:
    """How a gap develops. The leader is the arm with the higher mean at the end."""

    blocks: Estimate
    tail: Estimate
    extension: Estimate
    beyond_half: Estimate  # each pair's final gap, less half of its gap after the tail
    beyond_delay: Estimate  # the leader's earlier best, less the other arm's final score
    speedup: Estimate  # of the arm behind, as in `RunScores`
    closing_in: bool  # the gap shrinks, at a pace that takes one arm to the other's final score
    shrank_since_blocks: bool
    smallest: float  # the smallest gap that counts

    @classmethod
    def of(cls, scores: Floats, smallest: float) -> "GapHistory":
        """Estimates the gaps from the scores that `pair_scores` gives."""
        samples, closing_in, shrank = _compare(scores)
        return cls(
            **{name: estimate(sample) for name, sample in samples.items()},
            closing_in=bool(closing_in),
            shrank_since_blocks=bool(shrank),
            smallest=smallest,
        )

    @property
    def standing_side(self) -> int:
        """+1 or −1 for the side of a gap that counts and is clear after both tail and extension."""
        same_side = self.tail.side == self.extension.side
        counts = min(abs(self.tail.delta), abs(self.extension.delta)) >= self.smallest
        return self.tail.side if same_side and counts else 0

    @property
    def delay_sign(self) -> DelaySign | None:
        """The first sign that the arm behind may only be delayed; None if there is no such sign."""
        if self.speedup.clearly_above and self.speedup.delta >= self.smallest:
            return "speeding-up"
        if self.closing_in:
            return "closing-in"
        # On a curve that slows down, a delay of any length makes the gap shrink.
        levels_off_lower = self.speedup.clearly_below and not self.shrank_since_blocks
        if self.beyond_delay.clearly_above or levels_off_lower:
            return None
        return "not-far-behind"

    @property
    def may_be_delay(self) -> bool:
        """Whether a gap stands at the end, but a mere delay could explain it."""
        return self.standing_side != 0 and self.delay_sign is not None

    @property
    def needs_more_training(self) -> bool:
        """Whether there is no verdict yet because the gap may be a mere delay."""
        return self.may_be_delay and self.kind == "inconclusive"

    @property
    def kind(self) -> VerdictKind | None:
        """The first pattern that matches; None with too few pairs."""
        tail, extension = self.tail, self.extension
        if tail.pairs < MIN_PAIRS:
            return None
        lasts = self.standing_side != 0 and self.beyond_half.side == self.standing_side
        if lasts and not self.may_be_delay:
            return "critical-period" if tail.clearly_above else "late-lead"
        overtaken = extension.clearly_below and -extension.delta >= self.smallest
        if tail.clearly_above and self.beyond_half.clearly_below and not overtaken:
            return "head-start"
        erased = max(tail.largest_magnitude, abs(extension.delta)) <= abs(self.blocks.delta) / 4
        if self.blocks.clearly_below and erased and not extension.clearly_above:
            return "recency"
        if max(tail.largest_magnitude, extension.largest_magnitude) < self.smallest:
            return "no-gap"
        return "inconclusive"


def _compare(scores: Floats) -> tuple[dict[str, Floats], NDArray[np.bool_], NDArray[np.bool_]]:
    """Turns (..., pair, arm, score) into what a `GapHistory` is made of.

    That is each pair's value for every estimate, by name; `closing_in`; and `shrank_since_blocks`.
    """
    first, second = scores[..., 0, :], scores[..., 1, :]
    gaps = RunScores.unstack(first - second)
    first_leads = gaps.final.sum(-1)[..., None, None] >= 0
    leader = RunScores.unstack(np.where(first_leads, first, second))
    behind = RunScores.unstack(np.where(first_leads, second, first))
    samples = {
        "blocks": gaps.blocks,
        "tail": gaps.tail,
        "extension": gaps.final,
        "beyond_half": gaps.final - gaps.tail / 2,
        # A score that was not logged is no evidence, so it counts as a difference of 0.
        "beyond_delay": np.nan_to_num(leader.earlier_best - behind.final),
        "speedup": behind.speedup,
    }
    # These sums over pairs compare as their means would, and also exist where there is no pair.
    lead = (leader.final - behind.final).sum(-1)
    behind_gains = behind.projected_gain.sum(-1)
    leader_loses = -leader.projected_gain.sum(-1)
    shrinks = behind_gains + leader_loses > SHRINKING * lead
    in_reach = np.maximum(behind_gains, leader_loses) >= lead
    removed = (behind.projected_gain_since_blocks - leader.projected_gain_since_blocks).sum(-1)
    return samples, shrinks & in_reach, removed > SHRINKING * lead


def gap_histories(drawn: Floats, smallest: float) -> Sequence[GapHistory]:
    """Returns `GapHistory.of` for each draw in (draw, pair, arm, score).

    It is much faster than a loop, as it leaves out the p values, which the rule does not read.
    """
    samples, closing_in, shrank = _compare(drawn)
    estimates = {name: _estimates_without_p(sample) for name, sample in samples.items()}
    return [
        GapHistory(
            **{name: column[draw] for name, column in estimates.items()},
            closing_in=bool(closing_in[draw]),
            shrank_since_blocks=bool(shrank[draw]),
            smallest=smallest,
        )
        for draw in range(len(drawn))
    ]


def _estimates_without_p(samples: Floats) -> list[Estimate]:
    lows, highs = many_intervals(samples)
    return [
        Estimate(delta, low, high, p=np.nan, pairs=samples.shape[1])
        for delta, low, high in zip(samples.mean(1), lows, highs, strict=True)
    ]


def verdict_shares(
    observed: Floats, pairs: int, smallest: float, draws: int = DRAWS
) -> dict[VerdictKind, float]:
    """Returns how often draws of so many `pairs`, from what `pair_scores` gives, get each verdict.

    A draw takes whole pairs, with replacement, so that a pair's scores stay together.
    """
    drawn = observed[generator("power", pairs).integers(len(observed), size=(draws, pairs))]
    kinds = Counter(history.kind for history in gap_histories(drawn, smallest))
    return {kind: kinds[kind] / draws for kind in get_args(VerdictKind)}
