"""Running a sweep: its cells train one after the other, each as any study does."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import cast

import joblib

from critperiod.analysis.notation import counted
from critperiod.analysis.paired import MIN_PAIRS
from critperiod.errors import CritperiodError, about
from critperiod.spec.files import preset_names
from critperiod.spec.model import parameter_count
from critperiod.spec.overrides import expand_field, with_fields
from critperiod.spec.study import StudySpec
from critperiod.spec.sweep import SweepSpec, Vary, design_sweep
from critperiod.spec.typed import Seeds
from critperiod.store.catalog import find_by_content, find_sweep, resolve_spec, user_folder
from critperiod.store.records import MANIFEST
from critperiod.store.sweeps import Sweep, SweepCell, index_for, read_cell, read_index, write_index
from critperiod.store.writer import locked
from critperiod.training.jobs import forget_ended_jobs
from critperiod.training.parents import (
    check_fit,
    check_origin,
    open_parent,
    spec_of_parent,
    updates_before,
)
from critperiod.training.plan import Compile
from critperiod.training.pools import OnStage, cluster_pool, ignore
from critperiod.training.rate import describe_time
from critperiod.training.runner import OnProgress, check_options, run
from critperiod.world.render import Deficit


def sweep(
    study: StudySpec | str | Path,
    vary: Vary | None = None,
    out: str | Path | None = None,
    *,
    seeds: Seeds | None = None,
    fixed: Mapping[str, object] | None = None,
    arms: Collection[str] | None = None,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    compile: Compile = "auto",
    on_progress: OnProgress | None = None,
    on_note: Callable[[str], None] | None = None,
    on_stage: OnStage = ignore,
    deficits: Mapping[str, Deficit] | None = None,
) -> Sweep:
    """Trains a study, called a cell, for each combination of the values of up to four axes.

    Calling it again resumes, and a sweep that is named takes in new values and seeds. A cell
    that fails has an `error`, and the others go on.

    Args:
        study: A `StudySpec`, a preset's name, a TOML file, a stored study, or a sweep to go on
            with. Give the last two by name or folder.
        vary: The values of each field to vary, such as `{"training.rate": [0.0003, 0.001]}`.
            To change several fields together, name the axis and each choice yourself, as in
            `{"size": {"small": {"model.width": 24, "model.layers": 2}, "usual": {}}}`.
        out: The sweep's folder. By default among your studies, under a name made from its content.
        seeds: The seeds of each cell: a number, several, or text such as `"0-5"`. By default the
            spec's.
        fixed: Values that all cells get, by field. `"name"` names the sweep.
        arms: The arms to keep. By default all.
        device: As for `run`.
        workers: As for `run`.
        scheduler: As for `run`.
        compile: As for `run`.
        on_progress: Is called with the updates that are done and that are wanted, over all cells.
        on_note: Is called first with the sweep's size, and then as for `run` in each cell.
        on_stage: As for `run`.
        deficits: As for `run`.

    Returns:
        The sweep, as `open_sweep` gives it.

    Raises:
        CritperiodError: If a field or a value is wrong or would change nothing, the sweep is too
            large, the folder holds something else, or no cell could be trained.

    Example:
        >>> import critperiod as cp
        >>> cp.sweep("classroom", {"training.rate": [0.0003, 0.001]}, seeds="0-5")  # doctest: +SKIP
    """
    spec, folder = resolve_sweep(study, vary or {}, out, seeds, fixed, arms)
    if on_note:
        on_note(describe_plan(spec, folder))
    return train_sweep(
        spec,
        folder,
        device=device,
        workers=workers,
        scheduler=scheduler,
        compile=compile,
        on_progress=on_progress,
        on_note=on_note,
        on_stage=on_stage,
        deficits=deficits,
    )


def resolve_sweep(
    source: StudySpec | str | Path,
    vary: Vary,
    out: str | Path | None = None,
    seeds: Seeds | None = None,
    fixed: Mapping[str, object] | None = None,
    arms: Collection[str] | None = None,
) -> tuple[SweepSpec, Path]:
    """Returns the sweep to train and its folder. A stored sweep gives its study and axes."""
    if not isinstance(vary, Mapping):
        raise CritperiodError('vary: give values by field, as {"training.rate": [0.001, 0.003]}')
    folder = None
    if not (isinstance(source, StudySpec) or source in preset_names()):
        folder = find_sweep(source, out)
    if folder is None:
        study = source if isinstance(source, StudySpec) else resolve_spec(source, out)
        spec = design_sweep(study, vary, seeds, fixed, arms)
        if out is None and "name" not in (fixed or {}):
            name = find_by_content(spec.study.name, lambda path: read_index(path).spec.equals(spec))
            spec = spec.changed(study=with_fields(spec.study, {"name": name or spec.study.name}))
    else:
        index = read_index(folder)
        axes = {axis.field: axis.choices or axis.values for axis in index.spec.axes}
        for field, values in vary.items():
            if isinstance(axes.get(field), Mapping) and not isinstance(values, Mapping):
                raise CritperiodError(
                    f"{field}: this axis has named choices; add one in Python, with its fields"
                )
        labels = index.spec.study.model_dump(include={"name", "title", "description"})
        vary = {**axes, **{expand_field(field): values for field, values in vary.items()}}
        spec = design_sweep(index.spec.study, vary, seeds, {**labels, **(fixed or {})}, arms)
        out = out or (user_folder(folder.resolve().name) if index.pruned else folder)
    return spec, user_folder(spec.study.name) if out is None else Path(out)


def describe_plan(spec: SweepSpec, folder: Path) -> str:
    """Words a sweep's size, and the time and disk space left to do. Refuses a taken folder."""
    _check_parent(spec, folder)
    spec = index_for(folder, spec).spec
    cells = [read_cell(folder, cell) for cell in spec.cells()]
    runs = sum(len(cell.spec.runs) for cell in cells)
    updates = sum(cell.spec.updates for cell in cells)
    size = f"{counted(len(cells), 'cell')}, {counted(runs, 'run')}, {updates:,} updates."
    if invalid := sum(not cell.spec.study for cell in cells):
        size += f" The values of {counted(invalid, 'cell')} do not fit together."
    if len(spec.seeds) < MIN_PAIRS:
        size += f" With under {MIN_PAIRS} seeds, no cell gets a verdict."
    missing = [
        (cell.spec.study, arm, count)
        for cell in cells
        for arm, count in Counter(arm for arm, _ in cell.missing_runs()).items()
        if cell.spec.study
    ]
    if not (left := sum(count for *_, count in missing)):
        return f"{size} Every run is trained already."
    weights = sum(
        count * len(study.kept_steps(arm)) * parameter_count(study.model_of(arm))
        for study, arm, count in missing
    )
    rest = f" for the {counted(left, 'run')} left" if left < runs else ""
    updates_left = sum(count * study.updates for study, _, count in missing)
    seeds = {seed for cell in cells for _, seed in cell.missing_runs()}
    if before := updates_before(missing[0][0], seeds):
        size += f" Its parent trains first, for {before:,} more updates."
    time = describe_time(before + updates_left)
    return f"{size} Weights{rest}: {max(1, round(4 * weights / 1e6)):,} MB.{time}"


