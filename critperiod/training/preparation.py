"""Before training: plan the new runs, choose whether to compile, and build the kernels."""

from collections.abc import Callable

from critperiod.errors import CritperiodError
from critperiod.store.records import RunId
from critperiod.store.writer import StudyWriter
from critperiod.training.compile_choice import Compile, choose_compiled
from critperiod.training.dispatch import on_worker
from critperiod.training.plan import plan_stacks
from critperiod.training.pools import Pool


def prepare(
    writer: StudyWriter,
    wanted: list[RunId],
    pool: Pool,
    device: str,
    asked: Compile,
    note: Callable[[str], None],
    plan_for: int | None = None,
) -> None:
    spec, manifest = writer.spec, writer.manifest
    workers = pool.on_each(on_worker("survey", spec, device))
    planned, compiled = {run for stack in manifest.stacks for run in stack}, set(manifest.compiled)
    new = [run for run in wanted if run not in planned]
    begun = [stack for stack in manifest.stacks if set(wanted).intersection(stack)]
    left = {*new, *(run for stack in begun for run in stack)} - set(manifest.finished)
    models = {spec.model_of(run.arm) for run in left}
    on_cpu, count, alike = any(worker.on_cpu for worker in workers), pool.workers, workers
    if plan_for and on_cpu:
        count = min(plan_for, len(wanted))
        alike = (workers * count)[:count]
    chosen, why = choose_compiled(asked, alike, models, len(left) * spec.updates)
    # Rounding depends on compiling, so runs that have begun go on as they were, unless told.
    open_to_choice = set(new) if asked == "auto" else left
    compiled = compiled | open_to_choice if chosen else compiled - open_to_choice
    if not open_to_choice:
        chosen, why = bool(compiled & left), "as it began"
    writer.plan(plan_stacks(spec, new, count, on_cpu), compiled)
    note(choice := f"Training {'compiled' if chosen else 'without compiling'}: {why}.")

    needed = {spec.model_of(run.arm) for run in compiled & left}
    if unbuilt := {model for worker in workers if worker.on_cpu for model in needed - worker.built}:
        note("Compiling takes a minute or two for each model, once on this machine.")
        tasks = [(model, spec.training.batch, which) for which in (0, 1) for model in unbuilt]
        try:
            list(pool.map(on_worker("build_kernel"), tasks))
            note(choice)
        except CritperiodError as error:
            if asked == "on":
                raise
            writer.plan([], compiled - left)
            note(f"Training without compiling after all: {error}.")
