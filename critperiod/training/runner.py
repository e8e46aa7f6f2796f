"""Running a study: plan it, hand out stretches of training, and save what comes back."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

import joblib

from critperiod.errors import CritperiodError
from critperiod.spec.numbers import Seeds, as_seeds
from critperiod.spec.study import StudySpec
from critperiod.store.catalog import resolve_spec, resumable_folder, user_folder
from critperiod.store.progress import StackState, read_state, state_path
from critperiod.store.records import MECHANISM, RunId
from critperiod.store.study import Study
from critperiod.store.writer import StudyWriter, locked, manifest_for, write_document
from critperiod.training.compile_choice import Compile, choose_compiled
from critperiod.training.jobs import forget_ended_jobs
from critperiod.training.plan import next_pause, plan_stacks
from critperiod.training.pools import Pool, cluster_pool, local_pool

MAX_WORKERS = 256

OnProgress = Callable[[int, int], None]  # updates finished and wanted, over all runs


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
) -> Study:
    """Train the seeds that `out` lacks, run the causal tests, and return the study.

    Calling it again resumes. To stop, interrupt it or raise from `on_progress`.
    """
    if not isinstance(spec, StudySpec):
        out, spec = out or resumable_folder(spec), resolve_spec(spec)
    folder = user_folder(spec.name) if out is None else Path(out)
    numbers = sorted(as_seeds(spec.seeds if seeds is None else seeds))
    wanted = [RunId(arm, seed) for seed in numbers for arm in spec.arms]
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise CritperiodError(f"workers: {workers} is outside 1 to {MAX_WORKERS}")
    if compile not in get_args(Compile):
        raise CritperiodError(f"compile: {compile!r} is not one of {', '.join(get_args(Compile))}")
    if not scheduler:  # a cluster's workers each choose their own
        device = _choose(device)
    cores = min(len(wanted), workers or joblib.cpu_count(only_physical_cores=True))
    manifest_for(folder, spec)  # refuse before leaving a lock file in someone's folder

    pool = cluster_pool(scheduler) if scheduler else local_pool(cores if device == "cpu" else 1)
    with pool as opened, locked(folder):
        writer = StudyWriter(folder, spec)
        forget_ended_jobs(folder)
        if not set(wanted) <= set(writer.manifest.finished):
            _prepare(writer, wanted, opened, device, compile, on_note or (lambda _: None))
        _train(writer, set(wanted), opened, device, on_progress or (lambda *_: None))
        _test_causally(Study(folder), "cpu" if scheduler else device)
    return Study(folder)


def start_workers() -> None:
    """Have PyTorch loaded in the workers that a pair needs. A later `run` finds them there."""
    with local_pool(min(2, joblib.cpu_count(only_physical_cores=True))) as pool:
        pool.on_each(partial(_on_worker, "has_compiler"))


def _choose(device: str) -> str:
    if device == "cpu":
        return device
    from critperiod.model.device import choose_device  # importing torch takes a second or two

    return choose_device(device)


def _test_causally(study: Study, device: str) -> None:
    if not study.spec.causal_tests:
        return
    from critperiod.probe.causal import run_causal_tests, testable_seeds

    seeds = testable_seeds(study)
    if seeds and not (study.mechanism and study.mechanism.seeds == seeds):
        write_document(study.folder / MECHANISM, run_causal_tests(study, device))


def _on_worker(function: str, *arguments: object) -> Any:
    """By name, because only workers need to import torch."""
    return getattr(import_module("critperiod.training.worker"), function)(*arguments)


def _prepare(
    writer: StudyWriter,
    wanted: list[RunId],
    pool: Pool,
    device: str,
    asked: Compile,
    note: Callable[[str], None],
) -> None:
    """Plan the new runs, record how all unfinished ones will train, and build their kernels."""
    spec, manifest = writer.spec, writer.manifest
    workers = pool.on_each(partial(_on_worker, "survey", spec, device))
    planned, compiled = {run for stack in manifest.stacks for run in stack}, set(manifest.compiled)
    new = [run for run in wanted if run not in planned]
    begun = [stack for stack in manifest.stacks if set(wanted).intersection(stack)]
    left = {*new, *(run for stack in begun for run in stack)} - set(manifest.finished)
    models = {spec.model_of(run.arm) for run in left}
    chosen, why = choose_compiled(asked, workers, models, len(left) * spec.steps)
    # Rounding depends on compiling, so runs that have begun go on as they were, unless told.
    open_to_choice = set(new) if asked == "auto" else left
    compiled = compiled | open_to_choice if chosen else compiled - open_to_choice
    if not open_to_choice:
        chosen, why = bool(compiled & left), "as it began"
    on_cpu = any(worker.on_cpu for worker in workers)
    writer.plan(plan_stacks(spec, new, pool.workers, on_cpu), compiled)
    note(choice := f"Training {'compiled' if chosen else 'without compiling'}: {why}.")

    needed = {spec.model_of(run.arm) for run in compiled & left}
    if unbuilt := {model for worker in workers if worker.on_cpu for model in needed - worker.built}:
        note("Compiling takes a minute or two for each model, once on this machine.")
        tasks = [(model, spec.training.batch, which) for which in (0, 1) for model in unbuilt]
        try:
            list(pool.map(partial(_on_worker, "build_kernel"), tasks))
            note(choice)
        except CritperiodError as error:
            if asked == "on":
                raise
            writer.plan([], compiled - left)
            note(f"Training without compiling after all: {error}.")


def _train(
    writer: StudyWriter, wanted: set[RunId], pool: Pool, device: str, on_progress: OnProgress
) -> None:
    spec, finished = writer.spec, set(writer.manifest.finished)
    compiled = set(writer.manifest.compiled)
    stacks = {stack[0]: stack for stack in writer.manifest.stacks if wanted.intersection(stack)}

    def saved(stack: list[RunId], with_arrays: bool) -> StackState | None:
        return read_state(state_path(writer.folder, stack), with_arrays)

    def saved_step(stack: list[RunId]) -> int:
        if stack[0] in finished:
            return spec.steps
        state = saved(stack, with_arrays=False)
        return state.progress.step if state else 0

    steps = {first: saved_step(stack) for first, stack in stacks.items()}

    def report() -> None:
        done = sum(steps[first] * len(stack) for first, stack in stacks.items())
        on_progress(done, spec.steps * sum(map(len, stacks.values())))

    report()
    # States wait on disk and only a few are out at once, so memory ignores the number of seeds.
    while active := [first for first in stacks if steps[first] < spec.steps][: 2 * pool.workers]:
        tasks = (
            (
                spec,
                stacks[first],
                saved(stacks[first], True),
                next_pause(spec, steps[first]),
                device,
                first in compiled,
            )
            for first in active
        )
        for state in pool.map(partial(_on_worker, "advance"), tasks):
            writer.save(state)
            steps[state.progress.runs[0].run] = state.progress.step
            report()
