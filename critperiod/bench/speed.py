"""The trainer and the batched effect map against plain baselines, on one thread.

Each contender takes turns with its baseline and the median counts, so that a busy moment on the
machine hits both.
"""

import math
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import torch

from critperiod.bench.baseline import PlainRun
from critperiod.errors import CritperiodError
from critperiod.model.device import one_thread
from critperiod.model.initial import random_weights
from critperiod.probe.effects import effect_entries, entry_edit
from critperiod.probe.lab import Lab
from critperiod.spec.edit import Edit
from critperiod.spec.files import load_spec
from critperiod.spec.study import StudySpec
from critperiod.store.records import RunId
from critperiod.training.kernels import build, has_compiler, keep, kernels_for
from critperiod.training.plan import CPU_STACK
from critperiod.training.trainer import Trainer
from critperiod.training.worker import advance, fresh_state

UPDATES = 4 * CPU_STACK  # updates of single runs; the first after a change of turns is slow
STRETCH = 100  # updates in a timed stretch of a whole run: four scorings and one Fisher trace


@one_thread()
def measure() -> dict[str, float | None]:
    """Times every contender, and returns the figures that `critperiod bench` prints.

    Times are per run and update, or per effect map. Without a compiler, its figures are None.
    """
    seconds = math.nan
    with suppress(CritperiodError):  # the other figures stand without a compiler that works
        seconds = _compile_seconds() if has_compiler() else seconds
    compiled = not math.isnan(seconds)
    with torch.random.fork_rng(devices=[]):  # the baseline draws from torch's global state
        found = (
            _time_updates(compiled)
            | _time_whole_run(compiled)
            | _time_effect_maps()
            | _time_talking_models()
        )
    saved = (found["stacked_run_ms"] - found["compiled_run_ms"]) / 1000
    found |= {"compile_seconds": seconds, "break_even_updates": seconds / saved}
    return {name: None if math.isnan(value) else value for name, value in found.items()}


def _compile_seconds() -> float:
    """Times building both kernels at once, as two workers would, with nothing in any cache."""
    spec = load_spec("paper")
    kernels = kernels_for(spec.model, spec.training.batch)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as threads:
        start = time.perf_counter()
        built = list(threads.map(partial(build, folder=Path(folder)), kernels))
        seconds = time.perf_counter() - start
        for kernel, path in zip(kernels, built, strict=True):
            keep(kernel.path(), path.read_bytes())
    return seconds


def _in_turns(rounds: int, *contenders: Callable[[], object] | None) -> list[float]:
    """Runs the contenders in turn, and returns each one's median milliseconds, or NaN for None."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, its_times in zip(contenders, times, strict=True):
            if contender:
                start = time.perf_counter()
                contender()
                its_times.append(1000 * (time.perf_counter() - start))
    return [statistics.median(each or [math.nan]) for each in times]


def _stack(spec: StudySpec, size: int = CPU_STACK) -> list[RunId]:
    return [RunId(arm, seed) for seed, arm in product(range(1000, 1000 + size), spec.arms)][:size]


def _updater(spec: StudySpec, size: int, compiled: bool = False) -> Callable[[], object]:
    """Returns a function that trains a stack for `UPDATES` updates of single runs."""
    stack = _stack(spec, size)
    trainer = Trainer(spec, stack, fresh_state(spec, stack).arrays, 0, "cpu", compiled)
    steps = UPDATES // size
    return lambda: [trainer.update(trainer.batches_at(trainer.step)[0]) for _ in range(steps)]


def _time_updates(compiled: bool) -> dict[str, float]:
    """Times bare updates. Every contender also makes its batches."""
    spec = load_spec("paper")
    plain = PlainRun(spec)
    contenders = {
        "baseline": lambda: plain.train(UPDATES, scored=False),
        "stacked": _updater(spec, CPU_STACK),
        "lone": _updater(spec, 1),
        "catt": _updater(load_spec("paper-catt"), CPU_STACK // 2),
        "compiled": _updater(spec, CPU_STACK, True) if compiled else None,
        "compiled_lone": _updater(spec, 1, True) if compiled else None,
    }
    times = dict(zip(contenders, _in_turns(9, *contenders.values()), strict=True))
    return {
        "train_speedup": times["baseline"] / times["stacked"],
        "compiled_speedup": times["baseline"] / times["compiled"],
    } | {f"{name}_step_ms": each / UPDATES for name, each in times.items()}


def _time_whole_run(compiled: bool) -> dict[str, float]:
    """Times training with scoring. Only ours also hashes its batches and takes the Fisher trace."""
    spec = load_spec("paper")
    plain, stack = PlainRun(spec), _stack(spec)
    state = advance(spec, stack, None, STRETCH, "cpu")
    stretch = partial(advance, spec, stack, state, 2 * STRETCH, "cpu")
    baseline, stacked, quick = _in_turns(
        3, lambda: plain.train(STRETCH), stretch, partial(stretch, True) if compiled else None
    )
    return {
        "run_speedup": baseline * CPU_STACK / stacked,
        "compiled_run_speedup": baseline * CPU_STACK / quick,
        "baseline_run_ms": baseline / STRETCH,
        "stacked_run_ms": stacked / STRETCH / CPU_STACK,
        "compiled_run_ms": quick / STRETCH / CPU_STACK,
    }


def _time_talking_models() -> dict[str, float]:
    """Times each arm of three talking studies, the last of which has an image encoder."""
    return {
        f"{name}_{arm.replace('-', '_')}_ms": cost
        for name in ("caption", "answer", "relation")
        for arm, cost in update_costs(load_spec(f"confounded-{name}"), rounds=41).items()
    }


def _time_effect_maps() -> dict[str, float]:
    """Times both effect maps of one group."""
    lab, like = Lab("paper", "late", 0, 600), Edit(layer=0, source="partner")
    sizes = {"heads": len(lab.model.heads), "words": len(lab.model.tokens)}
    edits = [
        entry_edit(like, layer, by, index)
        for by, layer in product(sizes, lab.model.layers)
        for index in range(sizes[by])
    ]
    one_by_one, batched = _in_turns(
        30,
        lambda: [lab.sweep([[edit]], [0]) for edit in edits],
        lambda: effect_entries(lab, like, [0]),
    )
    return {
        "sweep_speedup": one_by_one / batched,
        "cell_by_cell_ms": one_by_one,
        "batched_ms": batched,
    }


def update_costs(spec: StudySpec, rounds: int = 7) -> dict[str, float]:
    """Returns each arm's milliseconds for one eager update of a lone run. The arms take turns.

    It counts this thread's time alone, so torch must be kept to one thread.
    """
    trainers = {}
    for arm in spec.arms:
        weights = random_weights(spec.model_of(arm), "timing")[None]
        arrays = {"weights": weights, "first_moment": 0 * weights, "second_moment": 0 * weights}
        trainers[arm] = Trainer(spec, [RunId(arm, 1000)], arrays, 0, "cpu")
    times: dict[str, list[float]] = {arm: [] for arm in trainers}
    for step in range(min(rounds, spec.steps)):
        for arm, trainer in trainers.items():
            start = time.thread_time()
            trainer.update(trainer.batches_at(step)[0])
            times[arm].append(1000 * (time.thread_time() - start))
    return {arm: statistics.median(each) for arm, each in times.items()}
