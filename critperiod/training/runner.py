"""Running a study: plan it, hand out stretches of training, and save what comes back."""

from collections.abc import Callable
from pathlib import Path

import joblib

from critperiod.errors import CritperiodError
from critperiod.spec.numbers import Seeds, as_seeds
from critperiod.spec.study import StudySpec
from critperiod.store.catalog import resolve_spec, resumable_folder, user_folder
from critperiod.store.progress import StackState, read_state, state_path
from critperiod.store.records import MECHANISM, RunId
from critperiod.store.study import Study
from critperiod.store.writer import StudyWriter, locked, manifest_for, write_document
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
    if not scheduler:  # a cluster's workers each choose their own
        device = _choose(device)
    on_cpu = bool(scheduler) or device == "cpu"
    cores = min(len(wanted), workers or joblib.cpu_count(only_physical_cores=True))
    manifest_for(folder, spec)  # refuse before leaving a lock file in someone's folder

    pool = cluster_pool(scheduler) if scheduler else local_pool(cores if on_cpu else 1)
    with pool as opened, locked(folder):
        writer = StudyWriter(folder, spec)
        forget_ended_jobs(folder)
        planned = {run for stack in writer.manifest.stacks for run in stack}
        new = [run for run in wanted if run not in planned]
        writer.add_stacks(plan_stacks(spec, new, opened.workers, on_cpu))
        _train(writer, set(wanted), opened, device, on_progress or (lambda *_: None))
        _test_causally(Study(folder), "cpu" if scheduler else device)
    return Study(folder)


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


def _advance(*task: object) -> StackState:
    from critperiod.training.worker import advance  # only workers need torch

    return advance(*task)  # type: ignore[arg-type]


def _train(
    writer: StudyWriter, wanted: set[RunId], pool: Pool, device: str, on_progress: OnProgress
) -> None:
    spec, finished = writer.spec, set(writer.manifest.finished)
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
            )
            for first in active
        )
        for state in pool.map(_advance, tasks):
            writer.save(state)
            steps[state.progress.runs[0].run] = state.progress.step
            report()
