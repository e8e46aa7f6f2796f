"""A fork as overrides of its parent: the arms up to a step, and what follows from there.

Steps go on counting and streams go on where they were, so a fork is an ordinary study whose first
phases happen to be trained already.
"""

from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import cast

from critperiod.errors import CritperiodError
from critperiod.spec.arm import MAX_STEPS, Arm, Phase
from critperiod.spec.checks import require_known
from critperiod.spec.files import design_digest
from critperiod.spec.ineffective import NO_FOILS
from critperiod.spec.knobs import NOT_AGAIN, Knobs
from critperiod.spec.overrides import (
    Overrides,
    only_arms,
    wider_intervals,
    with_fields,
)
from critperiod.spec.roles import roles_of
from critperiod.spec.study import Parent, Roles, StudySpec
from critperiod.spec.task import Task
from critperiod.spec.treatment import (
    TREATED,
    UNTREATED,
    describe_treatment,
    set_knobs,
    with_treatment,
)

READING = "fork"


def treat(
    spec: StudySpec,
    parent: Parent,
    arm: str,
    steps: int,
    stream: str | None,
    changes: Mapping[str, object],
) -> StudySpec:
    """Returns a fork with twins of one arm.

    The treated twin takes `stream`, and `changes` to its knobs or its streams.
    """
    past, untreated = _split(spec, arm, parent.step, steps)
    treated, streams = with_treatment(spec, arm, parent.step, untreated, stream, changes)
    futures = {TREATED: treated, UNTREATED: untreated}
    arms = {
        name: Arm(model=spec.arm(arm).model, phases=(*past, first.changed(timed=True), *rest))
        for name, (first, *rest) in futures.items()
    }
    title = describe_treatment(stream, changes) or "no change"
    twin = "Its untreated twin goes on as its parent would."
    twins: Overrides = {
        "streams": streams,
        "contrasts": [(TREATED, UNTREATED)],
        "readings": {},
        "primary.metric": spec.share_metric,
        "roles": Roles(),
    }
    parent = parent.changed(arms=dict.fromkeys(arms, arm))
    return _fork(
        spec, parent, arms, twins, title, f"For {steps:,} updates, one arm gets {title}. {twin}"
    )


def fine_tune(
    spec: StudySpec,
    parent: Parent,
    arms: Sequence[str],
    steps: int,
    task: str,
    stream: str | None,
    changes: Mapping[str, object],
) -> StudySpec:
    """Returns a fork whose arms keep their backbones and learn `task`, all with one treatment."""
    require_known("task", [task], [*Task])
    if task == spec.task:
        raise CritperiodError(f"task: {spec.name} has the task {task} already; leave it out")
    new_task = Task(task)
    if "foils" in changes and new_task.talks:
        raise CritperiodError(f"foils: {NO_FOILS}")
    tuned = {}
    streams = dict(spec.streams)
    for name in arms:
        past, future = _split(spec, name, parent.step, steps)
        # What was frozen or scheduled for the old task would keep the new head from learning.
        afresh = [Phase(name=p.name, streams=p.streams, steps=p.steps) for p in future]
        future, its_streams = with_treatment(
            spec, name, parent.step, afresh, stream, changes, new_task
        )
        streams |= its_streams
        tuned[name] = Arm(model=spec.arm(name).model, phases=(*past, *future))
    overrides: Overrides = {
        "task": new_task,
        "streams": streams,
        "readings": {},
        "primary.metric": "exact" if new_task.talks else "text",
        "roles": Roles(),
    }
    parent = parent.changed(arms={arm: arm for arm in arms}, task=spec.task)
    how = f", with {given}" if (given := describe_treatment(stream, changes)) else ""
    description = f"For {steps:,} updates, these arms learn to {new_task} with a new head{how}"
    title = f"Learning to {new_task}{how}"
    return _fork(
        spec,
        parent,
        tuned,
        only_arms(spec, arms) | overrides,
        title,
        f"{description}: {', '.join(arms)}.",
    )


def fork_title(parent: Parent | None, treatment: str) -> str:
    """Returns a title such as "Demand color: late from step 800"."""
    place = ""
    if parent:
        arms = ", ".join(dict.fromkeys(parent.arms.values()))
        arms = shorten(arms, 50, placeholder=" …", break_on_hyphens=False)
        place = f": {arms} from step {parent.step}"
    return treatment[:1].upper() + treatment[1 : 120 - len(place)] + place


