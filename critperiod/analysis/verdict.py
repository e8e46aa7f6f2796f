"""Recency, head start or critical period? A fixed rule over three paired gaps.

The margin keeps growing after accuracy saturates, so the rule reads the text score. Its gaps,
early minus late, are g0 at the end of the blocks, g1 of the tail and g4 of the extension.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from critperiod.analysis.contrasts import gaps, select
from critperiod.analysis.paired import MIN_PAIRS, Estimate, estimate, signed
from critperiod.spec.seeds import format_numbers
from critperiod.store.records import RunId
from critperiod.store.study import Study

Kind = Literal["critical-period", "head-start", "recency", "inconclusive"]

READINGS = ("blocks", "tail", "extension")
MIN_LASTING_GAP = 0.1

MEANINGS: dict[Kind, str] = {
    "critical-period": "What came first decided the outcome, and more of the same training did "
    "not undo it.",
    "head-start": "What came first gave a lead, and further training wore most of it away.",
    "recency": "Performance followed whatever was trained last.",
    "inconclusive": "The gaps fit none of the three patterns. That is not evidence of no gap.",
}


@dataclass(frozen=True)
class Verdict:
    kind: Kind | None  # None: the rule does not apply
    reason: str

    @property
    def title(self) -> str:
        return (self.kind or "no verdict").replace("-", " ").capitalize()


def judge(blocks: ArrayLike, tail: ArrayLike, extension: ArrayLike) -> Verdict:
    """Apply the rule to each pair's three gaps. The first pattern that matches wins."""
    g0, g1, g4 = estimate(blocks), estimate(tail), estimate(extension)
    beyond_half = estimate(np.asarray(extension) - np.asarray(tail) / 2)
    if (pairs := min(g0.pairs, beyond_half.pairs)) < MIN_PAIRS:
        return Verdict(None, f"A verdict needs {MIN_PAIRS} seed pairs, and there are {pairs}.")
    lead = f"After the tail the early arm leads by {g1} in text score."
    lasts = g1.clearly_above and g4.clearly_above and beyond_half.clearly_above
    if lasts and g1.delta >= MIN_LASTING_GAP:
        reason = f"{lead} After the extension it still leads by {g4}, clearly over half of that."
        return Verdict("critical-period", reason)
    if g1.clearly_above and beyond_half.clearly_below:
        reason = f"{lead} After the extension clearly less than half of that remains: {g4}."
        return Verdict("head-start", reason)
    small = abs(g0.delta) / 4
    erased = max(abs(g1.low), abs(g1.high), abs(g4.delta)) <= small
    course = (
        f"The text-score gap, early minus late, is {g0} after the blocks, {g1} after the tail "
        f"and {g4} after the extension."
    )
    if g0.clearly_below and erased and not g4.clearly_above:
        shrunk = "The arm that met the experience last was clearly ahead, and the tail cut its lead"
        return Verdict("recency", f"{course} {shrunk} to under a quarter.")
    return Verdict("inconclusive", f"{course} {_obstacle(g0, g1, g4, small)}")


def _obstacle(g0: Estimate, g1: Estimate, g4: Estimate, small: float) -> str:
    if g1.clearly_above:
        if g1.delta < MIN_LASTING_GAP:
            return f"The early lead is below {MIN_LASTING_GAP}, and does not clearly halve."
        return "There is an early lead, but whether half of it lasts is unclear."
    if g1.clearly_below and g4.clearly_below:
        return (
            "The second arm leads, and lastingly. The rule looks only for a lead of the first, so "
            "list the arm that should be favored first in the contrast."
        )
    if not g0.clearly_below:
        return "No early lead is clear after the tail, and no late lead after the blocks."
    if g4.clearly_above:
        return "The late lead is lost, but an early lead appears in the extension."
    return f"The late lead is not shown to shrink to a quarter ({signed(small)}) and stay there."


def verdict(study: Study, foil: str = "color") -> Verdict:
    """The rule on the study's first contrast and primary split."""
    spec = study.spec
    if missing := [reading for reading in READINGS if reading not in spec.readings]:
        return Verdict(
            None, f"A verdict needs readings that this study lacks: {', '.join(missing)}."
        )
    if not spec.contrasts or foil not in spec.evaluation.foils:
        return Verdict(None, f"A verdict needs a contrast of two arms, measured on {foil} foils.")
    arms = spec.contrasts[0]
    if flagged := {run: why for run, why in study.flagged.items() if run.arm in arms}:
        return Verdict(None, f"{describe_flags(flagged)} A gap would say nothing about order.")
    values = select(study, "text", spec.primary.split, foil)
    return judge(*(gaps(values, arms, spec.readings[reading]) for reading in READINGS))


def therapy_gain(study: Study) -> Estimate | None:
    """The final text score of an arm named `therapy`, less that of the arm it is set against."""
    spec = study.spec
    if not any("therapy" in pair for pair in spec.contrasts):
        return None
    values = select(study, "text", spec.primary.split, "color")
    return estimate(gaps(values, ("therapy", spec.other_arm("therapy")), spec.steps))


def reversibility(study: Study) -> str:
    """Whether a lasting gap can be undone. Show it wherever such a verdict is shown."""
    if not (gain := therapy_gain(study)):
        return "Lasting need not mean irreversible, and this study has no therapy arm to tell."
    change = f"changes the {study.spec.other_arm('therapy')} arm's final text score by {gain}"
    if gain.clearly_above:
        return (
            "It is lasting, not irreversible: ordinary experience does not repair it, but therapy, "
            f"training that demands color, {change}."
        )
    return f"Therapy, training that demands color, is not shown to undo it: it {change}."


def describe_flags(flagged: dict[RunId, str]) -> str:
    seeds: dict[tuple[str, str], list[int]] = {}
    for (arm, seed), status in flagged.items():
        seeds.setdefault((arm, status), []).append(seed)
    parts = [f"{arm} {status} (seed {format_numbers(s)})" for (arm, status), s in seeds.items()]
    return f"Flagged runs: {'; '.join(parts)}." if parts else ""