def _check_parent(spec: SweepSpec, folder: Path) -> None:
    """Refuses an unfinished cell that does not fit the parent, which no axis can change."""
    for cell in spec.cells():
        if cell.study and (parent := cell.study.parent) and read_cell(folder, cell).missing_runs():
            with about(cell.title):
                check_fit(cell.study, parent, spec_of_parent(parent))


def train_sweep(
    spec: SweepSpec,
    folder: Path,
    *,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    compile: Compile = "auto",
    on_progress: OnProgress | None = None,
    on_note: Callable[[str], None] | None = None,
    on_stage: OnStage = ignore,
    deficits: Mapping[str, Deficit] | None = None,
) -> Sweep:
    """Trains each cell in turn, and records the error of one that fails.

    It raises only what is no single cell's fault, or if no cell could be trained.
    """
    device = check_options(device, workers, scheduler, compile)
    train = partial(run, device=device, workers=workers, scheduler=scheduler, compile=compile)
    at_hand = _count_workers(workers, scheduler)
    _check_parent(spec, folder)
    index_for(folder, spec)  # refuse before leaving a lock file in someone's folder
    with locked(folder):
        index = index_for(folder, spec)
        cells = [read_cell(folder, cell) for cell in index.spec.cells() if cell.study]
        if (parent := spec.study.parent) and not all(cell.study for cell in cells):
            for cell in cells:
                if (cell.folder / MANIFEST).exists():  # or a parent may have yet to be trained
                    check_origin(cell.folder, open_parent(parent))
        if scheduler or device == "cpu":
            index.workers = index.workers or at_hand
        write_index(folder, index)
        forget_ended_jobs(folder)
        saved = [cell.saved_updates() for cell in cells]
        total = sum(cell.spec.updates for cell in cells)

        def count(place: int, done: int, wanted: int) -> None:
            # `wanted` also counts runs of other seeds that share a stack with ours.
            saved[place] = done * cells[place].spec.updates // wanted
            if on_progress:
                on_progress(sum(saved), total)

        def note(place: int, text: str) -> None:
            if on_note:
                on_note(f"Cell {place + 1} of {len(cells)}, {cells[place].spec.title}. {text}")

        for place, cell in enumerate(cells):
            if index.failures.pop(cell.name, None):
                write_index(folder, index)
            alike = (
                c for c in cells[place + 1 :] if not c.study and _kernel_key(c) == _kernel_key(cell)
            )
            try:
                train(
                    cast(StudySpec, cell.spec.study),
                    cell.folder,
                    plan_for=index.workers,
                    on_progress=partial(count, place),
                    on_note=partial(note, place),
                    on_stage=on_stage,
                    deficits=deficits,
                    later_updates=sum(later.spec.updates for later in alike),
                )
            except CritperiodError as error:
                _count_workers(workers, scheduler)  # a lost cluster ends the whole sweep
                index.failures[cell.name] = str(error)
                write_index(folder, index)
    if all(cell.name in index.failures for cell in cells):
        raise CritperiodError(f"no cell could be trained: {index.failures[cells[0].name]}")
    return Sweep(folder)


def _count_workers(workers: int | None, scheduler: str | None) -> int:
    if not scheduler:
        return workers or int(joblib.cpu_count(only_physical_cores=True))
    with cluster_pool(scheduler) as pool:
        return pool.workers


def _kernel_key(cell: SweepCell) -> object:
    """Returns a value that is equal for cells that the same kernels serve."""
    study = cell.spec.study
    if study is None:
        return None
    return {study.model_of(arm) for arm in study.arms}, study.training.batch
