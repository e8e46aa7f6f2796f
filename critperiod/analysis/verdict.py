"""Recency, head start or critical period? A fixed rule over paired scores, and its power.

The rule reads the gap between two arms at the end of the blocks, of the tail and of the extension.
A gap that is still there at the end may be a mere delay, so two more tests look for one:

- Looking back: an arm that is at most one blocks' length behind on a rising curve, of any shape,
  ends no lower than the leader stood that much earlier.
- Looking ahead: an arm that is any distance behind on a curve that levels off would reach the
  leader's last score, if it kept its pace for as long again as it has trained.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from critperiod.analysis.paired import MIN_PAIRS, Estimate, estimate, many_intervals
from critperiod.analysis.scores import Floats
from critperiod.world.randomness import generator

VerdictKind = Literal[
    "critical-period", "late-lead", "head-start", "recency", "no-gap", "inconclusive"
]


@dataclass(frozen=True)
class Course:
    """How a gap develops. The leader is the arm with the higher mean at the end."""

    blocks: Estimate
    tail: Estimate
    extension: Estimate
    beyond_half: Estimate  # each pair's last gap, less half of its gap after the tail
    beyond_delay: Estimate  # the leader's earlier best, less the other arm's last score
    in_reach: bool  # at its pace, one of the arms would reach the other's last score
    smallest: float  # the smallest gap that counts

    @classmethod
    def of(cls, scores: Floats, smallest: float) -> "Course":
        """Estimate the gaps from the scores that `pair_scores` gives."""
        samples, in_reach = _compare(scores)
        blocks, tail, extension, beyond_half, beyond_delay = map(estimate, samples)
        return cls(blocks, tail, extension, beyond_half, beyond_delay, bool(in_reach), smallest)

    @property
    def standing_side(self) -> int:
        """+1 or −1 for the side of a gap that counts and is clear after both tail and extension."""
        later = self.tail, self.extension
        counts = self.tail.side == self.extension.side and all(
            abs(gap.delta) >= self.smallest for gap in later
        )
        return self.tail.side if counts else 0

    @property
    def may_be_delay(self) -> bool:
        """Whether such a gap stands at the end, but a mere delay could explain it."""
        return bool(self.standing_side) and (self.in_reach or not self.beyond_delay.clearly_above)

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
        if self.standing_side == self.beyond_half.side != 0 and not self.may_be_delay:
            return "critical-period" if tail.clearly_above else "late-lead"
        overtaken = extension.clearly_below and -extension.delta >= self.smallest
        if tail.clearly_above and self.beyond_half.clearly_below and not overtaken:
            return "head-start"
        erased = max(tail.reach, abs(extension.delta)) <= abs(self.blocks.delta) / 4
        if self.blocks.clearly_below and erased and not extension.clearly_above:
            return "recency"
        if max(tail.reach, extension.reach) < self.smallest:
            return "no-gap"
        return "inconclusive"


def _compare(scores: Floats) -> tuple[list[Floats], Floats]:
    """Turn (..., pair, arm, 5) scores into the samples of a `Course`, and its `in_reach`."""
    first, second = np.moveaxis(scores, (-2, -1), (0, 1))
    blocks, tail, extension, _, _ = first - second
    first_leads = extension.sum(-1, keepdims=True) >= 0
    _, _, leader_last, leader_earlier, leader_projected = np.where(first_leads, first, second)
    _, _, other_last, _, other_projected = np.where(first_leads, second, first)
    beyond_delay = np.nan_to_num(leader_earlier - other_last)  # what was not logged shows nothing
    left = np.minimum(
        (leader_last - other_projected).sum(-1), (leader_projected - other_last).sum(-1)
    )
    return [blocks, tail, extension, extension - tail / 2, beyond_delay], left <= 0


class Timeline(NamedTuple):
    """The steps at which training starts, and at which its three stages end."""

    start: float
    blocks: float
    tail: float
    extension: float

    @classmethod
    def of(cls, values: pd.DataFrame, readings: Sequence[float]) -> "Timeline":
        """Find the start of a table of curves.

        It is step 0, unless the log begins later and inside the blocks, as when steps count on
        from pretraining. Then it is one logging interval before the first step.
        """
        first = values["step"].min()
        interval = values.sort_values("step").groupby(["arm", "seed"])["step"].diff().median()
        start = max(first - interval, 0) if first < readings[0] else 0
        return cls(min(start, first), *readings)

    @property
    def earlier(self) -> float:
        """The step one blocks' length before the end."""
        return round(self.extension - (self.blocks - self.start), 9)


