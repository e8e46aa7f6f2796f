"""An arm: one order of training, as phases that take batches from streams."""

from collections import Counter
from itertools import accumulate
from typing import Any, NamedTuple

from pydantic import Field, field_validator

from critperiod.spec.base import Name
from critperiod.spec.knobs import Knobs
from critperiod.spec.model import CattSpec

MAX_STEPS = 20_000


class Phase(Knobs):
    """Takes the next batches of its streams in turn."""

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
        """Equal for phases that train alike."""
        return set(self.streams), self.knobs

    @property
    def turns(self) -> list[str]:
        """The stream that each update draws from."""
        return [self.streams[step % len(self.streams)] for step in range(self.steps)]


class Span(NamedTuple):
    """A phase in place: it makes updates `start + 1` to `end`."""

    phase: Phase
    start: int
    end: int


class Arm(Knobs):
    phases: tuple[Phase, ...] = Field(min_length=1, max_length=20)
    model: dict[str, Any] = {}  # overrides fields of the study's model

    @field_validator("model")
    @classmethod
    def _spell_out_catts_start(cls, model: dict[str, Any]) -> dict[str, Any]:
        """Fills in CATT's start, so that a stored override does not depend on the defaults."""
        if not isinstance(catt := model.get("catt"), dict):
            return model
        start = CattSpec().model_dump(include={"fitted_on", "merge"})
        return model | {"catt": start | catt}

    @property
    def spans(self) -> list[Span]:
        """Each phase in place, with the arm's knobs filled in."""
        phases = [phase.changed(**self.knobs | phase.knobs) for phase in self.phases]
        ends = accumulate(phase.steps for phase in phases)
        return [Span(p, end - p.steps, end) for p, end in zip(phases, ends, strict=True)]

    @property
    def changes(self) -> list[int]:
        """The starts of the first phase, and of each that trains unlike the one before it."""
        manners = [span.phase.signature for span in self.spans]
        unlike = zip(self.spans, manners, [None, *manners], strict=False)
        return [span.start for span, manner, before in unlike if manner != before]

    @property
    def steps(self) -> int:
        return sum(phase.steps for phase in self.phases)

    @property
    def batch_counts(self) -> Counter[str]:
        return Counter(stream for phase in self.phases for stream in phase.turns)

    def phase_at(self, step: int) -> str:
        """The phase that made update number `step`; step 0 counts as the first phase."""
        return next(span.phase.name for span in self.spans if step <= span.end)

    def onset(self, stream: str) -> int | None:
        """Updates finished before the first phase that draws from `stream`, if any does."""
        return next((span.start for span in self.spans if stream in span.phase.streams), None)
