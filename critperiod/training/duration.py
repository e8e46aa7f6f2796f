"""A rough forecast of training time on this machine's CPU, from costs measured on one core."""

from collections.abc import Sequence

import joblib

from critperiod.spec.layout import parameter_count
from critperiod.spec.model import ModelSpec
from critperiod.spec.study import StudySpec
from critperiod.store.records import RunId
from critperiod.training.plan import plan_stacks

# Seconds, for the default model.
START = 5.0
STACK_UPDATE = 0.0046  # whatever the number of runs in the stack
EXAMPLE = 0.0064 / 32
GROUP = 0.030 / 512


def forecast_seconds(spec: StudySpec, runs: Sequence[RunId], cores: int | None = None) -> float:
    """For training `runs` from the start. Causal tests are left out."""
    if not runs:
        return 0.0
    workers = min(len(runs), cores or joblib.cpu_count(only_physical_cores=True))
    evaluation, usual = spec.evaluation, parameter_count(ModelSpec())
    scored = evaluation.groups * len(spec.milestones)
    scored += evaluation.curve_groups * (spec.steps // evaluation.every)
    run = spec.steps * spec.training.batch * EXAMPLE + scored * len(evaluation.sets) * GROUP
    total = 0.0
    for stack in plan_stacks(spec, runs, workers, on_cpu=True):
        model = spec.model_of(stack[0].arm)
        size = parameter_count(model) / usual
        total += (spec.steps * STACK_UPDATE + len(stack) * run * size) * len(model.branches)
    return START + total / workers


def describe_seconds(seconds: float) -> str:
    """No more exact than a forecast deserves."""
    if seconds < 87.5:
        return f"{max(5, 5 * round(seconds / 5))} s"
    if seconds < 5400:
        return f"{max(2, round(seconds / 60))} min"
    return f"{seconds / 3600:.1f} h"
