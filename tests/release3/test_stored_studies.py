"""What release 3 stored opens whole, goes on as it began, and comes back from the trash."""

import json
import shutil
from pathlib import Path

import pytest
from release3.make import ALONE, numbers_of

import critperiod as cp
from critperiod.training.parents import grew_from


@pytest.fixture(autouse=True)
def recorded(home):
    shutil.unpack_archive(Path(__file__).with_name("home.zip"), home)
    return json.loads((home / "numbers.json").read_text("utf-8"))


def assert_whole(study, recorded):
    study.verify()
    found, expected = numbers_of(study), recorded[study.name]
    assert found["margins"] == expected["margins"]
    assert found["scores"] == pytest.approx(expected["scores"], abs=1e-5)


def test_a_study_with_an_image_encoder_gives_its_numbers(recorded):
    study = cp.open_study("encoder")
    assert (study.spec.model.image_layers, study.spec.model_of("late").catt.dictionary) == (1, 2)
    assert_whole(study, recorded)


def test_a_fork_to_another_task_gives_its_numbers_and_knows_its_parent(recorded):
    fork = cp.open_study("tuned")
    assert (fork.spec.parent.task, fork.spec.task) == ("caption", "answer")
    assert grew_from(fork.folder, cp.open_study("encoder"))
    assert_whole(fork, recorded)


def test_a_stopped_study_resumes_to_the_numbers_of_an_unbroken_one(tmp_path):
    assert cp.open_study("stopped").seeds == []
    reports = []
    resumed = cp.run("stopped", on_progress=lambda done, total: reports.append(done), **ALONE)
    assert min(reports) >= 8  # of 16 updates
    whole = cp.run(resumed.spec, tmp_path / "whole", **ALONE)
    assert resumed.metrics["margin"].tolist() == pytest.approx(whole.metrics["margin"], abs=1e-4)


def test_a_study_in_the_trash_is_listed_and_restored(cli, recorded):
    assert "deleted" not in cp.list_studies()
    assert cli("trash")[1].startswith("deleted")
    assert cli("restore", "deleted")[0] == 0
    assert_whole(cp.open_study("deleted"), recorded)
