"""Running a study: plan it, hand out stretches of training, save them, and measure the weights."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import joblib

from critperiod.errors import CritperiodError
from critperiod.probe.weights import weights_at
from critperiod.spec.ineffective import refuse_ineffective_settings
from critperiod.spec.study import StudySpec
from critperiod.spec.typed import Seeds, as_seeds
from critperiod.store import records
from critperiod.store.catalog import resolve_spec, resumable_folder, user_folder
from critperiod.store.encoding import COLOR_COLUMNS, PROBE_COLUMNS, encode_table
from critperiod.store.progress import StackState, read_state, state_path
from critperiod.store.records import Manifest, RunId
from critperiod.store.study import Checkpoint, Study
from critperiod.store.sweeps import is_sweep
from critperiod.store.writer import StudyWriter, locked, manifest_for, write_document
from critperiod.training.jobs import forget_ended_jobs
from critperiod.training.parent_state import ParentState
from critperiod.training.parents import parent_to_train
from critperiod.training.plan import Compile, next_pause, prepare
from critperiod.training.pools import (
    OnStage,
    Pool,
    cluster_pool,
    ignore,
    importing_torch,
    local_pool,
    on_worker,
)
from critperiod.training.rate import RateMeter
from critperiod.training.user_deficits import check_deficits, sample_deficits
from critperiod.world.render import Deficit

if TYPE_CHECKING:
    import pandas as pd

MAX_WORKERS = 256

OnProgress = Callable[[int, int], object]  # updates finished and wanted, over all runs


def run(
    spec: StudySpec | str | Path,
    out: str | Path | None = None,
    *,
    seeds: Seeds | None = None,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
    compile: Compile = "auto",
    on_note: Callable[[str], None] | None = None,
    deficits: Mapping[str, Deficit] | None = None,
    plan_for: int | None = None,
    on_stage: OnStage = ignore,
    later_updates: int = 0,
) -> Study:
    """Trains the seeds that a study lacks, and then runs its causal tests and probes.

    Calling it again resumes. To stop, interrupt it or raise from `on_progress`.

    Args:
        spec: A `StudySpec`, a preset's name, a TOML file, or the name or folder of a stored study.
        out: The study's folder. By default a stored study's own, or else among your studies.
        seeds: A number, several, or text such as `"0-5,8"`. By default the spec's.
        device: `"auto"`, `"cpu"`, or a GPU such as `"cuda"` or `"cuda:1"`.
        workers: The number of processes that train on a CPU. By default one for each core.
        scheduler: The address of a Dask scheduler, to train on its workers instead.
        on_progress: Is called with the updates that are done and that are wanted, over all runs.
        compile: `"on"`, `"off"`, or `"auto"`, which compiles when the work repays it.
        on_note: Is called with a sentence that says whether training compiles, and why.
        deficits: The functions that streams name in `deficit`, by name. Each gets a batch's filled
            cells, as (cells, 8, 8, 3) from 0 to 255, and returns the same shape and range.
        plan_for: Groups new runs, and so rounds their numbers, as this many workers on a CPU would.
            By default as the workers at hand do.
        on_stage: Is called during work other than updates, such as compiling or probing, with its
            name and how many of its parts are done and wanted.
        later_updates: The updates of later studies that could use the same compiled code, which
            count toward repaying it. A sweep gives this for its cells.

    Returns:
        The trained `Study`.

    Raises:
        CritperiodError: If the spec or an option is wrong, the device is not available, or the
            folder holds another study, is damaged or is being written. What was saved stays.

    Example:
        >>> import critperiod as cp
        >>> cp.run("classroom", "my-classroom", seeds="0-5")  # doctest: +SKIP
        <Study my-classroom, seeds 0-5>
    """
    if not isinstance(spec, StudySpec):
        out, spec = out or resumable_folder(spec), resolve_spec(spec, out)
    folder = user_folder(spec.name) if out is None else Path(out)
    numbers = sorted(as_seeds(spec.seeds if seeds is None else seeds))
    wanted = [RunId(arm, seed) for seed in numbers for arm in spec.arms]
    device = check_options(device, workers, scheduler, compile)
    cores = min(len(wanted), workers or joblib.cpu_count(only_physical_cores=True))
    # Refuse before leaving a lock file in someone's folder.
    manifest = manifest_for(folder, spec)
    if not (manifest.stacks or is_sweep(folder.parent)):  # a sweep is checked as a whole
        refuse_ineffective_settings(spec)
    fingerprints = check_deficits(manifest, deficits, not set(wanted) <= set(manifest.finished))
    waiting = _not_begun(folder, manifest, wanted)
    parent_state = None
    # A run that has begun holds all that it took from its parent, which may be gone by now.
    if (parent := manifest.spec.parent) and waiting:
        if preset := parent_to_train(manifest.spec):
            run(
                preset,
                seeds=sorted({each.seed for each in waiting}),
                device=device,
                workers=workers,
                scheduler=scheduler,
                compile=compile,
                on_progress=partial(on_stage, f"Training its parent, {parent.study}"),
                on_stage=on_stage,
            )
        parent_state = ParentState(folder, manifest.spec, parent, waiting)

    pool = cluster_pool(scheduler) if scheduler else local_pool(cores if device == "cpu" else 1)
    with pool as opened, locked(folder):
        writer = StudyWriter(folder, spec)
        forget_ended_jobs(folder)
        if not set(wanted) <= set(writer.manifest.finished):
            writer.manifest.deficits = fingerprints  # saved with the plan
            writer.manifest.deficit_samples = sample_deficits(spec, deficits or {})
            note = prepare(
                writer, wanted, opened, device, compile, on_stage, plan_for, later_updates
            )
            if on_note:
                on_note(note)
        stacks = [stack for stack in writer.manifest.stacks if set(wanted).intersection(stack)]
        for stack in stacks:
            begun = stack[0] in writer.manifest.finished or state_path(folder, stack).exists()
            if parent_state and not begun:
                writer.save(parent_state.state(stack))
        meter = None if scheduler else RateMeter()
        _train(writer, stacks, opened, device, deficits, on_progress or ignore, meter)
        probe_runs(writer, opened, device, on_stage)
        compare_runs(Study(folder), "cpu" if scheduler else device)
    return Study(folder)


def check_options(device: str, workers: int | None, scheduler: str | None, compile: Compile) -> str:
    """Checks the options, and returns the device. A cluster's workers each choose their own."""
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise CritperiodError(f"workers: {workers} is outside 1 to {MAX_WORKERS}")
    if compile not in get_args(Compile):
        raise CritperiodError(f"compile: {compile!r} is not one of {', '.join(get_args(Compile))}")
    if scheduler or device == "cpu":
        return device
    with importing_torch():
        from critperiod.model.device import choose_device

    return choose_device(device)


