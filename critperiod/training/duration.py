"""A forecast of training time: what each piece of work costs, at this machine's measured pace."""

import time
from collections.abc import Sequence
from functools import lru_cache

import joblib
import numpy as np

from critperiod.spec.layout import parameter_count
from critperiod.spec.model import ModelSpec
from critperiod.spec.study import StudySpec
from critperiod.store.records import RunId
from critperiod.training.compile_choice import choose_compiled, has_compiler, kernel_folder
from critperiod.training.plan import Abilities, plan_stacks

# Seconds for the default model, on a machine where the trial of `measure_pace` takes TRIAL.
TRIAL = 0.0034
START, COMPILING = 2.0, 60.0
WATCHED = 1.5  # a page that draws the curves takes its share, if training has every core
STACK_UPDATE = 0.0090  # whatever the number of runs in the stack; compiling removes it
EXAMPLE, GROUP, FISHER = 0.0070 / 32, 0.00015, 0.10
COMPILED_SHARE = 0.65  # of the cost of examples and groups


def forecast_seconds(
    spec: StudySpec, runs: Sequence[RunId], cores: int | None = None, pace: float | None = None
) -> float:
    """For training `runs` from the start, as `--compile auto` would. Causal tests are left out."""
    if not runs:
        return 0.0
    cores = cores or joblib.cpu_count(only_physical_cores=True)
    workers = min(len(runs), cores)
    evaluation, batch = spec.evaluation, spec.training.batch
    models = {spec.model_of(arm) for arm in {run.arm for run in runs}}
    built = {model for model in models if len([*kernel_folder(model, batch).glob("*.so")]) > 1}
    able = [Abilities(True, has_compiler(), built)] * workers
    compiled, _ = choose_compiled("auto", able, models, len(runs) * spec.steps)

    scored = evaluation.groups * len(spec.milestones)
    scored += evaluation.curve_groups * (spec.steps // evaluation.every)
    run = spec.steps * batch * EXAMPLE + scored * len(evaluation.sets) * GROUP
    run *= COMPILED_SHARE if compiled else 1
    run += FISHER * (spec.steps // evaluation.fisher_every + 1)
    overhead, total = 0 if compiled else spec.steps * STACK_UPDATE, 0.0
    for stack in plan_stacks(spec, runs, workers, on_cpu=True):
        model = spec.model_of(stack[0].arm)
        size = parameter_count(model) / parameter_count(ModelSpec())
        total += (overhead + len(stack) * run * size) * len(model.branches)
    compiling = sum(COMPILING * m.layers / 3 * len(m.branches) for m in models - built) * compiled
    total *= WATCHED if workers == cores else 1
    return (START + compiling + total / workers) * (pace or measure_pace(time.time() // 60))


@lru_cache(maxsize=1)
def measure_pace(_minute: float) -> float:
    """Times arithmetic of a layer's size and kind. With NumPy, as PyTorch takes seconds to load."""
    weights, tokens = np.full((48, 48), 1 / 48, np.float32), np.ones((48, 5, 16), np.float32)
    times = []
    for _ in range(15):
        start = time.perf_counter()
        for _ in range(60):
            mapped = (weights @ tokens.reshape(48, -1)).reshape(tokens.shape)
            np.exp((mapped[:, None] * mapped[:, :, None]).mean(1))
        times.append(time.perf_counter() - start)
    return min(times) / TRIAL  # the others may have waited for the page itself


def describe_seconds(seconds: float) -> str:
    """No more exact than a forecast deserves."""
    if seconds < 87.5:
        return f"{max(5, 5 * round(seconds / 5))} s"
    if seconds < 5400:
        return f"{max(2, round(seconds / 60))} min"
    return f"{seconds / 3600:.1f} h"
