"""Checks across the fields of a study. Each refusal starts with the field to change."""

import math
from collections.abc import Collection, Iterable

from critperiod.errors import CritperiodError, about
from critperiod.spec.arm import MAX_STEPS
from critperiod.spec.knobs import Knobs
from critperiod.spec.model import EVERY_PART, ModelSpec, is_in, layout, sections
from critperiod.spec.study import Parent, Roles, StudySpec
from critperiod.spec.typed import parse_numbers
from critperiod.spec.vocabulary import SHAPES, Family, Split, color_and_shape, foil_of

MAX_MEASUREMENTS = 400  # of each kind, in one run


def check_study(spec: StudySpec) -> None:
    """Raises an error at the first fields of the spec that do not fit together."""
    parse_numbers(spec.seeds)
    _check_arms(spec)
    _check_task(spec)
    _check_comparisons(spec)
    _check_measurements(spec)
    _check_world(spec)
    if spec.roles:
        _check_roles(spec, spec.roles)
    if spec.parent:
        _check_parent(spec, spec.parent)


def require_known(field: str, names: Iterable[str], known: Collection[str]) -> None:
    """Raises an error about `field` if one of `names` is not among the `known` ones."""
    for name in names:
        if name not in known:
            raise CritperiodError(f"{field}: {name!r} is not one of {', '.join(known)}")


def _check_arms(spec: StudySpec) -> None:
    if spec.onset_of:  # an arm without it is the baseline
        require_known("onset_of", [spec.onset_of], spec.streams)
    sources = [name for name, stream in spec.streams.items() if not stream.continues]
    for name in spec.streams:
        require_known(f"streams.{name}.continues", [spec.source_of(name)], sources)
    for name, arm in spec.arms.items():
        for index, phase in enumerate(arm.phases):
            require_known(f"arms.{name}.phases.{index}.streams", phase.streams, spec.streams)
        if arm.steps > MAX_STEPS:
            raise CritperiodError(
                f"arms.{name}.phases: {arm.steps:,} updates, but the limit is {MAX_STEPS:,}"
            )
        if arm.steps != spec.steps:
            raise CritperiodError(
                f"arms.{name}.phases: {arm.steps} updates, but the first arm has {spec.steps}; "
                "all arms must be equally long"
            )
        with about(f"arms.{name}.model"):
            spec.model_of(name)
        check_knobs(f"arms.{name}.", arm, spec.model_of(name))
        for index, (phase, span) in enumerate(zip(arm.phases, arm.spans, strict=True)):
            if span.end > spec.task_start:  # another task's model had another head
                check_knobs(f"arms.{name}.phases.{index}.", phase, spec.model_of(name))
            if phase.schedule and phase.cosine_until:
                raise CritperiodError(
                    f"arms.{name}.phases.{index}.schedule: cosine_until overrides it; give only one"
                )
            if phase.cosine_from >= (phase.cosine_until or 1):
                raise CritperiodError(
                    f"arms.{name}.phases.{index}.cosine_from: it must come before cosine_until"
                )


def _check_task(spec: StudySpec) -> None:
    arm_has_task = any("task" in arm.model for arm in spec.arms.values())
    if arm_has_task or spec.model.task != ModelSpec().task:
        raise CritperiodError(
            "model.task: all arms share a task, so give it at the top of the spec"
        )
    if spec.model.objects != 2 or any("objects" in arm.model for arm in spec.arms.values()):
        raise CritperiodError("model.objects: all arms share a world, so give world.objects")
    if spec.world.objects > 2 and spec.task.reads_own_words:
        raise CritperiodError(
            "world.objects: a caption names two objects, so among more a captioner has no single "
            "right one to say"
        )
    if spec.primary.metric not in spec.outcomes:
        raise CritperiodError("primary.metric: only the tasks caption and answer measure exact")
    if spec.training.batch < (least := spec.task.least_batch(spec.world.objects)):
        raise CritperiodError(
            f"training.batch: the task {spec.task} needs {least} or more, as "
            "each place in a batch asks one kind of question"
        )
    for name, arm in spec.arms.items():
        for stream in arm.reweighted_streams:
            if spec.streams[stream].strongest_bias == 1:
                raise CritperiodError(
                    f"arms.{name}.reweight: at a bias of 1, {stream!r} has no rare example to "
                    "give more weight to"
                )


