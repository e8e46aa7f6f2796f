"""Recency, head start or critical period? A fixed rule over three paired gaps.

The margin keeps growing after accuracy saturates, so the rule reads the text score. Its gaps are
those of the study's first contrast, at the end of the blocks, of the tail and of the extension.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from critperiod.analysis.contrasts import gaps, select
from critperiod.analysis.paired import MIN_PAIRS, Estimate, estimate
from critperiod.spec.formats import roles_of
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study

Kind = Literal["critical-period", "head-start", "recency", "inconclusive"]

MIN_LASTING_GAP = 0.1


@dataclass(frozen=True)
class Course:
    """How a gap develops."""

    blocks: Estimate
    tail: Estimate
    extension: Estimate
    beyond_half: Estimate  # each pair's last gap, less half of its gap after the tail

    @classmethod
    def of(cls, blocks: ArrayLike, tail: ArrayLike, extension: ArrayLike) -> Self:
        beyond_half = np.asarray(extension) - np.asarray(tail) / 2
        return cls(*map(estimate, (blocks, tail, extension, beyond_half)))

    @property
    def pairs(self) -> int:
        return min(self.blocks.pairs, self.beyond_half.pairs)

    @property
    def small(self) -> float:
        """A gap within this counts as erased."""
        return abs(self.blocks.delta) / 4

    @property
    def lasting_side(self) -> int:
        """+1 or −1 for the side of a large gap that is clear after both tail and extension."""
        for side in (1, -1):
            later = (self.tail, self.extension)
            if all(gap.clear and side * gap.delta >= MIN_LASTING_GAP for gap in later):
                return side
        return 0

    @property
    def kind(self) -> Kind | None:
        """The first pattern that matches; None with too few pairs."""
        tail, extension = self.tail, self.extension
        if self.pairs < MIN_PAIRS:
            return None
        lasts = tail.clearly_above and extension.clearly_above and self.beyond_half.clearly_above
        if lasts and tail.delta >= MIN_LASTING_GAP:
            return "critical-period"
        if tail.clearly_above and self.beyond_half.clearly_below:
            return "head-start"
        erased = max(abs(tail.low), abs(tail.high), abs(extension.delta)) <= self.small
        if self.blocks.clearly_below and erased and not extension.clearly_above:
            return "recency"
        return "inconclusive"


def course_steps(spec: StudySpec) -> dict[str, int | None]:
    """Where the blocks, the tail and the extension end; None for one that the study lacks."""
    readings = roles_of(spec).model_dump(include={"blocks", "tail", "extension"})
    return {role: spec.readings.get(name) for role, name in readings.items()}


def course(study: Study, foil: str) -> Course:
    """On the study's first contrast and primary split."""
    spec = study.spec
    values = select(study, "text", spec.primary.split, foil)
    steps = filter(None, course_steps(spec).values())
    return Course.of(*(gaps(values, spec.contrasts[0], step) for step in steps))


def contrary_courses(study: Study) -> dict[str, Course]:
    """Other foils with a lasting gap, unless the primary foil's clear gap points the same way."""
    primary = study.spec.primary.foil
    tail = course(study, primary).tail
    side = tail.clearly_above - tail.clearly_below
    others = {foil: course(study, foil) for foil in study.spec.evaluation.foils if foil != primary}
    return {foil: found for foil, found in others.items() if found.lasting_side not in (0, side)}


def therapy_gain(study: Study) -> Estimate | None:
    """The final text score of the therapy arm, less that of the arm it is set against."""
    spec = study.spec
    if not (treated := roles_of(spec).therapy):
        return None
    values = select(study, "text", spec.primary.split, spec.primary.foil)
    return estimate(gaps(values, (treated, spec.other_arm(treated)), spec.steps))
