"""Reduces each run's curve to the few scores that the verdict rule reads."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from critperiod.analysis.scores import Floats


class Timeline(NamedTuple):
    """The step at which the blocks begin, and those at which the three stages end."""

    start: float
    blocks: float
    tail: float
    extension: float

    @property
    def readings(self) -> list[float]:
        return [self.blocks, self.tail, self.extension]

    @property
    def look_back_step(self) -> float:
        """The last step, less the number of steps that the blocks took."""
        return round(self.extension - (self.blocks - self.start), 9)


class RunScores(NamedTuple):
    """What the rule reads of a run. Stacked, these are the last axis of an array of scores.

    A *projected gain* is what the run would gain in as much training again, at a given pace.
    """

    blocks: Floats  # the score after the blocks
    tail: Floats
    final: Floats
    earlier_best: Floats  # the best by the look-back step; NaN if nothing was logged by then
    projected_gain: Floats  # at the extension's pace
    projected_gain_since_blocks: Floats  # at the pace of the tail and the extension together
    speedup: Floats  # the gain in the extension, less what its earlier pace would have gained

    @classmethod
    def unstack(cls, scores: Floats) -> "RunScores":
        """Names the parts of the last axis."""
        return cls(*np.moveaxis(scores, -1, 0))


def pair_scores(
    values: pd.DataFrame, arms: tuple[str, str], timeline: Timeline, sign: int = 1
) -> Floats:
    """Applies `summarize_curves` to a table of curves, for each seed that has all readings.

    `sign` is −1 where lower is better. A run that did not log some other step counts there with
    its last score before it.
    """
    rows = values[values["arm"].isin(arms) & np.isfinite(values["value"])]
    steps = np.union1d(rows["step"], timeline.readings)
    runs = pd.MultiIndex.from_product([sorted(rows["seed"].unique()), arms])
    table = rows.pivot(index=["seed", "arm"], columns="step", values="value")
    table = table.reindex(runs, columns=steps).astype(np.float64)
    has_readings = table[timeline.readings].notna().all(axis=1).to_numpy()
    is_whole_pair = has_readings.reshape(-1, 2).all(1)
    curves = table.ffill(axis=1).to_numpy().reshape(-1, 2, len(steps))[is_whole_pair]
    return summarize_curves(sign * curves, steps, timeline)


def summarize_curves(curves: Floats, steps: Floats, timeline: Timeline) -> Floats:
    """Reduces (..., pair, arm, step) curves to (..., pair, arm, score), as in `RunScores`.

    `steps` are in order, and include the readings. Those before the start are ignored.
    """
    started = steps >= timeline.start
    curves, steps = curves[..., started], steps[started]
    at_readings = curves[..., np.searchsorted(steps, timeline.readings)]
    blocks, tail, final = np.moveaxis(at_readings, -1, 0)

    first_logged = np.isfinite(curves).argmax(-1)
    first = np.take_along_axis(curves, first_logged[..., None], -1)[..., 0]
    # A run that fell at first and is flat now has not sped up, so a fall counts as no pace.
    earlier_pace = np.maximum(tail - first, 0) / (timeline.tail - steps[first_logged])

    trained = timeline.extension - timeline.start
    extension_length = timeline.extension - timeline.tail
    since_blocks = timeline.extension - timeline.blocks
    scores = RunScores(
        blocks,
        tail,
        final,
        earlier_best=_score_at_best_step(curves[..., steps <= timeline.look_back_step]),
        projected_gain=(final - tail) * trained / extension_length,
        projected_gain_since_blocks=(final - blocks) * trained / since_blocks,
        speedup=final - tail - earlier_pace * extension_length,
    )
    return np.stack(scores, -1)


def _score_at_best_step(curves: Floats) -> Floats:
    """Returns each run's score at the step where its arm does best; NaN if it logged no step.

    The other seeds choose that step, since a run's own best would be partly luck.
    """
    if curves.shape[-1] == 0:
        return np.full(curves.shape[:-1], np.nan)
    logged = np.isfinite(curves)
    total = np.nansum(curves, -3, keepdims=True)
    count = logged.sum(-3, keepdims=True)
    others = np.where(logged & (count > 1), (total - curves) / np.maximum(count - 1, 1), -np.inf)
    return np.take_along_axis(curves, others.argmax(-1, keepdims=True), -1)[..., 0]


def reading_gaps(scores: Floats) -> Floats:
    """Returns the first arm less the second at the three readings, as (reading, pair)."""
    gaps = RunScores.unstack(scores[:, 0] - scores[:, 1])
    return np.stack([gaps.blocks, gaps.tail, gaps.final])