def check_knobs(path: str, knobs: Knobs, model: ModelSpec) -> None:
    """Raises an error if `decay` or `frozen` names no part of the model. `path` starts it."""
    for field, parts in {"decay": knobs.decay, "frozen": knobs.frozen}.items():
        for part in parts or ():
            if not any(is_in(name, part) for name in layout(model)):
                raise CritperiodError(
                    f"{path}{field}: the model has no part {part!r}; name {EVERY_PART}, "
                    f"{', '.join(sections(model))}, or a piece such as embedding.patch or "
                    "layer0.cross"
                )


def _check_parent(spec: StudySpec, parent: Parent) -> None:
    require_known("parent.arms", parent.arms, spec.arms)
    if parent.task == spec.task:
        raise CritperiodError("parent.task: it is the fork's own, so leave it out")
    if parent.task and not parent.step:
        raise CritperiodError("parent.step: at step 0 nothing has been learned for another task")
    if parent.task_start > parent.step:
        raise CritperiodError("parent.task_start: it lies after parent.step")
    for name, step in spec.readings.items():
        if step < spec.task_start:
            raise CritperiodError(f"readings.{name}: it lies before the task changes")
    require_known("parent.shared_streams", parent.shared_streams, spec.streams)
    require_known("parent.dictionary_streams", parent.dictionary_streams, spec.streams)
    for name, arm in spec.arms.items():
        before = (span.phase for span in arm.spans if span.start < parent.step)
        if name not in parent.arms and not all(phase.changes_no_weight for phase in before):
            raise CritperiodError(
                f"parent.arms: does not say which arm {name!r} continues; if it is to begin "
                "untrained, give its earlier phases a rate of 0"
            )
        if parent.step not in [span.start for span in arm.spans]:
            raise CritperiodError(f"parent.step: no phase of {name} starts at step {parent.step}")
    for index, test in enumerate(spec.causal_tests):
        if spec.readings[test.reading] < parent.step:
            raise CritperiodError(f"causal_tests.{index}.reading: it lies before parent.step")


def _check_comparisons(spec: StudySpec) -> None:
    for pair in spec.contrasts:
        require_known("contrasts", pair, spec.arms)
        if pair[0] == pair[1]:
            raise CritperiodError(f"contrasts: {pair[0]!r} is compared with itself")
    for group in spec.matched:
        require_known("matched", group, spec.arms)
        for other in group[1:]:
            ours, theirs = spec.arms[group[0]].batch_counts, spec.arms[other].batch_counts
            for stream in ours | theirs:
                if spec.streams[stream].continues:
                    raise CritperiodError(f"matched: {stream!r} continues another stream")
                if ours[stream] != theirs[stream]:
                    raise CritperiodError(
                        f"matched: {group[0]} takes {ours[stream]} batches of {stream!r} and "
                        f"{other} takes {theirs[stream]}, so they do not share a multiset"
                    )
    for index, test in enumerate(spec.causal_tests):
        field = f"causal_tests.{index}"
        require_known(f"{field}.reading", [test.reading], spec.readings)
        require_known(field, [test.donor, test.recipient], spec.arms)
        if test.donor == test.recipient:
            raise CritperiodError(f"{field}: the donor and the recipient are the same arm")
        if spec.model_of(test.donor) != spec.model_of(test.recipient):
            raise CritperiodError(f"{field}: the donor and the recipient need the same model")


