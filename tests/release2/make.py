"""Writes home.zip. Run it with the code of release 2: PYTHONPATH=CHECKOUT:tests python make.py."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from tiny import tiny_spec

import critperiod as cp

SMALL = {
    "causal_tests": [],
    "model": {"width": 4, "layers": 1, "heads": 1, "mlp": 2},
    "evaluation": {"groups": 4, "every": 4, "splits": ["held-out"], "foils": ["color", "shape"]},
}


def stop_halfway(done, total):
    if 2 * done >= total:
        raise KeyboardInterrupt


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["CRITPERIOD_HOME"] = home
        catt = {"arms__late__model": {"catt": {"dictionary": 2}}, "probes": "readings"}
        cp.run(tiny_spec(name="older", **SMALL, **catt), seeds="0-1", workers=1)
        cp.fork("older", "late", 8, steps=2, rate=0.1, seeds=0, workers=1)
        with contextlib.suppress(KeyboardInterrupt):
            talker = tiny_spec(name="stopped", task="caption", **SMALL)
            cp.run(talker, seeds=0, workers=1, on_progress=stop_halfway)
        axis = {"model.catt.dictionary": [2]}
        cp.sweep(tiny_spec(**SMALL), axis, Path(home, "studies/swept"), seeds=0, workers=1)
        shutil.make_archive(str(Path(__file__).with_name("home")), "zip", home)
