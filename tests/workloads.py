"""A study that trains in a second, and ways to watch real processes train it."""

import time

import psutil

from critperiod.spec.study import StudySpec
from critperiod.store.progress import PROGRESS


def small_spec(name="tiny", block=30, tail=20, **changes):
    def arm(*blocks):
        phases = [{"name": stream, "streams": [stream], "steps": block} for stream in blocks]
        return {"phases": [*phases, {"name": "tail", "streams": list(blocks), "steps": tail}]}

    fields = {
        "name": name,
        "seeds": "0",
        "contrasts": [["early", "late"]],
        "matched": [["early", "late"]],
        "readings": {"blocks": 2 * block, "tail": 2 * block + tail},
        "model": {"width": 8, "layers": 1, "heads": 1, "mlp": 8},
        "training": {"batch": 4},
        "evaluation": {
            "splits": ["held-out"],
            "foils": ["color"],
            "groups": 8,
            "curve_groups": 4,
            "every": 50,
            "fisher_every": 5000,
        },
        "streams": {"relational": {}, "control": {"conjunctions": "all", "clause_order": "random"}},
        "arms": {"early": arm("relational", "control"), "late": arm("control", "relational")},
    }
    return StudySpec.parse(fields | changes)


def wait_for(condition, seconds=180):
    """Returns the condition's first true value. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def has_progress(folder):
    return any((folder / PROGRESS).glob("*.safetensors"))


def results(folder):
    """Every byte of the runs: scores, weights, losses and batch hashes."""
    files = (path for path in (folder / "runs").rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def has_ended(process):
    """An orphan stays a zombie where nothing reaps it, as in some containers."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