def _check_measurements(spec: StudySpec) -> None:
    for name, step in spec.readings.items():
        if not 1 <= step <= spec.steps:
            raise CritperiodError(f"readings.{name}: step {step} is outside 1 to {spec.steps}")
    evaluation = spec.evaluation
    measured: dict[str, Collection[str]] = {
        "reading": spec.readings,
        "split": evaluation.splits,
        "foil": evaluation.foils,
    }
    for field, known in measured.items():
        # The outcome is the user's to declare, so an unfit default is not replaced for them.
        origin = "" if field in spec.primary.model_fields_set else " (left at its default; set it)"
        require_known(f"primary.{field}{origin}", [getattr(spec.primary, field)], known)
    if evaluation.curve_groups > evaluation.groups:
        raise CritperiodError("evaluation.curve_groups: more than evaluation.groups")
    for field, every in {
        "evaluation.every": evaluation.every,
        "evaluation.fisher_every": evaluation.fisher_every,
        "training.keep_every": spec.training.keep_every,
    }.items():
        if every and spec.steps // every > MAX_MEASUREMENTS:
            raise CritperiodError(
                f"{field}: {spec.steps // every} times a run, but the limit is {MAX_MEASUREMENTS}; "
                f"set it to {math.ceil(spec.steps / MAX_MEASUREMENTS)} or more"
            )
    if len(spec.steps_after_changes) > MAX_MEASUREMENTS:
        raise CritperiodError(
            f"training.keep_after_change: {len(spec.steps_after_changes)} times a run, but the "
            f"limit is {MAX_MEASUREMENTS}"
        )


def _check_roles(spec: StudySpec, roles: Roles) -> None:
    known: dict[str, Collection[str]] = dict.fromkeys(
        ("tested", "other", "treatment"), spec.streams
    )
    known |= dict.fromkeys(("therapy", "size_control"), spec.arms)
    for role, name in roles.model_dump(exclude_none=True).items():
        require_known(f"roles.{role}", [name], known.get(role, spec.readings))
    if roles.therapy and not any(roles.therapy in pair for pair in spec.contrasts):
        raise CritperiodError("roles.therapy: no contrast sets that arm against an untreated one")
    if roles.treatment:
        if not spec.contrasts:
            raise CritperiodError("roles.treatment: needs a contrast of two arms that both get it")
        for arm in spec.contrasts[0]:
            taken = spec.arms[arm].batch_counts
            require_known(f"roles.treatment (in arm {arm})", [roles.treatment], taken)


def _check_world(spec: StudySpec) -> None:
    usual = {color_and_shape(conjunction) for conjunction in spec.world.common}
    colors = {color for color, _ in usual}
    shapes = {shape for _, shape in usual}
    one_color_per_shape = len(usual) == len(colors) == len(shapes) == len(SHAPES)
    held_shapes = [color_and_shape(each)[1] for each in set(spec.world.held_out)]
    if spec.world.objects > 2 and len(set(held_shapes)) < len(held_shapes):
        raise CritperiodError(
            "world.held_out: with more than two objects, hold out at most one color of each shape, "
            "so that a color is left for every object"
        )
    for name, stream in spec.streams.items():
        if stream.bias and not one_color_per_shape:
            raise CritperiodError(
                f"world.common: streams.{name}.bias needs one usual color per shape, all different"
            )
        if stream.relation_bias and not spec.world.arrangements:
            raise CritperiodError(
                f"world.arrangements: streams.{name}.relation_bias needs a usual one for each "
                'pair of shapes, such as "circle left of square"'
            )
        if stream.relation_bias and stream.clause_order == "random":
            raise CritperiodError(
                f"streams.{name}.relation_bias: with random clause order no caption tells the "
                "arrangement"
            )
        for foil in stream.foils:
            if stream.clause_order == "random" and foil in ("role", "relation"):
                raise CritperiodError(
                    f"streams.{name}.foils: with random clause order a {foil} foil is also true"
                )
            pairs = spec.world.cases(foil, stream.conjunctions)
            if not any(stream.bias < 1 or usual.issuperset(scene) for scene, _ in pairs):
                raise CritperiodError(
                    f"world.held_out: leaves streams.{name} no scene whose {foil} foil "
                    "also avoids the held-out conjunctions"
                )
    families: list[Family] = ["color", "shape", spec.primary.foil] if spec.probes else []
    fitted: list[tuple[Split, Family]] = [("seen", family) for family in families]
    for split, family in [*spec.evaluation.sets, *fitted]:
        if not spec.world.cases(foil_of(family), split):
            field = "world.common" if split in ("common", "rare") else "world.held_out"
            raise CritperiodError(
                f"{field}: leaves no {split} groups with {family} foils; change it or evaluation"
            )
