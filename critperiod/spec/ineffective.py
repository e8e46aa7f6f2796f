"""Settings without effect. New studies refuse them; stored ones that have them still open."""

from itertools import groupby

import numpy as np

from critperiod.errors import CritperiodError
from critperiod.spec.arm import Span
from critperiod.spec.files import LABELS
from critperiod.spec.model import by_weight
from critperiod.spec.study import StudySpec
from critperiod.spec.world import Stream

NO_FOILS = "a model that talks trains on no foils"


def training_signature(spec: StudySpec, arm: str) -> list[object]:
    """Returns a value that is equal for arms whose updates give the same weights."""
    spans = (span for span in spec.scheduled(arm) if span.start >= spec.start)
    updates = (update for span in spans for update in _updates(spec, arm, span))
    return [(update, len(list(same))) for update, same in groupby(updates)]


def _updates(spec: StudySpec, arm: str, span: Span) -> list[object]:
    """Returns a comparable value for what a phase does as it starts, and for each update."""
    phase, model = span.phase, spec.model_of(arm)
    free = by_weight(model, dict.fromkeys(phase.frozen or (), 0), 1)
    decay = by_weight(model, phase.decay or {}, spec.training.decay)
    parts = hash(np.where(free, decay, -1).tobytes())
    rate = spec.training.rate if phase.rate is None else phase.rate
    moves_weights = rate and free.any() and span.start < (phase.cosine_until or spec.steps)

    def update(name: str) -> object:
        if not moves_weights:
            return None
        stream = spec.streams[name]
        batches = (
            spec.source_of(name),
            None if spec.task.talks else stream.foils,
            stream.conjunctions if spec.world.held_out else None,
            stream.clause_order,
            stream.bias,
            stream.relation_bias,
            stream.examples,
            stream.view,
            phase.reverse,
        )
        weighted = bool(phase.reweight and stream.strongest_bias)
        cosine = (phase.cosine_from, phase.cosine_until) if phase.cosine_until else None
        return batches, weighted, rate, cosine, parts

    at_start: list[object] = []
    if phase.reset_optimizer and span.start > spec.start:
        at_start.append("reset")
    if (phase.shrink not in (None, 1) or phase.perturb) and free.any():
        at_start.append((phase.shrink, phase.perturb, parts))
    by_stream = {name: update(name) for name in phase.streams}
    return at_start + [by_stream[name] for name in phase.turns]


def has_effect(before: StudySpec | None, after: StudySpec | None) -> bool:
    """Whether a change alters what is trained or measured. None, an invalid spec, always does."""

    def effect(spec: StudySpec) -> object:
        left_out = dict.fromkeys((*LABELS, "model", "streams", "arms"), True)
        rest = spec.model_dump(exclude={**left_out, "training": {"rate", "decay", "schedule"}})
        phases = [span.phase for arm in spec.arms.values() for span in arm.spans]
        reported = [(phase.name, phase.timed) for phase in phases]
        trained = [(spec.model_of(arm), training_signature(spec, arm)) for arm in spec.arms]
        return rest, reported, trained

    return before is None or after is None or effect(before) != effect(after)


def refuse_ineffective_settings(spec: StudySpec) -> None:
    """Raises an error at the first setting that changes nothing.

    A fork is spared, as it carries its parent's settings. Its treatment is checked instead.
    """
    if spec.parent:
        return
    for name, stream in spec.streams.items():
        if spec.task.talks and stream.foils != Stream().foils:
            raise CritperiodError(f"streams.{name}.foils: {NO_FOILS}; leave it out")
    for name, arm in spec.arms.items():
        for knob in arm.knobs:
            if all(knob in phase.knobs for phase in arm.phases):
                raise CritperiodError(f"arms.{name}.{knob}: every phase of the arm overrides it")
        weighted = arm.reweighted_streams
        if weighted and not any(spec.streams[stream].strongest_bias for stream in weighted):
            raise CritperiodError(f"arms.{name}.reweight: its streams have no bias to undo")
    refuse_unimpaired_dictionaries(spec)


def refuse_unimpaired_dictionaries(spec: StudySpec) -> None:
    """Raises an error if CATT would cluster images that a user's deficit ought to have changed."""
    catts = [spec.model_of(arm).catt for arm in spec.arms]
    if spec.parent or not any(catt and catt.start == "kmeans" for catt in catts):
        return
    for shared in spec.shared_streams:
        if spec.streams[shared].deficit:
            raise CritperiodError(
                f"streams.{shared}.deficit: CATT's dictionaries are rebuilt without your "
                'function, so they would see unimpaired images; give catt start = "random"'
            )
