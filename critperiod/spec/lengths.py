"""Giving a phase another length, so that arms stay equally long and readings keep their meaning."""

from itertools import accumulate, pairwise

from critperiod.errors import CritperiodError
from critperiod.spec.study import MAX_STEPS, Arm, StudySpec


def phase_lengths(spec: StudySpec) -> dict[str, int]:
    """The updates under each phase name, in the first arm that has it. None are inherited."""
    lengths: dict[str, int] = {}
    for arm in spec.arms:
        phases = [span.phase for span in spec.own_spans(arm)]
        for phase in phases:
            lengths.setdefault(phase.name, sum(p.steps for p in phases if p.name == phase.name))
    return lengths


def with_phase_length(spec: StudySpec, name: str, steps: object) -> StudySpec:
    """Every arm grows or shrinks by the same number of updates. The result is unchecked.

    An arm changes its phases of that name, or else the phase that it is in at the time.
    """
    if type(steps) is not int or not 1 <= steps <= MAX_STEPS:
        raise CritperiodError(f"a length is a whole number from 1 to {MAX_STEPS:,}")
    change = steps - phase_lengths(spec)[name]
    end = next(s.end for arm in spec.arms for s in spec.own_spans(arm) if s.phase.name == name)
    arms = {}
    for label, arm in spec.arms.items():
        own = spec.own_spans(label)
        named = [i for i, span in enumerate(arm.spans) if span in own and span.phase.name == name]
        arms[label] = _resized(arm, named or [_index_at(arm, end)], change)
        if empty := [phase.name for phase in arms[label].phases if phase.steps < 1]:
            raise CritperiodError(f"the phase {empty[0]} of arm {label} would have no updates")
    readings = {reading: _moved(spec, arms, reading) for reading in spec.readings}
    return spec.changed(arms=arms, readings=readings)


def _index_at(arm: Arm, step: int) -> int:
    return next(index for index, span in enumerate(arm.spans) if step <= span.end)


def _resized(arm: Arm, indices: list[int], change: int) -> Arm:
    """A phase that comes in several parts keeps their proportions."""
    ends = [0, *accumulate(arm.phases[index].steps for index in indices)]
    scaled = [round(end * (ends[-1] + change) / ends[-1]) for end in ends]
    phases = list(arm.phases)
    for index, (start, end) in zip(indices, pairwise(scaled), strict=True):
        phases[index] = phases[index].changed(steps=end - start)
    return arm.changed(phases=tuple(phases))


def _moved(spec: StudySpec, resized: dict[str, Arm], reading: str) -> int:
    """A reading at the end of a phase stays there. One within a phase keeps its share of it."""
    step = spec.readings[reading]
    places = [
        (arm.spans[_index_at(arm, step)], resized[label].spans[_index_at(arm, step)])
        for label, arm in spec.arms.items()
    ]
    ends = {new.end for old, new in places if old.end == step}
    if len(ends) > 1:
        raise CritperiodError(
            f"readings.{reading} ends a phase in several arms, and those would no longer end "
            "together; remove that reading, or vary another phase"
        )
    old, new = places[0]
    within = round((step - old.start) * new.phase.steps / old.phase.steps)
    return ends.pop() if ends else new.start + max(1, within)
