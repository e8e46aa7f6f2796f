"""What a worker does: above all, a stretch of training.

It touches no study's folder, so it runs alike in this process, in a joblib worker or on a Dask
cluster.
"""

import platform
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np
import torch

from critperiod import __version__
from critperiod.analysis.scores import group_metrics
from critperiod.curriculum import fisher_examples
from critperiod.errors import CritperiodError
from critperiod.model.device import choose_device, is_out_of_memory, one_thread
from critperiod.model.initial import initial_weights
from critperiod.model.inputs import sample_inputs
from critperiod.model.transformer import Inputs
from critperiod.probe.checkpoints import as_model
from critperiod.probe.fisher import fisher_traces, sum_by_section
from critperiod.probe.scoring import score_sets
from critperiod.probe.talking import accuracy
from critperiod.spec.model import ModelSpec, sections
from critperiod.spec.study import StudySpec
from critperiod.store.progress import RunProgress, StackProgress, StackState
from critperiod.store.records import COLORS_FILE, PROBES_FILE, RunId, RunLog, checksum
from critperiod.store.study import Checkpoint
from critperiod.training.kernels import build, has_compiler, kernels_for
from critperiod.training.plan import LOSS_EVERY, WorkerInfo
from critperiod.training.trainer import Trainer
from critperiod.world.groups import Groups, evaluation_groups
from critperiod.world.render import Deficit

if TYPE_CHECKING:
    import pandas as pd


def fresh_state(spec: StudySpec, stack: list[RunId]) -> StackState:
    """Returns the state of a stack that has not trained yet."""
    weights = np.stack([initial_weights(spec, *run) for run in stack])
    runs = [
        RunProgress(run=run, log=RunLog(initial_hash=checksum(row.tobytes())))
        for run, row in zip(stack, weights, strict=True)
    ]
    zeros = np.zeros_like(weights)
    arrays = {"initial": weights, "weights": weights, "first_moment": zeros, "second_moment": zeros}
    return StackState(StackProgress(runs=runs), arrays)


def describe_worker(spec: StudySpec, device: str) -> WorkerInfo:
    """Returns what planning needs to know of this worker."""
    models = {spec.model_of(arm) for arm in spec.arms}
    kernels = {model: kernels_for(model, spec.training.batch) for model in models}
    built = {model for model, both in kernels.items() if all(k.is_built() for k in both)}
    return WorkerInfo(choose_device(device) == "cpu", has_compiler(), built)


def build_kernel(model: ModelSpec, batch: int, which: int) -> None:
    build(kernels_for(model, batch)[which])


@one_thread()
def probe(
    spec: StudySpec, checkpoint: Checkpoint, weights: np.ndarray, device: str
) -> tuple[int, dict[str, "pd.DataFrame"]]:
    """Probes a checkpoint. Returns its step, and its rows for each file by the file's name."""
    from critperiod.probe.linear import color_pairs, probe_layers  # only now: it loads pandas

    model = as_model(spec.model_of(checkpoint.arm), weights, choose_device(device))
    tables = {PROBES_FILE: probe_layers(model, spec, spec.primary.split, spec.primary.foil)}
    if checkpoint.step in spec.readings.values():
        tables[COLORS_FILE] = color_pairs(model, spec.world)
    return checkpoint.step, tables


