"""Which runs train together, and where training pauses to be saved."""

import math
from collections.abc import Sequence

import numpy as np

from critperiod.spec.layout import parameter_count
from critperiod.spec.study import StudySpec
from critperiod.store.records import RunId

SAVE_EVERY = 50

# Runs of the default size in a stack. A CPU gains nothing past 8; a GPU is bounded by memory only.
CPU_STACK, GPU_STACK = 8, 128
_DEFAULT_WORK = 32 * 86_401


def plan_stacks(
    spec: StudySpec, runs: Sequence[RunId], workers: int, on_cpu: bool
) -> list[list[RunId]]:
    """Even stacks of runs that share a model, enough of them to keep every worker busy."""
    stacks: list[list[RunId]] = []
    models = {arm: spec.model_of(arm) for arm in spec.arms}
    for model in dict.fromkeys(models[run.arm] for run in runs):
        alike = [run for run in runs if models[run.arm] == model]
        work = max(spec.training.batch, 32) * parameter_count(model) * len(model.branches)
        most = CPU_STACK if on_cpu else GPU_STACK
        largest = max(1, min(most, round(most * _DEFAULT_WORK / work)))
        count = min(len(alike), workers * math.ceil(len(alike) / largest / workers))
        stacks += [[alike[i] for i in part] for part in np.array_split(range(len(alike)), count)]
    return stacks


def next_pause(spec: StudySpec, step: int) -> int:
    """Pauses depend on the spec alone, so an interrupted run makes the same ones."""
    kept = (kept for arm in spec.arms for kept in spec.kept_steps(arm) if kept > step)
    return min((step // SAVE_EVERY + 1) * SAVE_EVERY, *kept)
