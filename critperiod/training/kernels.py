"""Compiled training: the functions of `step`, built once into libraries and kept on disk.

A kernel takes one run, and a stack calls it for each of its runs. So one compilation serves every
stack size, a lone run is as quick as a stacked one, and a run's tensors stay in the CPU's cache.
PyTorch's compiler is used ahead of time (AOTInductor), because a kept kernel then loads in
milliseconds, where `torch.compile` would trace the model again in every worker.
"""

import hashlib
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import torch
from filelock import FileLock
from torch import Tensor

from critperiod.errors import CritperiodError
from critperiod.model.model import Model
from critperiod.model.transformer import Inputs
from critperiod.spec.base import Spec
from critperiod.spec.model import ModelSpec
from critperiod.store.catalog import home
from critperiod.store.files import attempt_to, write_atomically
from critperiod.store.records import checksum

SCORED_IMAGES = 64  # in one call

_PACKAGE = Path(__file__).parents[1]
# The sources that a kernel is made from. When one changes, kernels are built again.
_TRACED = (
    "model/*.py",
    "spec/model.py",
    "spec/task.py",
    "spec/vocabulary.py",
    "world/language.py",
    "training/step.py",
    "training/kernels.py",
    "training/compiling.py",
    "training/products.py",
)


class Kernel(Spec):
    """One function of `step`, to be compiled for one model and batch size."""

    function: Literal["update", "scores"]
    model: ModelSpec
    batch: int

    def path(self) -> Path:
        """Returns its library's file. Models that differ only in their first weights share one."""
        shape = self.model.model_dump_json(exclude={"catt": {"start", "merge"}})
        key = checksum(f"{shape} {self.batch} {_platform()}".encode())[:16]
        return home() / "kernels" / key / f"{self.function}.so"

    def is_built(self) -> bool:
        return _loads(self.path())


@cache
def _platform() -> str:
    """Returns a hash of all else that a kernel depends on.

    The processor is part of it, as machines can share a data folder.
    """
    sources = [path.read_bytes() for name in _TRACED for path in sorted(_PACKAGE.glob(name))]
    processor = sorted(torch.cpu.get_capabilities().items())
    return checksum(repr((version("torch"), sys.platform, processor, sources)).encode())


def has_compiler() -> bool:
    usual = {"win32": "cl", "darwin": "clang++"}.get(sys.platform, "g++")  # as PyTorch chooses
    return bool(shutil.which(os.environ.get("CXX", usual)))


def kernels_for(model: ModelSpec, batch: int) -> list[Kernel]:
    return [Kernel(function=name, model=model, batch=batch) for name in ("update", "scores")]


def build(kernel: Kernel, folder: Path | None = None) -> Path:
    """Compiles a kernel unless it is built, and returns its library's path.

    The compiler runs in a process of its own, which takes its memory and warnings with it.
    """
    path = (folder / kernel.path().name if folder else kernel.path()).resolve()
    with attempt_to(f"write to {path.parent}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _loads(path):
                _compile(kernel, path)
                load(path)
    return path


def keep(path: Path, library: bytes) -> None:
    """Stores a library, with its checksum beside it."""
    write_atomically(path, library)
    write_atomically(path.with_suffix(".sha256"), hashlib.sha256(library).digest())


def _loads(path: Path) -> bool:
    """Whether a library is whole and can be loaded.

    The checksum comes first, because loading a library that was cut short kills the process.
    """
    with suppress(OSError, CritperiodError):
        if hashlib.sha256(path.read_bytes()).digest() == path.with_suffix(".sha256").read_bytes():
            return bool(load(path.resolve()))
    return False


def _compile(kernel: Kernel, path: Path) -> None:
    module = [sys.executable, "-m", "critperiod.training.compiling"]
    command = [*module, kernel.model_dump_json(), str(path), str(os.getpid())]
    with tempfile.TemporaryDirectory() as scratch:  # for the compiler's own files
        settings = os.environ | {"TORCHINDUCTOR_CACHE_DIR": scratch}
        ended = subprocess.run(command, cwd=_PACKAGE.parent, env=settings, capture_output=True)
    if ended.returncode:
        write_atomically(log := kernel.path().with_suffix(".log"), ended.stdout + ended.stderr)
        raise CritperiodError(f"the compiler failed, and its output is in {log}")


@cache
def load(path: Path) -> Callable[[list[Tensor]], list[Tensor]]:
    """Loads a library as a function.

    A kernel checks nothing: its arguments must be contiguous, and shaped as it was built.
    """
    try:
        runner = torch._C._aoti.AOTIModelContainerRunnerCpu(str(path), 1)
    except RuntimeError as error:
        raise CritperiodError(f"cannot load {path}: {error}") from None
    return runner.run


class Compiled:
    """A model's kernels, applied to each run of a stack."""

    def __init__(self, model: ModelSpec, batch: int) -> None:
        self._update, self._scores = (load(build(kernel)) for kernel in kernels_for(model, batch))

    def update(self, *tensors: Tensor) -> Tensor:
        """Does `step.update`. The first three tensors are contiguous, so they change in place."""
        runs = zip(*(tensor.contiguous().split(1) for tensor in tensors), strict=True)
        return torch.cat([self._update(list(run))[0] for run in runs])

    def score(self, model: Model, inputs: Inputs) -> Tensor:
        """Scores the inputs with each run's weights, in parts of the kernel's fixed size."""
        count = inputs.words.shape[1]
        padded = torch.arange(math.ceil(count / SCORED_IMAGES) * SCORED_IMAGES) % count
        parts = [[t.index_select(1, part) for t in inputs] for part in padded.split(SCORED_IMAGES)]
        runs = [
            torch.cat([self._scores([weights, *part])[0] for part in parts], 1)
            for weights in model.weights.split(1)
        ]
        return torch.cat(runs)[:, :count]
