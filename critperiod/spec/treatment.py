"""A treatment: what a fork changes in an arm's phases and streams, and whether that can act."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from critperiod.errors import CritperiodError
from critperiod.spec.arm import Phase
from critperiod.spec.checks import check_knobs, require_known
from critperiod.spec.ineffective import NO_FOILS, training_signature
from critperiod.spec.knobs import ACT_ONCE, NOT_AGAIN, Knobs
from critperiod.spec.overrides import replaces_gray
from critperiod.spec.study import StudySpec
from critperiod.spec.task import Task
from critperiod.spec.world import Stream

TREATED, UNTREATED = "treated", "untreated"


def with_treatment(
    spec: StudySpec,
    arm: str,
    step: int,
    phases: Sequence[Phase],
    stream: str | None,
    changes: Mapping[str, object],
    task: Task | None = None,
) -> tuple[list[Phase], dict[str, Stream]]:
    """Returns the phases with a treatment, and the study's streams with those that it adds."""
    require_known("stream", [] if stream is None else [stream], [*spec.streams])
    if unknown := changes.keys() - Knobs.model_fields.keys() - Stream.model_fields.keys():
        known = ", ".join([*Knobs.model_fields, *Stream.model_fields])
        raise CritperiodError(f"{min(unknown)}: a treatment has no such field, only {known}")
    knobs = Knobs.parse({k: v for k, v in changes.items() if k in Knobs.model_fields})
    check_knobs("", knobs, spec.model_of(arm).changed(task=task or spec.task))
    treated = [phase.changed(streams=(stream,)) if stream else phase for phase in phases]

    streams = dict(spec.streams)
    renamed = {}
    data = {k: v for k, v in changes.items() if k in Stream.model_fields}
    if any(replaces_gray(field, value) for field, value in data.items()):
        data = {"grayscale": False} | data
    for old in dict.fromkeys(name for phase in treated for name in phase.streams):
        # It continues the old stream, so that the twins differ in the treatment and not in luck.
        usual = streams[old].changed(continues=spec.source_of(old))
        if (changed := Stream.parse(usual.model_dump() | data)) != usual:
            renamed[old] = f"{old[:36]}-from-{step}"
            streams[renamed[old]] = changed
    treated = [p.changed(streams=tuple(renamed.get(s, s) for s in p.streams)) for p in treated]
    return _with_knobs(treated, knobs), streams


def describe_treatment(stream: str | None, changes: Mapping[str, object]) -> str:
    """Words a treatment, such as "the stream therapy; rate 0.003"."""
    given = [f"the stream {stream}"] if stream else []
    given += [f"{key.replace('_', ' ')} {_in_words(value)}" for key, value in changes.items()]
    return "; ".join(given)


def treats_alike(fork: StudySpec) -> bool:
    """Whether a treatment leaves the twins the same weights."""
    return training_signature(fork, TREATED) == training_signature(fork, UNTREATED)


def refuse_ineffective_treatment(fork: StudySpec, changes: Mapping[str, object]) -> None:
    """Raises an error if the treatment, or a part of it, changes nothing."""
    phases = [span.phase for span in fork.trained_spans(TREATED)]
    biased = any(fork.streams[name].strongest_bias for phase in phases for name in phase.streams)
    if "foils" in changes and fork.task.talks:
        raise CritperiodError(f"foils: {NO_FOILS}")
    if changes.get("reweight") and not biased:
        raise CritperiodError("reweight: the treated arm's streams have no bias to undo")
    if treats_alike(fork):
        spent = fork.start >= (phases[0].cosine_until or fork.steps)
        why = "the parent's rate has fallen to 0; give a rate" if spent else "both get it anyway"
        raise CritperiodError(f"this treatment would leave the twins identical: {why}")


def set_knobs(phase: Phase, knobs: Mapping[str, object]) -> Phase:
    """Returns the phase with these knobs. A new rate or schedule ends the parent's cosine."""
    ended = {"cosine_from": 0, "cosine_until": None} if knobs.keys() & {"rate", "schedule"} else {}
    return phase.changed(**knobs, **ended)


def _with_knobs(phases: Sequence[Phase], knobs: Knobs) -> list[Phase]:
    """Sets the knobs on all phases, names them "treatment", and joins equal neighbors."""
    treated = []
    # A fork's first cosine is a new one anyway, and its later phases must share that cosine.
    if knobs.schedule == "restart":
        knobs = knobs.changed(schedule="cosine")
    for index, phase in enumerate(phases):
        ours = (knobs.changed(**NOT_AGAIN) if index else knobs).knobs
        decay = {"decay": phase.decay | knobs.decay} if phase.decay and knobs.decay else {}
        treated.append(set_knobs(phase, ours | decay).changed(name="treatment"))
    joined = []
    for _, group in groupby(treated, lambda phase: phase.changed(steps=0)):
        first, *rest = group
        if first.knobs.keys() & ACT_ONCE:
            joined += [first, *rest]
        else:
            joined.append(first.changed(steps=sum(phase.steps for phase in (first, *rest))))
    return joined


def _in_words(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{amount} on {part}" for part, amount in value.items())
    return (", ".join(map(str, value)) or "none") if isinstance(value, list | tuple) else str(value)
