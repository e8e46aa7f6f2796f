"""Training on a CUDA GPU, against plain PyTorch on that GPU and against this machine's CPU."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from unittest.mock import patch

import joblib
import torch

from critperiod import load_spec
from critperiod.bench.baseline import PlainRun
from critperiod.store.records import RunId
from critperiod.training.trainer import Trainer
from critperiod.training.worker import advance, fresh_state

PAPER, UPDATES = load_spec("paper"), 30


def milliseconds(update):
    """The median of five rounds, after one that warms up."""
    rounds = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(UPDATES):
            update()
        torch.cuda.synchronize()
        rounds.append(1000 * (time.perf_counter() - start) / UPDATES)
    return statistics.median(rounds[1:])


def stack_of(pairs):
    return [RunId(arm, 1000 + seed) for seed in range(pairs) for arm in PAPER.arms]


def updater(stack):
    trainer = Trainer(PAPER, stack, fresh_state(PAPER, stack).arrays, 0, "cuda")
    return lambda: trainer.update(trainer.batches_at(trainer.step)[0])


def updates(pairs):
    """One update of all runs, with the making of its batches."""
    stack = stack_of(pairs)
    plain = milliseconds(PlainRun(PAPER, "cuda").update) * len(stack)
    with patch("critperiod.training.trainer.CudaGraph", lambda function, _: function):
        eager = milliseconds(updater(stack))
    graph = milliseconds(updater(stack))
    times = {"plain_ms": plain, "eager_ms": eager, "graph_ms": graph}
    return {"pairs": pairs, **times, "times_as_fast": plain / graph}


def peak_memory(pairs):
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    state = None
    for until in (50, 100, 150):
        state = advance(PAPER, stack_of(pairs), state, until, "cuda")
    return {"pairs": pairs, "peak_gb": torch.cuda.max_memory_reserved() / 1e9}


def whole_command(study, seeds):
    """From the start of `critperiod run` to its end, with saving and any causal test."""
    found = {"study": study, "seeds": seeds}
    for device in ("cuda", "cpu"):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "critperiod", "run", study, "--seeds", seeds]
            command += ["--device", device, "--compile", "off", "--out", f"{folder}/study"]
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            found[f"{device}_s"] = time.perf_counter() - start
    return found | {"times_as_fast": found["cpu_s"] / found["cuda_s"]}


def show(found):
    print(json.dumps(found), flush=True)


if __name__ == "__main__":
    if not torch.cuda.is_available():
        print("There is no CUDA GPU, so none is timed.")
        sys.exit()
    show({"gpu": torch.cuda.get_device_name(), "cores": joblib.cpu_count(only_physical_cores=True)})
    for pairs in (1, 20):
        show(updates(pairs))
    for pairs in (20, 64):
        show(peak_memory(pairs))
    show(whole_command("classroom", "1000"))
    show(whole_command("paper", "1000-1019"))
