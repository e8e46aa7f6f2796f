"""A stretch of training with its measurements. It is pure and touches no file, so it runs alike
in this process, in a joblib worker or on a Dask cluster."""

import platform
from importlib.metadata import version

import numpy as np
import torch

from critperiod import __version__
from critperiod.curriculum import sample
from critperiod.model.device import choose_device
from critperiod.model.initial import initial_weights
from critperiod.model.inputs import sample_inputs
from critperiod.model.model import Model
from critperiod.model.threads import one_thread
from critperiod.probe.fisher import fisher_trace, sum_by_section
from critperiod.probe.scoring import score_sets
from critperiod.spec.layout import sections
from critperiod.spec.study import StudySpec
from critperiod.store.progress import RunProgress, StackProgress, StackState
from critperiod.store.records import RunId, RunLog, checksum
from critperiod.training.trainer import Trainer
from critperiod.world.groups import evaluation_groups

FISHER_EXAMPLES = 64


def fresh_state(spec: StudySpec, stack: list[RunId]) -> StackState:
    weights = np.stack([initial_weights(spec, *run) for run in stack])
    runs = [
        RunProgress(run=run, log=RunLog(initial_hash=checksum(row.tobytes())))
        for run, row in zip(stack, weights, strict=True)
    ]
    zeros = np.zeros_like(weights)
    arrays = {"initial": weights, "weights": weights, "first_moment": zeros, "second_moment": zeros}
    return StackState(StackProgress(runs=runs), arrays)


@one_thread()
def advance(
    spec: StudySpec, stack: list[RunId], state: StackState | None, until: int, device: str
) -> StackState:
    """Train a stack from `state`, or from the start, until `until` updates are finished."""
    device = choose_device(device)
    state = state or fresh_state(spec, stack)
    progress = state.progress.model_copy(deep=True)
    trainer = Trainer(spec, stack, state.arrays, progress.step, device)
    initial = torch.tensor(state.arrays["initial"], device=device)
    milestones, evaluation = spec.milestones, spec.evaluation
    losses: list[torch.Tensor] = []

    def measure() -> None:
        at_milestone = trainer.step in milestones
        if at_milestone or trainer.step % evaluation.every == 0:
            count = evaluation.groups if at_milestone else evaluation.curve_groups
            _record_scores(trainer, progress, count)
        if at_milestone or trainer.step % evaluation.fisher_every == 0:
            _record_layers(trainer, progress, initial)

    if trainer.step == 0:
        measure()
    while trainer.step < until:
        inputs, digests = trainer.next_batches()
        losses.append(trainer.update(inputs))
        for entry, digest in zip(progress.runs, digests, strict=True):
            entry.log.consume(digest)
        measure()
    for entry, loss in zip(progress.runs, torch.stack(losses).mean(0).tolist(), strict=True):
        entry.log.losses[until] = float(f"{loss:.4g}")

    progress.step, progress.device = until, device
    progress.versions = {"critperiod": __version__, "python": platform.python_version()}
    progress.versions |= {name: version(name) for name in ("torch", "numpy", "scipy")}
    return StackState(progress, state.arrays | trainer.arrays())


def _record_scores(trainer: Trainer, progress: StackProgress, count: int) -> None:
    spec = trainer.spec
    sets = [evaluation_groups(spec.world, *names, count) for names in spec.evaluation.sets]
    model = Model(trainer.model, trainer.weights)
    means = model.task.metrics(score_sets(model, sets))
    for entry, rows in zip(progress.runs, means.tolist(), strict=True):
        for names, row in zip(spec.evaluation.sets, rows, strict=True):
            entry.metrics.append((trainer.step, *names, *row))


def _record_layers(trainer: Trainer, progress: StackProgress, initial: torch.Tensor) -> None:
    model = trainer.model
    examples = sample_inputs(sample(trainer.spec, FISHER_EXAMPLES, "fisher"), initial.device)
    distances = sum_by_section(model, (trainer.weights - initial).square()).sqrt().tolist()
    for entry, weights, moved in zip(progress.runs, trainer.weights, distances, strict=True):
        traces = fisher_trace(model, weights, examples).tolist()
        for section, trace, distance in zip(sections(model), traces, moved, strict=True):
            entry.layers.append((trainer.step, section, trace, distance))
