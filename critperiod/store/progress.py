"""Unfinished training: a stack's whole state as one file, and a study as it stands meanwhile."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field, StrictInt, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from critperiod.store.encoding import metric_columns
from critperiod.store.files import READ_RETRIES, attempt_to, retry_if_denied, write_atomically
from critperiod.store.records import Document, RunId, RunLog, damaged
from critperiod.store.study import Study

if TYPE_CHECKING:
    import pandas as pd

PROGRESS = "progress"

# A diverged run's NaN is stored as text, so a number is tried before a word.
MetricRow = tuple[Annotated[StrictInt | float | str, Field(union_mode="left_to_right")], ...]


class RunProgress(Document):
    """The rows and the log that an unfinished run has gathered so far."""

    run: RunId
    log: RunLog
    metrics: list[MetricRow] = []
    layers: list[tuple[int, str, float, float]] = []


class StackProgress(Document):
    """How far a stack has come. A stack is a list of runs that train side by side."""

    step: int = 0
    runs: list[RunProgress]
    device: str = ""
    compiled: bool = False
    versions: dict[str, str] = {}

    def copy_to_extend(self) -> "StackProgress":
        """Returns a copy that training can add to. It shares the rows, which are many tuples."""
        runs = [
            run.model_copy(
                update={
                    "log": run.log.model_copy(deep=True),
                    "metrics": list(run.metrics),
                    "layers": list(run.layers),
                }
            )
            for run in self.runs
        ]
        return self.model_copy(update={"runs": runs})


@dataclass(frozen=True)
class StackState:
    """All that a stack needs to go on training: its progress, weights and moments."""

    progress: StackProgress
    # initial, weights, first_moment and second_moment, each (runs, parameters)
    arrays: dict[str, np.ndarray]

    def __getitem__(self, rows: slice) -> "StackState":
        progress = self.progress.model_copy(update={"runs": self.progress.runs[rows]})
        return StackState(progress, {name: array[rows] for name, array in self.arrays.items()})

    @staticmethod
    def join(parts: Sequence["StackState"]) -> "StackState":
        runs = [run for part in parts for run in part.progress.runs]
        arrays = {n: np.concatenate([part.arrays[n] for part in parts]) for n in parts[0].arrays}
        return StackState(parts[0].progress.model_copy(update={"runs": runs}), arrays)


def state_path(study: Path, stack: list[RunId]) -> Path:
    """Returns the file of a stack's state, which is named after its first run."""
    return study / PROGRESS / f"{stack[0].arm}.{stack[0].seed}.safetensors"


def state_paths(study: Path) -> list[Path]:
    # Not `glob`, which takes a closed folder for an empty one.
    with attempt_to(f"read {study / PROGRESS}"), suppress(FileNotFoundError):
        return sorted(p for p in (study / PROGRESS).iterdir() if p.suffix == ".safetensors")
    return []


def remove_state(path: Path) -> None:
    with attempt_to(f"remove {path}"):
        retry_if_denied(lambda: path.unlink(missing_ok=True))


def write_state(path: Path, state: StackState) -> None:
    write_atomically(path, save(state.arrays, {"progress": state.progress.model_dump_json()}))


def read_state(path: Path, with_arrays: bool = True) -> StackState | None:
    """Reads a stack's state. Returns None if the stack has not started, or has just finished."""
    with attempt_to(f"read {path}"):
        return retry_if_denied(lambda: _read_state(path, with_arrays), READ_RETRIES)


def _read_state(path: Path, with_arrays: bool) -> StackState | None:
    try:
        # Opened twice, because safetensors calls every file that it cannot open "not found".
        with path.open("rb"), safe_open(path, "numpy") as file:
            progress = StackProgress.model_validate_json((file.metadata() or {})["progress"])
            names = file.keys() if with_arrays else []
            return StackState(progress, {name: file.get_tensor(name) for name in names})
    except FileNotFoundError:
        return None
    except (SafetensorError, ValidationError, KeyError):
        raise damaged(path, "delete it to train those runs again from the start") from None


@dataclass(frozen=True)
class Snapshot:
    """A study as it stands during training, with its unfinished runs."""

    study: Study
    steps: dict[RunId, int]  # the saved step of every planned run
    metrics: "pd.DataFrame"  # a row per arm, seed, step, split and foil
    flagged: dict[RunId, str]

    @property
    def seeds(self) -> list[int]:
        return sorted({run.seed for run in self.steps})

    @property
    def done(self) -> int:
        """The updates that are saved, over all runs."""
        return sum(self.steps.values()) - len(self.steps) * self.study.spec.start

    @property
    def total(self) -> int:
        """The updates that are planned, over all runs."""
        return len(self.steps) * self.study.spec.updates


def take_snapshot(folder: Path, load: Callable[[Path], Study] = Study) -> Snapshot:
    """Reads a study that may be training. It needs no lock and reads no weights."""
    import pandas as pd  # only now: training starts sooner without it

    # States first: a stack that finishes meanwhile is then found among the finished runs.
    paths = state_paths(folder)
    states = [state for path in paths if (state := read_state(path, with_arrays=False))]
    study = load(folder)
    steps = {run: study.spec.start for stack in study.manifest.stacks for run in stack}
    steps |= dict.fromkeys(study.runs, study.spec.steps)
    flagged = dict(study.flagged)
    rows = []
    for state in states:
        for entry in state.progress.runs:
            if entry.run not in study.runs:
                steps[entry.run] = state.progress.step
                rows += [(*entry.run, *row) for row in entry.metrics]
                # It is too soon to say "learned nothing".
                if entry.log.diverged:
                    flagged[entry.run] = "diverged"
    metrics = study.metrics.drop(columns="phase")
    columns = ["arm", "seed", *metric_columns(study.spec)]
    unfinished = pd.DataFrame(
        [dict(zip(columns, row, strict=False)) for row in rows], columns=metrics.columns
    )
    metrics = pd.concat([metrics, unfinished.astype(metrics.dtypes)], ignore_index=True)
    return Snapshot(study, steps, metrics, flagged)
