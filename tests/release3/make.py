"""Writes home.zip with release 3, which is commit 91699fe. From the repository's root:

old=$(mktemp -d) && git archive 91699fe | tar -x -C "$old"
PYTHONPATH="$old:$old/tests" .venv/bin/python tests/release3/make.py
"""

import contextlib
import json
import os
import shutil
import tempfile
from pathlib import Path

from tiny import tiny_spec

import critperiod as cp
from critperiod.cli.main import app

PLAIN = {"width": 4, "layers": 1, "heads": 1, "mlp": 2}
SMALL = {
    "causal_tests": [],
    "model": PLAIN | {"image_layers": 1},
    "evaluation": {"groups": 4, "every": 4, "splits": ["held-out"], "foils": ["color", "shape"]},
}
ALONE = {"seeds": 0, "workers": 1}


def stop_halfway(done, total):
    if 2 * done >= total:
        raise KeyboardInterrupt


def numbers_of(study):
    return {
        "margins": study.metrics["margin"].tolist(),
        "scores": cp.Lab(study, *study.checkpoints[-1]).scores().ravel()[:8].tolist(),
    }


def store(home):
    catt = {"arms__late__model": {"catt": {"dictionary": 2}}}
    encoder = cp.run(tiny_spec(name="encoder", task="caption", **SMALL, **catt), **ALONE)
    tuned = cp.fork("encoder", task="answer", steps=2, out=home / "studies/tuned", **ALONE)
    with contextlib.suppress(KeyboardInterrupt):
        cp.run(tiny_spec(name="stopped", **SMALL), on_progress=stop_halfway, **ALONE)
    deleted = cp.run(tiny_spec(name="deleted", **SMALL | {"model": PLAIN}), **ALONE)
    numbers = {study.name: numbers_of(study) for study in (encoder, tuned, deleted)}
    (home / "numbers.json").write_text(json.dumps(numbers))
    app(["delete", "deleted", "--yes"], standalone_mode=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CRITPERIOD_HOME"] = folder
        store(Path(folder))
        shutil.make_archive(str(Path(__file__).with_name("home")), "zip", folder)
