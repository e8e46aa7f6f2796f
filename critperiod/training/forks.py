"""Forking a study: training on from one of its checkpoints."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypedDict, Unpack

from critperiod.errors import CritperiodError
from critperiod.spec.files import design_digest
from critperiod.spec.fork import fine_tune, prolong, treat
from critperiod.spec.overrides import with_fields
from critperiod.spec.study import Parent, StudySpec
from critperiod.spec.treatment import refuse_ineffective_treatment
from critperiod.spec.typed import Seeds, as_seeds, format_numbers
from critperiod.store.catalog import find_by_content, folder_named, open_study, user_folder
from critperiod.store.records import MANIFEST, checksum
from critperiod.store.study import Checkpoint, Study
from critperiod.store.writer import manifest_for
from critperiod.training.parents import check_origin, grew_from
from critperiod.training.plan import Compile
from critperiod.training.pools import OnStage, ignore
from critperiod.training.runner import OnProgress, run
from critperiod.world.render import Deficit


class Treatment(TypedDict, total=False):
    """The keywords of a treatment: the fields of `Knobs` and of `Stream`.

    They have no defaults, since one that is left out stays as in the parent and None is a value.
    """

    rate: float | None
    schedule: str | None
    decay: float | Mapping[str, float] | None
    frozen: str | Sequence[str] | None
    reweight: bool | None
    reset_optimizer: bool | None
    shrink: float | None
    perturb: float | None
    foils: str | Sequence[str]
    conjunctions: str
    clause_order: str
    grayscale: bool
    colors_permuted: bool
    bias: float
    relation_bias: float
    color_loss: float
    blur: float
    noise: float
    deficit: str | None
    examples: int | None
    continues: str | None


def fork(
    study: str | Path | Study,
    arm: str | None = None,
    step: int | None = None,
    *,
    steps: int = 100,
    stream: str | None = None,
    task: str | None = None,
    seeds: Seeds | None = None,
    out: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
    compile: Compile = "auto",
    on_note: Callable[[str], None] | None = None,
    deficits: Mapping[str, Deficit] | None = None,
    plan_for: int | None = None,
    on_stage: OnStage = ignore,
    **treatment: Unpack[Treatment],
) -> Study:
    """Trains on from a checkpoint: one arm beside an untreated twin, or all arms as they were.

    Calling it again resumes. With a `task`, the arm or all arms learn that task instead, and a
    treatment is for all of them.

    Args:
        study: The parent: a study, or the name or the folder of one.
        arm: The arm to treat. Without one all arms go on, and `rate` is the only treatment.
        step: The step to go on from, which needs stored weights. By default the last.
        steps: The number of updates from there.
        stream: One of the study's streams, which the treated arm takes in place of its own.
        task: Another task to fine-tune on: `"match"`, `"caption"` or `"answer"`.
        seeds: A number, several, or text such as `"0-5"`. By default all with weights at `step`.
        out: The fork's folder. By default among your studies, under a name made from its content.
        device: As for `run`.
        workers: As for `run`.
        scheduler: As for `run`.
        on_progress: As for `run`.
        compile: As for `run`.
        on_note: As for `run`.
        deficits: As for `run`.
        plan_for: As for `run`.
        on_stage: As for `run`.
        **treatment: What changes for the treated arm; see docs/training.md. The knobs are `rate`,
            `schedule`, `decay`, `frozen`, `reweight`, `reset_optimizer`, `shrink` and `perturb`.
            The fields of its streams are `foils`, `conjunctions`, `clause_order`, `grayscale`,
            `colors_permuted`, `bias`, `relation_bias`, `color_loss`, `blur`, `noise`, `deficit`,
            `examples` and `continues`. What is left out stays as in the parent.

    Returns:
        The fork, as a `Study`. The twins of one arm are named `treated` and `untreated`.

    Raises:
        CritperiodError: If the parent has no weights at `step`, the treatment is unknown or would
            change nothing, or `out` holds another study; and as `run` does.

    Example:
        >>> import critperiod as cp
        >>> cp.fork("deprivation", "late", 800, stream="therapy", seeds=0)  # doctest: +SKIP
    """
    parent = open_study(study)
    spec = fork_spec(parent, arm, step, steps, stream, seeds, treatment, task)
    folder = user_folder(spec.name) if out is None else Path(out)
    if manifest_for(folder, spec).stacks:
        check_origin(folder, parent)
    elif arm and not task and (stream or treatment):
        refuse_ineffective_treatment(spec, treatment)
    return run(
        spec,
        folder,
        device=device,
        workers=workers,
        scheduler=scheduler,
        on_progress=on_progress,
        compile=compile,
        on_note=on_note,
        deficits=deficits,
        plan_for=plan_for,
        on_stage=on_stage,
    )


def fork_spec(
    study: Study,
    arm: str | None,
    step: int | None,
    steps: int,
    stream: str | None,
    seeds: Seeds | None,
    changes: Mapping[str, object],
    task: str | None = None,
) -> StudySpec:
    """Returns the spec that `fork` trains for these arguments."""
    spec = study.spec
    have = study.loadable
    step = spec.steps if step is None else step
    compared = spec.contrasts[0] if spec.contrasts else spec.arms
    needed = [arm] if arm else list(compared)

    def has_weights(arms: list[str], seeds: tuple[int, ...]) -> bool:
        return all((arm, seed, step) in have for arm in arms for seed in seeds)

    found = tuple(seed for seed in study.seeds if has_weights(needed, (seed,)))
    chosen = (found or as_seeds(spec.seeds)) if seeds is None else as_seeds(seeds)
    for name in needed:
        spec.arm(name)  # refuses an unknown arm
        for seed in chosen:
            if (missing := Checkpoint(name, seed, step)) not in have:
                raise CritperiodError(
                    f"{'seeds' if found else 'step'}: {study.describe_missing(missing)}"
                )

    known = folder_named(study.name)
    source = study.name if known and known.samefile(study.folder) else str(study.folder.resolve())
    streams = () if task else tuple(study.manifest.fisher_streams)
    parent = Parent(study=source, step=step, arms={}, shared_streams=streams)
    arms = [arm] if arm else [name for name in spec.arms if has_weights([name], chosen)]
    if task:
        forked = fine_tune(spec, parent, arms, steps, task, stream, changes)
    elif arm:
        forked = treat(spec, parent, arm, steps, stream, changes)
    elif stream or changes.keys() - {"rate"}:
        raise CritperiodError("arm: a treatment is for one arm; name it")
    else:
        forked = prolong(spec, parent, arms, steps, changes.get("rate"))
    return with_fields(forked, {"name": _name(forked, study), "seeds": format_numbers(chosen)})


def _name(fork: StudySpec, parent: Study) -> str:
    """Returns the name of the user's fork with this design and these weights, or a free one."""

    def holds_it(folder: Path) -> bool:
        return bool(manifest_for(folder, fork).stacks) and grew_from(folder, parent)

    digest = design_digest(fork)
    while (user_folder(f"{fork.name}-{digest[:6]}") / MANIFEST).exists():
        digest = checksum(digest.encode())
    free = f"{fork.name}-{digest[:6]}"
    return find_by_content(free, holds_it) or free
