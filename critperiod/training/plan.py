"""Which runs train together, and where training pauses to be saved."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from critperiod.spec.layout import activation_bytes, parameter_count
from critperiod.spec.model import ModelSpec
from critperiod.spec.study import StudySpec
from critperiod.store.records import RunId

SAVE_EVERY = 50

# A CPU gains nothing past 8 runs of the default size. A GPU is bounded by memory.
CPU_STACK, GPU_STACK, GPU_BYTES = 8, 128, 2**31


class Abilities(NamedTuple):
    """What a worker says of itself."""

    on_cpu: bool
    has_compiler: bool
    built: set[ModelSpec]  # the study's models whose kernels it has


def training_bytes(model: ModelSpec, batch: int) -> int:
    """One run's activations, and its weights with their moments, start, knobs and gradients."""
    return batch * activation_bytes(model) + 8 * 4 * parameter_count(model)


def plan_stacks(
    spec: StudySpec, runs: Sequence[RunId], workers: int, on_cpu: bool
) -> list[list[RunId]]:
    """Even stacks of runs that share a model, enough of them to keep every worker busy."""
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


def next_pause(spec: StudySpec, step: int) -> int:
    """Pauses depend on the spec alone, so an interrupted run makes the same ones."""
    kept = (kept for arm in spec.arms for kept in spec.kept_steps(arm) if kept > step)
    return min((step // SAVE_EVERY + 1) * SAVE_EVERY, *kept)
