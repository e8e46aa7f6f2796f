"""What release 4 stored in a new form opens whole, and goes on as it began."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from headless import run_page
from release3.make_jobs import OPTIONS
from release3.test_stored_studies import assert_whole
from release4.make import AXES, LANGUAGE_MODEL, PICTURE_MODEL, labeled
from sheets import caption_scores, finished, marks

import critperiod as cp
from critperiod.store.owner_key import owner_key, public_name
from critperiod.training.jobs import current_job
from critperiod.training.sweeps import train_sweep


@pytest.fixture(autouse=True)
def recorded(home):
    shutil.unpack_archive(Path(__file__).with_name("home.zip"), home)
    return json.loads((home / "numbers.json").read_text("utf-8"))


def buttons(app):
    return [button.label.replace("\\", "") for button in app.button]


def test_a_sweep_with_three_axes_and_a_named_choice_gives_its_numbers(recorded):
    (cell,) = cp.open_sweep("swept").cells
    assert (list(cell.values), cell.state) == (list(AXES), "finished")
    model = cell.study.spec.model_of("late")
    assert (model.two_way, model.catt.fitted_on, model.objects) == (True, "inputs", 4)
    assert_whole(cell.study, recorded)


def test_its_stopped_job_goes_on():
    job = current_job("swept")
    (cell,) = train_sweep(job.sweep, job.out, workers=1).cells
    assert (job.state, cell.study.seeds) == ("stopped", [0, 1])


def test_a_study_of_three_objects_gives_its_numbers_and_knows_its_deficit(recorded):
    assert_whole(cp.open_study("impaired"), recorded)
    assert cp.run("impaired", seeds=1, **OPTIONS).seeds == [0, 1]


def test_scores_without_ids_stay_with_the_pairs_that_were_kept_at_their_upload():
    app = finished(run_page("foils"))
    assert (marks(app), caption_scores(app)) == ("RRK", {"1": 11, "2": 12})


@pytest.mark.parametrize(("page", "model"), [("foils", LANGUAGE_MODEL), ("score", PICTURE_MODEL)])
def test_a_page_knows_the_model_that_ran_on_it(page, model):
    assert f"Forget {model}" in buttons(run_page(page))


def test_curves_in_several_files_keep_their_answers():
    app = run_page("evidence", view="curves")
    answers = [
        labeled(app.multiselect, "Two twins"),
        labeled(app.text_input, "Three readings"),
        labeled(app.number_input, "Smallest gap"),
        labeled(app.selectbox, "Better is"),
    ]
    assert [each.value for each in answers] == [["early", "late"], "1, 2, 3", 0.5, True]


def test_the_key_stays_and_so_does_its_name_in_browsers(home):
    key = "0123456789abcdef" * 3
    (home / "key").touch(0o600)
    (home / "key").write_text(f"{key}\n")
    assert owner_key() == key
    assert public_name(key) == f"critperiod-key-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
