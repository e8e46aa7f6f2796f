"""A fork's parent: finding it, whether the fork fits it, and what it has still to train."""

from collections.abc import Collection
from pathlib import Path, PurePath

from critperiod.errors import CritperiodError, about
from critperiod.spec.checks import require_known
from critperiod.spec.files import design_digest, load_spec, preset_names
from critperiod.spec.study import Parent, StudySpec
from critperiod.spec.world import Stream
from critperiod.store.catalog import folder_named, open_study, user_folder
from critperiod.store.encoding import carry_over, decode_weights
from critperiod.store.records import MANIFEST, RunId, read_file, read_manifest, weights_file
from critperiod.store.study import Checkpoint, Study
from critperiod.store.writer import manifest_for


def grew_from(fork: Path, parent: Study) -> bool:
    """Whether each run of a fork began with the weights that `parent` now has.

    A study trained again under its name can have the same spec and other weights.
    """
    if not (fork / MANIFEST).exists():
        return True
    manifest = read_manifest(fork)
    have = parent.loadable
    spec = manifest.spec
    for run in (run for stack in manifest.stacks for run in stack):
        # Step 0 has no file, as it follows from the spec.
        path = run.folder(fork) / weights_file(spec.start)
        origin = origin_of(spec, run)
        if origin and path.exists():
            if origin not in have:
                return False
            old, new = parent.spec.model_of(origin.arm), spec.model_of(run.arm)
            ours = decode_weights(new, read_file(path), path)
            if ours.tobytes() != carry_over(old, parent.weights(*origin), new, ours).tobytes():
                return False
    return True


def origin_of(spec: StudySpec, run: RunId) -> Checkpoint | None:
    """Returns the parent's checkpoint that a run goes on from, or None if it begins untrained."""
    arm = spec.parent.arms.get(run.arm) if spec.parent else None
    return Checkpoint(arm, run.seed, spec.start) if arm else None


def check_origin(fork: Path, parent: Study) -> None:
    """Raises an error unless the fork in this folder grew from the parent's weights."""
    if not grew_from(fork, parent):
        raise CritperiodError(
            f"parent.study: {parent.name} no longer has the weights that {fork} began with; fork "
            "it into another folder, so that results do not mix"
        )


def open_parent(parent: Parent) -> Study:
    with about("parent.study"):
        folder = user_folder(parent.study) if parent.train else folder_named(parent.study)
        return open_study(folder or parent.study)


def check_fit(spec: StudySpec, parent: Parent, parent_spec: StudySpec) -> None:
    """Refuses a parent from which the fork `spec` cannot have grown."""
    step = parent.step
    label = PurePath(parent.study).name
    if parent.design not in (None, design_digest(parent_spec)):
        raise CritperiodError(f"parent.design: {label} is no longer the study that was forked")
    if parent_spec.task != (parent.task or spec.task):
        raise CritperiodError(
            f"parent.task: {label} has the task {parent_spec.task}, and the fork "
            f"{spec.task}; name the parent's if they differ, and only then"
        )
    if not parent.task and parent.task_start != parent_spec.task_start:
        raise CritperiodError(
            f"parent.task_start: {label} took up its task at step {parent_spec.task_start}; "
            "say so here"
        )
    if spec.world != parent_spec.world:
        raise CritperiodError("world: a fork lives in its parent's, and this one differs")
    if not set(spec.evaluation.sets) <= set(parent_spec.evaluation.sets):
        raise CritperiodError("evaluation: a fork can score only sets that its parent scored")
    for name, inherited in parent.arms.items():
        with about(f"parent.arms.{name}"):
            model = parent_spec.model_of(inherited)
        if parent.train and step not in (0, *parent_spec.kept_steps(inherited)):
            raise CritperiodError(f"parent.step: {label} keeps no weights at step {step}")
        for field, value in spec.model_of(name):
            if field != "task" and value != getattr(model, field):
                raise CritperiodError(
                    f"model.{field}: {name} has {value}, but the parent's {inherited} arm has "
                    f"{getattr(model, field)}; a fork keeps its parent's shape"
                )
        if _streams_taken(spec, name)[:step] != _streams_taken(parent_spec, inherited)[:step]:
            raise CritperiodError(
                f"arms.{name}.phases: up to step {step} they must be those of the parent's "
                f"{inherited} arm, with the same streams"
            )


def _streams_taken(spec: StudySpec, arm: str) -> list[tuple[str, Stream]]:
    """Returns the name and the settings of the stream of each of the arm's updates."""
    return [(name, spec.streams[name]) for phase in spec.arms[arm].phases for name in phase.turns]


def spec_of_parent(parent: Parent) -> StudySpec:
    """Returns the parent's spec. If the parent is a preset, it need not be trained yet."""
    if not parent.train:
        return open_parent(parent).spec
    require_known("parent.study (with train = true)", [parent.study], preset_names())
    return load_spec(parent.study)


def parent_to_train(spec: StudySpec) -> StudySpec | None:
    """Returns the preset that trains before this fork, if any. Refuses one that does not fit."""
    if not (spec.parent and spec.parent.train):
        return None
    preset = spec_of_parent(spec.parent)
    check_fit(spec, spec.parent, preset)
    return preset


def updates_before(spec: StudySpec, seeds: Collection[int]) -> int:
    """Returns the updates that a parent has to make before the fork can begin these seeds."""
    if not (preset := parent_to_train(spec)):
        return 0
    finished = manifest_for(user_folder(preset.name), preset).finished
    runs = {RunId(arm, seed) for arm in preset.arms for seed in seeds}
    return preset.updates * len(runs.difference(finished))
