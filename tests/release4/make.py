"""Writes home.zip with release 4. From the repository's root:

commit=$(git log -1 --format=%h -- tests/release4/home.zip)
old=$(mktemp -d) && git archive "$commit" | tar -x -C "$old"
PYTHONPATH="$old:$old/tests" .venv/bin/python tests/release4/make.py

It holds only what this release stores in another form than release 3.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from headless import run_page
from release3.make import ALONE, numbers_of
from release3.make_jobs import OPTIONS, SMALL
from release3.make_workspace import upload
from sheets import finished, mark
from tiny import tiny_spec

import critperiod as cp
from critperiod.training import jobs

AXES = {
    "kind": {"causal": {"model.catt.dictionary": 2, "model.two_way": True}},
    "training.rate": [0.1],
    "world.objects": [4],
}
PAIRS = "caption,foil\na red cup,a blue cup\na dog,a cat\nold coins,old stamps\n"
KEPT_SCORES = "caption_score,foil_score\n11,1\n12,1\n"  # for the second and the third pair
LANGUAGE_MODEL, PICTURE_MODEL = "~/language", "~/pictures"


def labeled(widgets, start):
    return next(each for each in widgets if each.label.startswith(start))


def store_studies(home):
    spec = tiny_spec(task="answer", **SMALL)
    sweep = cp.sweep(spec, AXES, home / "studies/swept", arms=["late"], **ALONE)
    more_seeds = sweep.spec.changed(study=sweep.spec.study.changed(seeds="0-1"))
    jobs.stop(jobs.submit_sweep(more_seeds, "cpu", "swept").study)
    crowded = {"task": "answer", "world__objects": 3, "streams__control__deficit": "no-red"}
    impaired = cp.run(tiny_spec(name="impaired", **crowded, **SMALL), seeds=0, **OPTIONS)
    return {study.name: numbers_of(study) for study in (*sweep.studies, impaired)}


def store_workspace(models):
    import tiny_pretrained  # only now: the tests that import this file need no transformers

    os.environ["HOME"] = models
    tiny_pretrained.language_model(Path(LANGUAGE_MODEL).expanduser())
    tiny_pretrained.matcher(Path(PICTURE_MODEL).expanduser())

    app = run_page("foils")
    labeled(app.file_uploader, "Your captions").set_value(("pairs.csv", PAIRS.encode(), "")).run()
    mark(app, "reject", 0).run()
    labeled(app.file_uploader, "Scores").set_value(("kept.csv", KEPT_SCORES.encode(), "")).run()
    mark(app, "reject", 1).run()
    labeled(app.text_input, "Language model").set_value(LANGUAGE_MODEL).run()
    finished(labeled(app.button, "Check").click().run())

    app = run_page("score")
    labeled(app.text_input, "**Or run").set_value(PICTURE_MODEL)
    labeled(app.button, "Score").click().run()

    app = run_page("evidence", view="curves")
    for arm, cost in (("early", 1), ("late", 5)):
        rows = "step,cost\n" + "".join(f"{step},{cost}\n" for step in range(4))
        upload(app, 0, f"{arm}-seed0.csv", rows.encode())
    labeled(app.multiselect, "Two twins").set_value(["early", "late"]).run()
    labeled(app.text_input, "Three readings").set_value("1, 2, 3").run()
    labeled(app.number_input, "Smallest gap").set_value(0.5).run()
    labeled(app.selectbox, "Better is").set_value(True).run()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as models:
        os.environ["CRITPERIOD_HOME"] = folder
        recorded = store_studies(Path(folder))
        store_workspace(models)
        Path(folder, "model-cache.sqlite").unlink()  # it refills by itself
        Path(folder, "key").unlink(missing_ok=True)
        Path(folder, "numbers.json").write_text(json.dumps(recorded))
        shutil.make_archive(str(Path(__file__).with_name("home")), "zip", folder)