def pair_scores(
    values: pd.DataFrame, arms: tuple[str, str], timeline: Timeline, sign: int = 1
) -> Floats:
    """Apply `summarize_curves` to a table of curves, for each seed that has all readings.

    `sign` is −1 where lower is better. A run that did not log some other step counts there with
    its last score before it.
    """
    _, *readings = timeline
    rows = values[values["arm"].isin(arms) & np.isfinite(values["value"])]
    steps = np.union1d(rows["step"], readings)
    runs = pd.MultiIndex.from_product([sorted(rows["seed"].unique()), arms])
    table = rows.pivot(index=["seed", "arm"], columns="step", values="value")
    table = table.reindex(runs, columns=steps).astype(np.float64)
    whole = table[readings].notna().to_numpy().reshape(-1, 2 * len(readings)).all(1)
    curves = table.ffill(axis=1).to_numpy().reshape(-1, 2, len(steps))[whole]
    return summarize_curves(sign * curves, steps, timeline)


def summarize_curves(curves: Floats, steps: Floats, timeline: Timeline) -> Floats:
    """Reduce (..., pair, arm, step) curves to the (..., pair, arm, 5) scores that the rule reads.

    They are a run's scores after the blocks, the tail and the extension; its best score by
    `timeline.earlier`; and its score if it kept the extension's pace for as long again as it has
    trained. `steps` are in order, and include the readings.
    """
    start, *readings = timeline
    blocks, tail, last = np.moveaxis(curves[..., np.searchsorted(steps, readings)], -1, 0)
    pace = (last - tail) / (timeline.extension - timeline.tail)
    projected = last + pace * (timeline.extension - start)
    best = _best(curves[..., steps <= timeline.earlier])
    return np.stack([blocks, tail, last, best, projected], -1)


def _best(curves: Floats) -> Floats:
    """Each run's score at the step where its arm does best; NaN if it logged no step.

    The other seeds choose that step, since a run's own best would be partly luck.
    """
    if not curves.shape[-1]:
        return np.full(curves.shape[:-1], np.nan)
    logged = np.isfinite(curves)
    total, count = np.nansum(curves, -3, keepdims=True), logged.sum(-3, keepdims=True)
    others = np.where(logged & (count > 1), (total - curves) / np.maximum(count - 1, 1), -np.inf)
    return np.take_along_axis(curves, others.argmax(-1, keepdims=True), -1)[..., 0]


def reading_gaps(scores: Floats) -> Floats:
    """The first arm less the second at the three readings, as (3, pair)."""
    return (scores[:, 0, :3] - scores[:, 1, :3]).T


SIZES = (6, 12, 20, 40)
DRAWS = 500


def verdict_shares(
    observed: Floats, pairs: int, smallest: float, draws: int = DRAWS
) -> dict[VerdictKind, float]:
    """How often draws of so many `pairs`, from what `pair_scores` gives, get each verdict.

    A draw takes whole pairs, with replacement, so that a pair's scores stay together.
    """
    drawn = observed[generator("power", pairs).integers(len(observed), size=(draws, pairs))]
    kinds = Counter(course.kind for course in courses(drawn, smallest))
    return {kind: kinds[kind] / draws for kind in get_args(VerdictKind)}


def courses(drawn: Floats, smallest: float) -> Sequence[Course]:
    """`Course.of` for each of (draw, pair, arm, 5), without the p that the rule does not read."""
    compared, in_reach = _compare(drawn)
    columns = [
        [
            Estimate(delta, low, high, np.nan, drawn.shape[1])
            for delta, low, high in zip(samples.mean(1), *many_intervals(samples), strict=True)
        ]
        for samples in compared
    ]
    return [
        Course(blocks, tail, extension, half, delay, bool(reach), smallest)
        for blocks, tail, extension, half, delay, reach in zip(*columns, in_reach, strict=True)
    ]
