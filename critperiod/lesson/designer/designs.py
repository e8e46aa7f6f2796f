"""The designs that a student can choose, and what she would conclude at each moment of one."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from critperiod.analysis.curves import by_seed, gaps
from critperiod.analysis.notation import percent
from critperiod.analysis.paired import Estimate, estimate
from critperiod.analysis.verdict import VerdictKind
from critperiod.findings.outcome import Outcome
from critperiod.lesson.twins import PAIR, Twins, leader_of
from critperiod.store.catalog import SHIPPED
from critperiod.store.sweeps import read_index

SWEEP = "designs"
# For each axis of the sweep, in its order: its key in the address, its question, and its labels.
CHOICES = {
    "experience": (
        "The experience",
        {"order": "Captions in order", "color": "Pictures in color"},
    ),
    "blocks": ("Steps in each block", {"short": "50", "medium": "150", "long": "300"}),
    "practice": (
        "Does later practice demand color?",
        {"demanding": "Yes", "lenient": "No, shape is enough"},
    ),
    "schedule": (
        "Learning rate (how far a step nudges a twin)",
        {"constant": "Steady", "cosine": "Decays to zero"},
    ),
}
PRACTICE_NAMES = {"demanding": "color is needed", "lenient": "shape is enough"}
_SCHEDULE_NAMES = {"constant": "is steady", "cosine": "decays to zero"}
# The design that is nearest to the lesson's first experiment.
FIRST_DESIGN = {
    "experience": "order",
    "blocks": "long",
    "practice": "demanding",
    "schedule": "constant",
}


class Stop(NamedTuple):
    """What someone finds who stops the training at `step`, and measures both twins."""

    step: int
    early: float
    late: float
    gap: Estimate
    smallest: float  # the smallest gap that counts

    @property
    def leader(self) -> str:
        """The twin that leads clearly and by enough to count: "early", "late" or "neither"."""
        return leader_of(self.gap, self.smallest)

    @property
    def has_no_lead(self) -> bool:
        """Whether neither twin is clearly ahead, or one is but surely by too little to count."""
        return not self.gap.clear or self.gap.largest_magnitude < self.smallest

    @property
    def conclusion(self) -> str:
        """The headline that she would write, and its two numbers, as HTML."""
        if self.leader != "neither":
            headline = f"{self.leader.capitalize()} is better."
        elif self.gap.clear:
            headline = f"{leader_of(self.gap).capitalize()} is only slightly ahead."
        elif self.gap.largest_magnitude >= self.smallest:
            headline = "Neither is clearly ahead."
        else:
            headline = "The twins are level."
        early, late = map(_whole_percent, (self.early, self.late))
        return f"<b>{headline}</b> Early passes {early}, Late {late}."


def _whole_percent(share: float) -> str:
    """Writes a share without decimals. As in `percent`, "0%" and "100%" are never rounded to."""
    written = percent(share)
    if "." not in written:
        return written
    return "over 99%" if share > 0.5 else "under 1%"


@dataclass(frozen=True)
class Design:
    """One cell of the sweep. `values` has its choice for each key of `CHOICES`."""

    number: int
    values: dict[str, str]
    cell: str  # the name of its folder

    @property
    def twins(self) -> Twins:
        return Twins(f"{SWEEP}/{self.cell}")

    @property
    def description(self) -> str:
        """Its four choices, in sentences."""
        chosen = {key: CHOICES[key][1][value].lower() for key, value in self.values.items()}
        return (
            f"The experience is {chosen['experience']}: Early has it in block 1, and Late in block "
            f"2. Each block takes {chosen['blocks']} steps. In later practice, "
            f"{PRACTICE_NAMES[self.values['practice']]}. "
            f"The learning rate {_SCHEDULE_NAMES[self.values['schedule']]}."
        )

    @cached_property
    def outcome(self) -> Outcome:
        return Outcome(self.twins.study)

    @property
    def kind(self) -> VerdictKind | None:
        return self.outcome.verdict.kind

    @cached_property
    def stops(self) -> list[Stop]:
        """Every step at which the twins were measured."""
        values, smallest = self.twins.values, self.twins.study.spec.smallest_gap
        stops = []
        for step in sorted(values["step"].unique().tolist()):
            early, late = (by_seed(values, arm, step).mean() for arm in PAIR)
            stops.append(Stop(step, early, late, estimate(gaps(values, PAIR, step)), smallest))
        return stops

    def changes_from(self, other: "Design") -> int:
        """Counts the choices in which two designs differ."""
        return sum(value != other.values[key] for key, value in self.values.items())


@cache
def designs() -> list[Design]:
    """Returns every design, numbered from 1. Links hold those numbers, so the order is fixed."""
    return [
        Design(
            number,
            dict(zip(CHOICES, map(str, cell.values.values()), strict=True)),
            cell.name,
        )
        for number, cell in enumerate(read_index(SHIPPED / SWEEP).spec.cells(), 1)
    ]