def prolong(
    spec: StudySpec, parent: Parent, arms: Sequence[str], steps: int, rate: object = None
) -> StudySpec:
    """Returns a fork whose arms go on as they were, or at `rate`.

    If that is more of the same training, the verdict's extension ends with the fork.
    """
    step = parent.step
    knobs = Knobs.parse({"rate": rate}).knobs
    longer = {}
    same = not knobs  # a rate that has jumped, or that is 0, is not more of the same
    for name in arms:
        past, future = _split(spec, name, step, steps)
        same &= step + steps <= (future[-1].cosine_until or MAX_STEPS)
        future = [set_knobs(phase, knobs) for phase in future]
        longer[name] = Arm(model=spec.arm(name).model, phases=(*past, *future))
    readings = {name: at for name, at in spec.readings.items() if at < step + steps}
    narrowed = only_arms(spec, arms)
    roles = roles_of(with_fields(spec, narrowed))
    # An extension shorter than the parent's would make a lasting gap easier to claim.
    parents_end = spec.readings[roles.extension] if roles.extension else 0
    outlasts = roles.tail in readings and step + steps >= parents_end
    roles = roles.changed(
        blocks=roles.blocks if roles.blocks in readings else None,
        tail=roles.tail if roles.tail in readings else None,
        extension=READING if outlasts and same else None,
        treatment=roles.treatment if step + steps >= spec.steps else None,
    )
    pace = f" at a rate of {knobs['rate']}" if knobs else ""
    return _fork(
        spec,
        parent.changed(arms={arm: arm for arm in arms}),
        longer,
        narrowed | {"readings": readings, "roles": roles},
        f"{steps:,} more updates{pace}",
        f"These arms go on for {steps:,} updates{pace}: {', '.join(arms)}.",
    )


def _fork(
    spec: StudySpec,
    parent: Parent,
    arms: dict[str, Arm],
    overrides: Overrides,
    title: str,
    description: str,
) -> StudySpec:
    """Returns the fork's spec: its `overrides` of the parent's, and those that every fork has."""
    spans = [arm.spans[-1] for arm in arms.values()]
    if end := max(span.phase.cosine_until or 0 for span in spans):
        description += f" The parent's cosine rate goes on, and is 0 from step {end}."
    if not parent.shared_streams and any(spec.model_of(arm).catt for arm in parent.arms.values()):
        parent = parent.changed(dictionary_streams=tuple(spec.shared_streams))
    if not parent.task:
        parent = parent.changed(task_start=spec.task_start)
    readings = cast(dict[str, int], overrides["readings"]) | {READING: spans[-1].end}
    fork: Overrides = {
        "name": f"{spec.name[:36]}-fork",
        "title": fork_title(parent, title),
        "description": description[:1000],
        "related": {},
        "arms": arms,
        "parent": parent.changed(design=design_digest(spec)),
        "readings": readings,
        "primary.reading": READING,
        "training.schedule": "constant",
        "matched": [],  # a fork's hashes cover only its own batches
        "onset_of": None,
        "causal_tests": [],
        "probes": None,
    }
    return with_fields(spec, overrides | fork | wider_intervals(spec, spans[-1].end)).checked()


def _split(spec: StudySpec, name: str, step: int, steps: int) -> tuple[list[Phase], list[Phase]]:
    """Returns the phases up to `step`, and those of the next `steps`.

    The arm's last phase is made as long as that takes.
    """
    arm = spec.arm(name)
    if not 0 <= step <= arm.steps:
        raise CritperiodError(f"step: {step} is outside 0 to {arm.steps}")
    if steps not in range(1, MAX_STEPS - step + 1):
        raise CritperiodError(f"steps: {steps!r} is outside 1 to {MAX_STEPS - step:,}")
    for field, cut in {"step": step, "steps": step + steps}.items():
        for phase, start, end in arm.spans:
            if phase.reverse and start < cut < end:
                raise CritperiodError(
                    f"{field}: the phase {phase.name} runs in reverse from step {start} to {end}, "
                    "so a fork cannot start or end inside it"
                )
    *spans, last = spec.scheduled(name)
    spans.append(last._replace(end=max(last.end, step + steps)))

    def between(first: int, end: int) -> list[Phase]:
        phases = []
        for phase, start, stop in spans:
            skipped = max(0, first - start)
            length = min(stop, end) - max(start, first)
            if length > 0:
                turn = skipped % len(phase.streams)
                streams = (*phase.streams[turn:], *phase.streams[:turn])
                piece = phase.changed(streams=streams, steps=length, timed=False)
                phases.append(piece.changed(**NOT_AGAIN) if skipped else piece)
        return phases

    return between(0, step), between(step, step + steps)
