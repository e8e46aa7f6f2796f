"""Writes jobs.zip with release 3, which is commit 91699fe. From the repository's root:

old=$(mktemp -d) && git archive 91699fe | tar -x -C "$old"
PYTHONPATH="$old:$old/tests" .venv/bin/python tests/release3/make_jobs.py
"""

import os
import shutil
import tempfile
from pathlib import Path

from tiny import tiny_spec

import critperiod as cp
from critperiod.training import jobs

SMALL = {
    "causal_tests": [],
    "model": {"width": 4, "layers": 1, "heads": 1, "mlp": 2},
    "evaluation": {"groups": 4, "every": 4, "splits": ["held-out"], "foils": ["color"]},
}


def without_red(cells):
    cells[..., 0] = 0
    return cells


OPTIONS = {"workers": 1, "deficits": {"no-red": without_red}}


def store(home):
    axis, folder = {"model.catt.dictionary": [2]}, home / "studies/designs"
    sweep = cp.sweep(tiny_spec(**SMALL), axis, folder, seeds=0, arms=["late"], workers=1)
    more_seeds = sweep.spec.changed(study=sweep.spec.study.changed(seeds="0-1"))
    jobs.stop(jobs.submit_sweep(more_seeds, "cpu", "designs").study)
    impaired = tiny_spec(name="impaired", streams__control__deficit="no-red", **SMALL)
    cp.run(impaired, seeds=0, **OPTIONS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CRITPERIOD_HOME"] = folder
        store(Path(folder))
        shutil.make_archive(str(Path(__file__).with_name("jobs")), "zip", folder)