@one_thread()
def advance(
    spec: StudySpec,
    stack: list[RunId],
    state: StackState | None,
    until: int,
    device: str,
    compiled: bool = False,
    deficits: Mapping[str, Deficit] | None = None,
    fisher_streams: Sequence[str] = (),
) -> StackState:
    """Trains a stack from `state`, or from the start, until `until` updates are finished.

    If the device runs out of memory, the stack's halves train one after the other.
    """
    device = choose_device(device)
    state = state or fresh_state(spec, stack)
    compiled = compiled and device == "cpu"
    try:
        step = state.progress.step
        trainer = Trainer(spec, stack, state.arrays, step, device, compiled, deficits)
        return _advance(trainer, state, until, fisher_examples(spec, fisher_streams))
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        if len(stack) == 1:
            raise CritperiodError(
                f"{device} has too little free memory for one run. Close other programs on it, "
                "lower training.batch or the model's size, or use --device cpu."
            ) from None
    halves = slice(len(stack) // 2), slice(len(stack) // 2, None)
    states = [
        advance(spec, stack[half], state[half], until, device, compiled, deficits, fisher_streams)
        for half in halves
    ]
    return StackState.join(states)


def _advance(trainer: Trainer, state: StackState, until: int, examples: list[Groups]) -> StackState:
    """Makes the updates, and measures on the way. `examples` are those of the Fisher traces."""
    spec = trainer.spec
    progress = state.progress.copy_to_extend()
    initial = torch.tensor(state.arrays["initial"], device=trainer.device)
    milestones = spec.milestones
    steps_after_changes = spec.steps_after_changes
    evaluation = spec.evaluation
    losses: list[torch.Tensor] = []

    def measure() -> None:
        at_milestone = trainer.step in milestones
        if (
            at_milestone
            or trainer.step in steps_after_changes
            or trainer.step % evaluation.every == 0
        ):
            count = evaluation.groups if at_milestone else evaluation.curve_groups
            _record_scores(trainer, progress, count)
        if at_milestone or trainer.step % evaluation.fisher_every == 0:
            _record_layers(trainer, progress, initial, sample_inputs(examples, trainer.device))

    if trainer.step == spec.start:
        measure()
    for step in range(trainer.step, until):
        inputs, digests = trainer.batches_at(step)
        losses.append(trainer.update(inputs))
        for entry, digest in zip(progress.runs, digests, strict=True):
            entry.log.consume(digest)
        measure()
        if trainer.step == until or trainer.step % LOSS_EVERY == 0:
            for entry, loss in zip(
                progress.runs, torch.stack(losses).mean(0).tolist(), strict=True
            ):
                entry.log.losses[trainer.step] = float(f"{loss:.4g}")
            losses.clear()

    progress.step = until
    progress.device = trainer.device
    progress.compiled = trainer.compiled
    progress.versions = dict(_versions())
    return StackState(progress, state.arrays | trainer.arrays())


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "numpy", "scipy")}
    return {"critperiod": __version__, "python": platform.python_version()} | libraries


def _record_scores(trainer: Trainer, progress: StackProgress, count: int) -> None:
    """Adds a row of metrics for each run and set, from `count` groups."""
    spec = trainer.spec
    sets = [evaluation_groups(spec.world, *names, count) for names in spec.evaluation.sets]
    by_group = group_metrics(score_sets(trainer.model, sets, trainer.score))
    found: dict[str, np.ndarray] = {name: values.mean(-1) for name, values in by_group.items()}
    if spec.task.talks:
        accuracies = np.moveaxis(accuracy(trainer.model, sets, spec.world), -1, 0)
        found |= zip(spec.accuracies, accuracies, strict=True)
    means = np.stack([found[name] for name in spec.metrics], -1)
    for entry, rows in zip(progress.runs, means.tolist(), strict=True):
        for names, row in zip(spec.evaluation.sets, rows, strict=True):
            entry.metrics.append((trainer.step, *names, *row))


def _record_layers(
    trainer: Trainer, progress: StackProgress, initial: torch.Tensor, examples: Inputs
) -> None:
    """Adds each section's Fisher trace and distance from the start, for each run."""
    model = trainer.model
    distances = sum_by_section(model.spec, (model.weights - initial).square()).sqrt()
    measured = torch.stack([fisher_traces(model, examples), distances], 2).tolist()
    for entry, rows in zip(progress.runs, measured, strict=True):
        for section, (trace, distance) in zip(sections(model.spec), rows, strict=True):
            entry.layers.append((trainer.step, section, trace, distance))
