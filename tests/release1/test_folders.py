"""The files that release 1 left with its users still open, resume, import and grow."""

import json
from hashlib import sha256

import pandas as pd
import pytest
from headless import live_parts, run_page
from PIL import Image
from release1.recorded import DATA, recorded, restore

from critperiod import Lab, load_spec, open_study, run, summarize

HASHES = ("initial_hash", "multiset_hash", "order_hash")
ARMS = ("early", "late", "therapy")


@pytest.fixture(autouse=True)
def studies(home):
    restore(home)
    return home / "studies"


def read(path):
    return json.loads(path.read_text("utf-8"))


def hashes(study, arm, seed):
    record = read(study.folder / "runs" / arm / str(seed) / "run.json")
    return [record[field] for field in HASHES]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_has_the_tables(study, name):
    for table in ("metrics", "layers"):
        expected = pd.read_csv(DATA / f"{name}-{table}.csv")
        found = getattr(study, table)[list(expected)]
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-5, atol=0)


def assert_scores_like(name, study, trained_here=False):
    rows = {(arm, seed, step): row for arm, seed, step, row in recorded("checkpoints")[name]}
    for checkpoint in study.checkpoints:
        errors = Lab(study, *checkpoint).scores()[0].ravel() - rows[tuple(checkpoint)]
        if trained_here:  # the loss ignores a shift of all scores, so rounding alone steers that
            errors -= errors.mean()
        assert abs(errors).max() < 1e-4, checkpoint


@pytest.mark.parametrize("name", ["gray", "biased"])
def test_a_finished_study_opens_whole_and_is_left_as_it_was(name, studies):
    before = files(studies)
    study = open_study(name)
    study.verify()
    assert_has_the_tables(study, name)
    assert [list(c) for c in study.checkpoints] == [c[:3] for c in recorded("checkpoints")[name]]
    assert_scores_like(name, study)
    assert files(studies) == before


def test_an_unfinished_study_resumes_to_the_unbroken_run():
    assert open_study("unfinished").seeds == []
    reports = []
    study = run("unfinished", device="cpu", workers=1, on_progress=lambda *r: reports.append(r))
    assert (reports[0], reports[-1]) == ((6, 24), (24, 24))  # it did not start again
    study.verify()
    unbroken = open_study("gray")
    assert [hashes(study, arm, 0) for arm in ARMS] == [hashes(unbroken, arm, 0) for arm in ARMS]
    assert len(study.checkpoints) == 12
    assert_scores_like("gray", study, trained_here=True)
    # The measurements from before the break come out of the saved state.
    for table, column in (("metrics", "margin"), ("layers", "distance"), ("layers", "fisher")):
        found, expected = (getattr(s, table).query("seed == 0") for s in (study, unbroken))
        assert list(found["step"]) == list(expected["step"])
        # The read-out's shift has a true gradient of 0, so how far it moves follows rounding.
        rows = expected["layer"].ne("readout").tolist() if column == "distance" else slice(None)
        found, expected = list(found[rows][column]), list(expected[rows][column])
        assert found == pytest.approx(expected, rel=0.05, abs=1e-6)


def test_a_shared_file_imports(cli):
    assert cli("import", DATA / "gray.critperiod.zip", "--name", "from-class")[0] == 0
    study = open_study("from-class")
    study.verify()
    assert_has_the_tables(study, "gray")
    assert study.checkpoints == [("therapy", 1, 8)]
    assert_scores_like("gray", study)
    assert summarize(study)["mechanism"][0]["confirmation_seeds"] == [1, 2]


@pytest.mark.parametrize(("name", "seeds"), [("gray", [0, 1, 2, 3]), ("biased", [0, 1])])
def test_a_study_takes_more_seeds_and_keeps_what_it_had(name, seeds, studies):
    manifest = studies / name / "study.json"
    before, spec, runs = read(manifest), open_study(name).spec, files(studies / name / "runs")
    study = run(name, seeds=seeds, device="cpu", workers=1)
    study.verify()
    after = read(manifest)
    assert study.seeds == seeds
    assert study.spec == spec
    assert files(studies / name / "runs").items() > runs.items()
    old, new = (read(next(study.folder.glob(f"runs/*/{n}/run.json"))) for n in (0, seeds[-1]))
    assert after.keys() >= before.keys()
    assert new.keys() >= old.keys()


def test_a_downloaded_spec_trains_the_same_study(studies, tmp_path):
    original = open_study("gray")
    assert load_spec(DATA / "gray.toml") == original.spec
    study = run(DATA / "gray.toml", tmp_path / "again", seeds="1", device="cpu", workers=1)
    assert [hashes(study, arm, 1) for arm in ARMS] == [hashes(original, arm, 1) for arm in ARMS]
    assert study.spec == original.spec


def test_a_stopped_job_is_shown_and_goes_with_its_study(home, cli):
    app = run_page("train", view="yours", study="unfinished")
    assert "**Stopped**: 6 of 24" in app.get("progress")[0].proto.text
    assert "Resume" in [button.label for button in app.button]
    assert load_spec(home / "jobs/1/spec.toml") == open_study("unfinished").spec
    assert cli("delete", "unfinished", "--yes")[0] == 0
    assert not (home / "jobs/1").exists()


@pytest.mark.parametrize(("name", "digest"), recorded("shipped").items())
def test_a_shipped_study_keeps_the_hashes_it_was_released_with(name, digest):
    """Training it again after a change would satisfy test_studies.py, but not this."""
    study = open_study(name)
    runs = [(arm, seed) for arm in sorted(study.spec.arms) for seed in study.seeds]
    text = "".join(part for each in runs for part in hashes(study, *each))
    assert sha256(text.encode()).hexdigest() == digest


def test_exported_groups_keep_their_ids_and_pixels(cli, tmp_path):
    """Scores are joined to groups by id, so an old export has to stay the same groups."""
    line = "export-groups paper --split seen --foil role --count 3 --size 64 --out"
    assert cli(*line.split(), tmp_path / "groups")[0] == 0
    found, expected = (
        pd.read_json(folder / "examples.jsonl", lines=True)
        for folder in (tmp_path / "groups", DATA)
    )
    assert found[expected.columns].equals(expected)
    name = "ex_2_img_1.png"
    with Image.open(tmp_path / "groups/images" / name) as new, Image.open(DATA / name) as old:
        assert new.tobytes() == old.resize((64, 64), Image.Resampling.NEAREST).tobytes()


@pytest.mark.parametrize("page", ["evidence", "trajectories", "interventions", "mechanism"])
def test_pages_show_a_stored_study(page):
    app = run_page(page, study="gray")
    assert (list(app.error), app.query_params["study"]) in (([], "gray"), ([], ["gray"]))
    captions = [each.value for each in app.caption] + [*live_parts(app).values()]
    assert any("Study “gray”" in caption for caption in captions)
