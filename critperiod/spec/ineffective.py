"""Settings that cannot act. New studies refuse them; stored ones that have them still open."""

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
    """What an arm's own updates do. It is equal wherever they give the same weights."""
    spans = (span for span in spec.scheduled(arm) if span.start >= spec.start)
    updates = (update for span in spans for update in _updates(spec, arm, span))
    return [(update, len(list(same))) for update, same in groupby(updates)]


def _updates(spec: StudySpec, arm: str, span: Span) -> list[object]:
    phase, model = span.phase, spec.model_of(arm)
    free = by_weight(model, dict.fromkeys(phase.frozen or (), 0), 1)
    decay = by_weight(model, phase.decay or {}, spec.training.decay)
    parts = hash(np.where(free, decay, -1).tobytes())
    rate = spec.training.rate if phase.rate is None else phase.rate
    moves = rate and free.any() and span.start < (phase.cosine_until or spec.steps)

    def update(name: str) -> object:
        stream = spec.streams[name]
        drawn = (
            spec.source_of(name),
            not spec.task.talks and stream.foils,
            bool(spec.world.held_out) and stream.conjunctions,
            *(stream.clause_order, stream.bias, stream.relation_bias),
            *(stream.examples, stream.view, phase.reverse),
        )
        weighted = bool(phase.reweight and stream.strongest_bias)
        cosine = phase.cosine_until and (phase.cosine_from, phase.cosine_until)
        return (drawn, weighted, rate, cosine, parts) if moves else None

    by_stream = {name: update(name) for name in phase.streams}
    shaken = (phase.shrink not in (None, 1) or phase.perturb) and free.any()
    once: list[object] = ["reset"] * bool(phase.reset_optimizer and span.start > spec.start)
    once += [(phase.shrink, phase.perturb, parts)] * bool(shaken)
    return once + [by_stream[name] for name in phase.turns]


def has_effect(before: StudySpec | None, after: StudySpec | None) -> bool:
    """Whether a change alters what is trained or measured. One to or from a misfit counts."""

    def effect(spec: StudySpec) -> object:
        whole = dict.fromkeys((*LABELS, "model", "streams", "arms"), True)
        rest = spec.model_dump(exclude={**whole, "training": {"rate", "decay", "schedule"}})
        told = [(span.phase.name, span.phase.timed) for a in spec.arms.values() for span in a.spans]
        return (
            rest,
            told,
            [(spec.model_of(arm), training_signature(spec, arm)) for arm in spec.arms],
        )

    return not (before and after) or effect(before) != effect(after)


def refuse_ineffective_settings(spec: StudySpec) -> None:
    """A fork is spared, as it carries its parent's settings. Its treatment is checked instead."""
    if spec.parent:
        return
    for name, stream in spec.streams.items():
        if spec.task.talks and stream.foils != Stream().foils:
            raise CritperiodError(f"streams.{name}.foils: {NO_FOILS}; leave it out")
    for name, arm in spec.arms.items():
        for knob in arm.knobs:
            if all(knob in phase.knobs for phase in arm.phases):
                raise CritperiodError(f"arms.{name}.{knob}: every phase of the arm overrides it")
        weighted = [s for span in arm.spans if span.phase.reweight for s in span.phase.streams]
        if weighted and not any(spec.streams[stream].strongest_bias for stream in weighted):
            raise CritperiodError(f"arms.{name}.reweight: its streams have no bias to undo")
    refuse_unimpaired_dictionaries(spec)


def refuse_unimpaired_dictionaries(spec: StudySpec) -> None:
    for name in () if spec.parent else spec.arms:
        catt = spec.model_of(name).catt
        for shared in spec.shared_streams if catt and catt.start == "kmeans" else ():
            if spec.streams[shared].deficit:
                raise CritperiodError(
                    f"streams.{shared}.deficit: CATT's dictionaries are rebuilt without your "
                    'function, so they would see unimpaired images; give catt start = "random"'
                )
