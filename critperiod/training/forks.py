"""Forking a study: training on from one of its checkpoints."""

from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Any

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
from critperiod.training.runner import run

_RUN_OPTIONS = signature(run).parameters.keys() - {"spec"}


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
    **more: Any,
) -> Study:
    """Treat one arm beside an untreated twin, or let all arms go on. Calling it again resumes.

    With a `task`, the arm or all arms learn that instead, and a treatment is for all of them.
    `more` are options of `run`, knobs, or fields of the streams that the treated arm takes.
    """
    options = {name: value for name, value in more.items() if name in _RUN_OPTIONS}
    changes = {name: value for name, value in more.items() if name not in _RUN_OPTIONS}
    parent = open_study(study)
    spec = fork_spec(parent, arm, step, steps, stream, seeds, changes, task)
    folder = user_folder(spec.name) if out is None else Path(out)
    if manifest_for(folder, spec).stacks:
        check_origin(folder, parent)
    elif arm and not task and (stream or changes):
        refuse_ineffective_treatment(spec, changes)
    return run(spec, folder, **options)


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
    """By default from the last step, for every seed that has weights there."""
    spec, have = study.spec, study.loadable
    step = spec.steps if step is None else step
    needed = [arm] if arm else [*(spec.contrasts or [spec.arms])[0]]

    def has_weights(arms: list[str], seeds: tuple[int, ...]) -> bool:
        return all((arm, seed, step) in have for arm in arms for seed in seeds)

    found = tuple(seed for seed in study.seeds if has_weights(needed, (seed,)))
    chosen = (found or as_seeds(spec.seeds)) if seeds is None else as_seeds(seeds)
    for name in needed:
        spec.arm(name)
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
    """That of the user's fork with this design and these weights to start from, else a free one."""
    digest = design_digest(fork)
    while (user_folder(free := f"{fork.name}-{digest[:6]}") / MANIFEST).exists():
        digest = checksum(digest.encode())
    same = find_by_content(
        free, lambda own: manifest_for(own, fork).stacks and grew_from(own, parent)
    )
    return same or free
