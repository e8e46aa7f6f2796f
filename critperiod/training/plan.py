"""Before training: which runs train together, whether compiled, and where they pause."""

import math
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Literal, NamedTuple

import numpy as np

from critperiod.errors import CritperiodError
from critperiod.spec.model import ModelSpec, activation_bytes, parameter_count
from critperiod.spec.study import StudySpec
from critperiod.store.records import RunId
from critperiod.store.writer import StudyWriter
from critperiod.training.pools import OnStage, Pool, on_worker

Compile = Literal["auto", "on", "off"]

LOSS_EVERY = 50  # updates that a logged loss is the mean of, at most
SAVE_SECONDS = 4

# Updates on each worker that repay compiling one model. Both costs grow with its layers, and with
# a slower machine, so this hardly does. `critperiod bench` measures it, to within about a third.
BREAK_EVEN = 20_000

# A CPU gains nothing past 8 runs of the default size. A GPU is bounded by memory.
CPU_STACK, GPU_STACK, GPU_BYTES = 8, 128, 2**31


class WorkerInfo(NamedTuple):
    """What planning needs to know of a worker."""

    on_cpu: bool
    has_compiler: bool
    built: set[ModelSpec]  # the study's models whose kernels it has


def training_bytes(model: ModelSpec, batch: int) -> int:
    """Estimates one run's memory: activations, weights, moments, start, knobs and gradients."""
    return batch * activation_bytes(model) + 8 * 4 * parameter_count(model)


def plan_stacks(
    spec: StudySpec, runs: Sequence[RunId], workers: int, on_cpu: bool
) -> list[list[RunId]]:
    """Splits runs into even stacks that share a model, enough to keep every worker busy."""
    stacks: list[list[RunId]] = []
    models = {arm: spec.model_of(arm) for arm in spec.arms}
    for model in dict.fromkeys(models[run.arm] for run in runs):
        alike = [run for run in runs if models[run.arm] == model]
        room = CPU_STACK * training_bytes(ModelSpec(), 32) if on_cpu else GPU_BYTES
        fitting = room // training_bytes(model, spec.training.batch)
        largest = max(1, min(CPU_STACK if on_cpu else GPU_STACK, fitting))
        count = min(len(alike), workers * math.ceil(len(alike) / largest / workers))
        stacks += [[alike[i] for i in part] for part in np.array_split(range(len(alike)), count)]
    return stacks


def choose_compiled(
    asked: Compile, workers: Sequence[WorkerInfo], models: set[ModelSpec], updates: int
) -> tuple[bool, str]:
    """Returns whether to compile, and why.

    `updates` are those left to do, over all runs that the kernels of these `models` would serve.
    """
    if asked == "off":
        return False, "as asked"
    unbuilt = {model for worker in workers for model in models - worker.built}
    obstacle = ""
    if not all(worker.on_cpu for worker in workers):
        obstacle = "only training on a CPU is compiled"
    elif any(models - worker.built and not worker.has_compiler for worker in workers):
        obstacle = "no C++ compiler was found; install one, or name it in CXX"
    if obstacle and asked == "on":
        raise CritperiodError(f"cannot compile: {obstacle}")
    if obstacle:
        return False, obstacle
    if not unbuilt:
        return True, "its kernels were built before"
    if asked == "on":
        return True, "as asked"
    repays = updates >= BREAK_EVEN * len(workers) * len(unbuilt)
    return repays, f"{updates:,} updates {'repay' if repays else 'are too few to repay'} compiling"


def prepare(
    writer: StudyWriter,
    wanted: list[RunId],
    pool: Pool,
    device: str,
    asked: Compile,
    on_stage: OnStage,
    plan_for: int | None,
    later_updates: int,
) -> str:
    """Plans the new runs and builds their kernels. Returns whether they compile, and why."""
    spec, manifest = writer.spec, writer.manifest
    workers = pool.on_each(on_worker("describe_worker", spec, device))
    planned = {run for stack in manifest.stacks for run in stack}
    compiled = set(manifest.compiled)
    new = [run for run in wanted if run not in planned]
    begun = [stack for stack in manifest.stacks if set(wanted).intersection(stack)]
    left = {*new, *(run for stack in begun for run in stack)} - set(manifest.finished)
    models = {spec.model_of(run.arm) for run in left}
    on_cpu = any(worker.on_cpu for worker in workers)
    if plan_for and on_cpu:  # plan as if there were that many workers like those at hand
        count = min(plan_for, len(wanted))
        assumed = list(islice(cycle(workers), count))
    else:
        count = pool.workers
        assumed = workers
    chosen, why = choose_compiled(asked, assumed, models, len(left) * spec.updates + later_updates)
    # Rounding depends on compiling, so runs that have begun go on as they were, unless told.
    open_to_choice = set(new) if asked == "auto" else left
    compiled = compiled | open_to_choice if chosen else compiled - open_to_choice
    if not open_to_choice and on_cpu:  # a GPU trains without compiling, however a run began
        chosen, why = bool(compiled & left), "as it began"
    writer.plan(plan_stacks(spec, new, count, on_cpu), compiled)

    needed = {spec.model_of(run.arm) for run in compiled & left}
    unbuilt = {model for worker in workers if worker.on_cpu for model in needed - worker.built}
    tasks = [(model, spec.training.batch, which) for which in (0, 1) for model in unbuilt]
    try:
        if tasks:
            on_stage("Compiling, which takes a minute or two once", 0, len(tasks))
            list(pool.map(on_worker("build_kernel"), tasks))
    except CritperiodError as error:
        if asked == "on":
            raise
        writer.plan([], compiled - left)
        return f"Training without compiling after all: {error}."
    return f"Training {'compiled' if chosen else 'without compiling'}: {why}."


def next_pause(spec: StudySpec, step: int, per_second: float) -> int:
    """Returns the next step at which a stack is saved, if it makes `per_second` updates a second.

    Saving takes time, so stretches grow to `SAVE_SECONDS`. The first are short, for those who
    watch. A stack pauses only where its log has a loss, so no result depends on where it did.
    """
    reach = step + min(per_second * SAVE_SECONDS, (step - spec.start) / 2)
    regular = max(step // LOSS_EVERY + 1, int(reach // LOSS_EVERY)) * LOSS_EVERY
    kept = (kept for arm in spec.arms for kept in spec.kept_steps(arm) if kept > step)
    return min(regular, *kept)
