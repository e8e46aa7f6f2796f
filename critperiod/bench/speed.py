"""The trainer and the batched effect map against plain baselines, on one thread.

Each contender takes turns with its baseline and the median counts, so that a busy moment on the
machine hits both.
"""

import statistics
import time
from collections.abc import Callable
from itertools import product

import torch

from critperiod.bench.baseline import PlainRun
from critperiod.model.threads import one_thread
from critperiod.probe.effects import cell_edit, effect_cells
from critperiod.probe.lab import Lab
from critperiod.spec.edit import Edit
from critperiod.spec.files import load_spec
from critperiod.spec.study import StudySpec
from critperiod.store.records import RunId
from critperiod.training.plan import CPU_STACK
from critperiod.training.trainer import Trainer
from critperiod.training.worker import advance, fresh_state

STRETCH = 100  # updates in a timed stretch of a whole run: four scorings and one Fisher trace


@one_thread()
def measure() -> dict[str, float]:
    """Times are in milliseconds, per run and update or per effect map."""
    with torch.random.fork_rng(devices=[]):  # the baseline draws from torch's global state
        return _step() | _whole_run() | _sweep()


def _in_turns(rounds: int, *contenders: Callable[[], object]) -> list[float]:
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, own in zip(contenders, times, strict=True):
            start = time.perf_counter()
            contender()
            own.append(1000 * (time.perf_counter() - start))
    return [statistics.median(own) for own in times]


def _stack(spec: StudySpec, size: int = CPU_STACK) -> list[RunId]:
    return [RunId(arm, seed) for seed, arm in product(range(1000, 1000 + size), spec.arms)][:size]


def _updater(spec: StudySpec, size: int) -> Callable[[], object]:
    stack = _stack(spec, size)
    trainer = Trainer(spec, stack, fresh_state(spec, stack).arrays, 0, "cpu")
    return lambda: trainer.update(trainer.next_batches()[0])


def _step() -> dict[str, float]:
    """Both sides make their own batches."""
    spec, catt_size = load_spec("paper"), CPU_STACK // 2
    plain = PlainRun(spec)
    baseline, stacked, catt = _in_turns(
        30,
        lambda: plain.train(CPU_STACK, scored=False),
        _updater(spec, CPU_STACK),
        _updater(load_spec("paper-catt"), catt_size),
    )
    return {
        "train_speedup": baseline / stacked,
        "baseline_step_ms": baseline / CPU_STACK,
        "stacked_step_ms": stacked / CPU_STACK,
        "catt_step_ms": catt / catt_size,
    }


def _whole_run() -> dict[str, float]:
    """With scoring. Only our side also hashes its batches and takes the Fisher trace."""
    spec = load_spec("paper")
    plain, stack = PlainRun(spec), _stack(spec)
    state = advance(spec, stack, None, STRETCH, "cpu")
    baseline, stacked = _in_turns(
        3, lambda: plain.train(STRETCH), lambda: advance(spec, stack, state, 2 * STRETCH, "cpu")
    )
    return {
        "run_speedup": baseline * CPU_STACK / stacked,
        "baseline_run_ms": baseline / STRETCH,
        "stacked_run_ms": stacked / STRETCH / CPU_STACK,
    }


def _sweep() -> dict[str, float]:
    """Both effect maps of one group."""
    lab, like = Lab("paper", "late", 0, 600), Edit(layer=0, source="partner")
    sizes = {"heads": len(lab.model.heads), "words": len(lab.model.tokens)}
    edits = [
        cell_edit(like, layer, by, index)
        for by, layer in product(sizes, lab.model.layers)
        for index in range(sizes[by])
    ]
    singly, batched = _in_turns(
        30,
        lambda: [lab.sweep([[edit]], [0]) for edit in edits],
        lambda: effect_cells(lab, like, [0]),
    )
    return {"sweep_speedup": singly / batched, "cell_by_cell_ms": singly, "batched_ms": batched}
