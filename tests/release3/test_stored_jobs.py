"""A sweep of release 3, its stopped job, and a study with a user's deficit all go on."""

import shutil
from pathlib import Path

import pytest
from headless import run_page
from release3.make_jobs import OPTIONS

import critperiod as cp
from critperiod.store.writer import locked
from critperiod.training.jobs import current_job
from critperiod.training.sweeps import train_sweep
from critperiod.ui.server.renaming import rename_hidden_studies


@pytest.fixture(autouse=True)
def studies(home):
    shutil.unpack_archive(Path(__file__).with_name("jobs.zip"), home)
    return home / "studies"


def test_a_stopped_job_of_a_sweep_goes_on_with_the_catt_that_it_began_with():
    job = current_job("designs")
    assert job.state == "stopped"
    (cell,) = train_sweep(job.sweep, job.out, workers=1).cells
    assert (cell.study.seeds, cell.study.spec.model.catt.fitted_on) == ([0, 1], "objects")


def test_a_sweep_whose_name_is_now_a_shipped_one_gets_a_free_name(studies):
    before = cp.open_sweep(studies / "designs").metrics
    (studies / "impaired").rename(studies / "my-designs")
    (message,) = rename_hidden_studies()
    assert "my-designs-2" in message
    assert cp.open_sweep("my-designs-2").metrics.equals(before)
    app = run_page("train", view="yours", study="my-designs-2")
    assert (len(app.selectbox(key="url_study").options), list(app.error)) == (2, [])
    assert list(rename_hidden_studies()) == []


def test_it_keeps_its_name_while_it_trains(studies):
    with locked(studies / "designs"):
        (message,) = rename_hidden_studies()
    assert ("another process" in message, (studies / "designs").exists()) == (True, True)


def test_a_study_still_knows_the_function_of_its_deficit():
    with pytest.raises(cp.CritperiodError, match="no-red"):
        cp.run("impaired", seeds=1, workers=1, deficits={"no-red": lambda cells: cells // 2})
    assert cp.run("impaired", seeds=1, **OPTIONS).seeds == [0, 1]
