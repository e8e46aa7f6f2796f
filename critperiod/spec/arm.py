"""An arm: one order of training, as phases that take batches from streams."""

from collections import Counter
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from pydantic import Field, field_validator

from critperiod.spec.base import Name
from critperiod.spec.knobs import Knobs
from critperiod.spec.model import CATT_START

MAX_STEPS = 20_000


class Phase(Knobs):
    """A stretch of training that takes the next batches of its streams in turn."""

    name: str = Field(min_length=1, max_length=40)
    streams: tuple[Name, ...] = Field(min_length=1, max_length=8)
    steps: int = Field(ge=1, le=MAX_STEPS)
    reverse: bool = False
    timed: bool = False  # reports count the updates to recovery from its start
    # The steps between which its rate falls to 0. Forks write them; others follow from `schedule`.
    cosine_from: int = Field(0, ge=0)
    cosine_until: int | None = Field(None, ge=1)

    @property
    def signature(self) -> object:
        """A value that is equal for phases with the same streams and knobs."""
        return set(self.streams), self.knobs

    @property
    def turns(self) -> list[str]:
        """The stream that each update draws from."""
        return [self.streams[step % len(self.streams)] for step in range(self.steps)]


class Span(NamedTuple):
    """A phase at its place in an arm: it makes updates `start + 1` to `end`."""

    phase: Phase
    start: int
    end: int


class Arm(Knobs):
    """One order of training: its phases, and the knobs and model that they share."""

    phases: tuple[Phase, ...] = Field(min_length=1, max_length=20)
    model: dict[str, Any] = {}  # overrides fields of the study's model

    @field_validator("model")
    @classmethod
    def _spell_out_catts_start(cls, model: dict[str, Any]) -> dict[str, Any]:
        """Fills in CATT's start, so that a stored override does not depend on the defaults."""
        if not isinstance(catt := model.get("catt"), dict):
            return model
        return model | {"catt": CATT_START | catt}

    @property
    def spans(self) -> list[Span]:
        """Each phase in place, with the arm's knobs filled in."""
        phases = [phase.changed(**self.knobs | phase.knobs) for phase in self.phases]
        ends = accumulate(phase.steps for phase in phases)
        return [Span(p, end - p.steps, end) for p, end in zip(phases, ends, strict=True)]

    @property
    def changes(self) -> list[int]:
        """The starts of the first phase, and of each that trains unlike the one before it."""
        later = [
            span.start
            for before, span in pairwise(self.spans)
            if span.phase.signature != before.phase.signature
        ]
        return [0, *later]

    @property
    def steps(self) -> int:
        return sum(phase.steps for phase in self.phases)

    @property
    def batch_counts(self) -> Counter[str]:
        """How many batches it takes from each stream."""
        counts = Counter[str]()
        for phase in self.phases:
            for turn, stream in enumerate(phase.streams[: phase.steps]):
                counts[stream] += len(range(turn, phase.steps, len(phase.streams)))
        return counts

    @property
    def reweighted_streams(self) -> list[str]:
        """The streams of the phases that count rare examples for more."""
        phases = [span.phase for span in self.spans if span.phase.reweight]
        return [stream for phase in phases for stream in phase.streams]

    def phase_at(self, step: int) -> str:
        """Returns the name of the phase that made update `step`. Step 0 counts as the first's."""
        return next(span.phase.name for span in self.spans if step <= span.end)

    def onset(self, stream: str) -> int | None:
        """Returns the step at which the first phase that takes `stream` starts, if any does."""
        return next((span.start for span in self.spans if stream in span.phase.streams), None)