def _not_begun(folder: Path, manifest: Manifest, wanted: list[RunId]) -> list[RunId]:
    begun = [stack for stack in manifest.stacks if state_path(folder, stack).exists()]
    return sorted(set(wanted).difference(manifest.finished, *begun))


def _train(
    writer: StudyWriter,
    wanted: list[list[RunId]],
    pool: Pool,
    device: str,
    deficits: Mapping[str, Deficit] | None,
    on_progress: OnProgress,
    meter: RateMeter | None,
) -> None:
    """Trains the stacks to the end, one stretch at a time, and saves each stretch."""
    spec = writer.spec
    finished = set(writer.manifest.finished)
    compiled = set(writer.manifest.compiled)
    stacks = {stack[0]: stack for stack in wanted}

    def saved(stack: list[RunId], with_arrays: bool) -> StackState | None:
        return read_state(state_path(writer.folder, stack), with_arrays)

    def saved_step(stack: list[RunId]) -> int:
        if stack[0] in finished:
            return spec.steps
        state = saved(stack, with_arrays=False)
        return state.progress.step if state else 0

    steps = {first: saved_step(stack) for first, stack in stacks.items()}

    def report() -> int:
        done = sum((steps[first] - spec.start) * len(stack) for first, stack in stacks.items())
        on_progress(done, spec.updates * sum(map(len, stacks.values())))
        return done

    report()
    per_second = 0.0  # the updates that a stack made in each second of the last round
    # States wait on disk and only a few are out at once, so memory ignores the number of seeds.
    while active := [first for first in stacks if steps[first] < spec.steps][: 2 * pool.workers]:
        until = {first: next_pause(spec, steps[first], per_second) for first in active}
        began, shortest = time.perf_counter(), min(until[first] - steps[first] for first in active)
        tasks = (
            (
                spec,
                stacks[first],
                saved(stacks[first], with_arrays=True),
                until[first],
                device,
                first in compiled,
                deficits,
                writer.manifest.fisher_streams,
            )
            for first in active
        )
        for state in pool.map(on_worker("advance"), tasks):
            writer.save(state)
            steps[state.progress.runs[0].run] = state.progress.step
            done = report()
        per_second = shortest / (time.perf_counter() - began)
        if meter:  # after whole rounds, as workers finish in bursts
            meter.count(done)


_COLUMNS = {records.PROBES_FILE: PROBE_COLUMNS, records.COLORS_FILE: COLOR_COLUMNS}


def probe_runs(writer: StudyWriter, pool: Pool, device: str, on_stage: OnStage) -> None:
    """Probes the runs that lack it, on the workers.

    It saves run by run, since probing can take as long as training.
    """
    if not writer.spec.probes:
        return
    study = Study(writer.folder)
    left = study.unprobed
    for done, run in enumerate(left):
        on_stage("Probing runs", done, len(left))
        writer.add_files(run, _probe_run(study, run, pool, device))


def compare_runs(study: Study, device: str) -> None:
    """Runs the causal tests and measures likeness, in this process.

    Each result is made again once the study has more seeds.
    """
    spec = study.spec
    if spec.causal_tests:
        from critperiod.probe.causal import run_causal_tests, testable_seeds

        seeds = testable_seeds(study)
        if seeds and not (study.mechanism and study.mechanism.seeds == seeds):
            write_document(study.folder / records.MECHANISM, run_causal_tests(study, device))
    if spec.probes and spec.contrasts:
        if study.likeness and study.likeness.seeds == study.seeds:
            return
        from critperiod.probe.likeness import measure_likeness

        arms = spec.contrasts[0]
        found = measure_likeness(study, arms, study.seeds, spec.probed_steps(arms[0]), device)
        write_document(study.folder / records.LIKENESS, found)


def _probe_run(study: Study, run: RunId, pool: Pool, device: str) -> dict[str, bytes]:
    """Returns the content of a run's probe files, by their names."""
    checkpoints = [Checkpoint(*run, step) for step in study.spec.probed_steps(run.arm)]
    tasks = ((study.spec, each, weights_at(study, each), device) for each in checkpoints)
    results: dict[int, dict[str, pd.DataFrame]] = dict(pool.map(on_worker("probe"), tasks))
    files = {}
    for name, columns in _COLUMNS.items():
        rows = []
        for step in sorted(results):
            if name in results[step]:
                table = results[step][name].round(4)
                rows += [(step, *row) for row in table.itertuples(index=False)]
        files[name] = encode_table(["step", *columns], rows)
    return files
