"""Designing, training and sharing a study in a real browser."""

import re

import pytest
from browsing import free_port, serve, settle, unfold, visit
from playwright.sync_api import expect
from workloads import results, small_spec, wait_for

from critperiod.spec.files import dump_spec, load_spec
from critperiod.store.archive import share
from critperiod.store.catalog import open_study
from critperiod.store.writer import locked
from critperiod.training.jobs import current_job, list_jobs, stop
from critperiod.training.removal import delete_study, user_study_names
from critperiod.training.runner import run
from critperiod.training.trash import in_trash

PATIENT = {"timeout": 180_000}


@pytest.fixture(autouse=True)
def no_job_is_left_running(home, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")  # an endless job would repay compiling
    home.mkdir()
    yield
    for job in list_jobs():
        stop(job.study)


def click(page, name):
    page.get_by_role("button", name=name).last.click()


def fill(page, label, value):
    page.get_by_label(label, exact=True).fill(str(value))
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile(rf"={value}(&|$)"))
    settle(page)


def state(page, word):
    expect(page.get_by_test_id("stProgress")).to_contain_text(word, **PATIENT)


def download(page, name, path):
    with page.expect_download() as saved:
        click(page, name)
    saved.value.save_as(path)
    return path


@pytest.mark.slow
def test_a_designed_study_trains_survives_a_restart_and_opens_elsewhere(page, home, tmp_path):
    port = free_port()
    with serve(home, port=port) as server:
        visit(page, f"{server.url}/train?width=8&heads=1&mlp=16&other=20&extension=0&save_as=mine")
        unfold(page, "Phases of training")
        fill(page, "Relational block, steps", 30)
        unfold(page, "Model")
        fill(page, "Layers", 2)
        spec = load_spec(download(page, "Save the design as a file", tmp_path / "mine.toml"))
        assert (spec.readings, spec.model.layers) == ({"blocks": 50, "tail": 150}, 2)

        page.get_by_role("button", name="Train one pair").dblclick()
        state(page, "mine")
        page.reload()
        state(page, "mine")
        address = page.url
        assert [job.number for job in list_jobs()] == [1]
    assert wait_for(lambda: not current_job("mine").active)  # with no server at all

    with serve(home, port=port) as server:
        visit(page, address)
        state(page, "Finished: 300 of 300")
        assert open_study("mine").spec == spec
        for title in ("Trajectories", "Puzzles", "Interventions"):
            page.get_by_test_id("stPageLink").get_by_text(title).click()
            expect(page.get_by_role("heading", level=1)).to_have_text(title, **PATIENT)
            settle(page)
            assert "study=mine" in page.url
            assert page.get_by_test_id("stException").count() == 0
            assert page.get_by_test_id("stAlertContentError").count() == 0
            expect(page.get_by_text("Study “mine”").first).to_be_visible(**PATIENT)
            visit(page, address)

        shared = download(page, "Save as one file", tmp_path / "mine.critperiod.zip")
        click(page, "Import")
        dialog = page.get_by_role("dialog")
        dialog.locator("input[type=file]").set_input_files(shared)
        click(dialog, "Import")
        expect(dialog).to_contain_text("exists already", **PATIENT)
        dialog.get_by_label("Name").fill("copy")
        page.keyboard.press("Enter")
        settle(page)
        click(dialog, "Import")
        state(page, "copy")
        assert results(home / "studies" / "copy") == results(home / "studies" / "mine")

        settle(page)
        click(page, "Delete")
        expect(dialog).to_contain_text("weights of copy", **PATIENT)
        assert (home / "studies" / "copy").exists()
        click(dialog, "Move to the trash")
        state(page, "mine")
        assert not (home / "studies" / "copy").exists()
        expect(page.get_by_text("copy is in the trash")).to_be_visible()
        click(page, "Undo")
        state(page, "copy")
        expect(page.get_by_text("is in the trash")).to_have_count(0, **PATIENT)
        assert results(home / "studies" / "copy") == results(home / "studies" / "mine")


@pytest.mark.slow
def test_an_uploaded_spec_grows_its_curves_stops_and_resumes(page, home, tmp_path):
    file = tmp_path / "endless.toml"
    file.write_text(dump_spec(small_spec("endless", block=9000, tail=2000)))
    with serve(home) as server:
        visit(page, f"{server.url}/train?preset=file")
        page.locator("input[type=file]").set_input_files(file)
        click(page, "Train one pair")
        line = page.locator(".mark-line path").first
        state(page, "Training")
        drawn = line.get_attribute("d")
        expect(line).not_to_have_attribute("d", drawn, **PATIENT)
        click(page, "Stop")
        state(page, "Stopped")
        assert current_job("endless").state == "stopped"
        click(page, "Resume")
        state(page, "Training")
        assert current_job("endless").active


@pytest.mark.slow
def test_a_stale_tab_deletes_no_other_study(page, home):
    for name in ("first", "second", "third"):
        run(small_spec(name, block=2, tail=2), device="cpu", workers=1)
    dialog = page.get_by_role("dialog")
    with serve(home) as server:
        visit(page, f"{server.url}/train?view=yours&study=first")
        delete_study("first")
        click(page, "Delete")
        expect(dialog).to_contain_text("first is gone already", **PATIENT)
        click(dialog, "Back to your studies")
        expect(dialog).to_have_count(0, **PATIENT)
        settle(page)

        click(page, "Delete")
        expect(dialog).to_contain_text("weights of second", **PATIENT)
        delete_study("second")
        run(small_spec("second", block=3, tail=2), device="cpu", workers=1)
        click(dialog, "Move to the trash")
        expect(dialog).to_contain_text("second has changed", **PATIENT)
    assert user_study_names() == ["second", "third"]


@pytest.mark.slow
def test_the_import_dialog_outlasts_a_jobs_end_and_closes_when_told(page, home, tmp_path):
    study = run(small_spec(block=2, tail=2), device="cpu", workers=1)
    file, dialog = share(study, tmp_path), page.get_by_role("dialog")
    with serve(home) as server:
        with locked(study.folder):  # the page follows this writer as it does a job
            visit(page, f"{server.url}/train?view=yours")
            state(page, "Training in a terminal")
            click(page, "Import")
            dialog.locator("input[type=file]").set_input_files(file)
            dialog.get_by_label("Name").fill("copy")
            dialog.get_by_label("Name").press("Enter")
            settle(page)
        expect(page.get_by_text("tiny · Finished")).to_be_attached(**PATIENT)
        settle(page)
        expect(dialog.get_by_label("Name")).to_have_value("copy")
        click(dialog, "Import")
        state(page, "copy")
        expect(dialog).to_have_count(0, **PATIENT)

        settle(page)
        click(page, "Import")
        expect(dialog.get_by_label("Name")).to_have_value("", **PATIENT)
        settle(page)
        page.keyboard.press("Escape")
        settle(page)
        click(page, "Delete")
        expect(dialog).to_contain_text("go to the trash", **PATIENT)


@pytest.mark.slow
def test_the_trash_restores_and_empties_only_what_the_tab_showed(page, home):
    for name in ("back", "gone", "later"):
        run(small_spec(name, block=2, tail=2), device="cpu", workers=1)
    delete_study("gone"), delete_study("back")
    with serve(home) as server:
        visit(page, f"{server.url}/train?view=yours&key={server.key}")
        unfold(page, "Trash (2)")
        page.get_by_role("button", name="Restore").first.click()
        state(page, "back")
        settle(page)
        unfold(page, "Trash (1)")
        later = delete_study("later")
        click(page, "Empty the trash")
        expect(page.get_by_role("dialog")).to_contain_text("deletes gone for good", **PATIENT)
        assert len(in_trash()) == 2
        click(page, "Delete for good")
        expect(page.get_by_role("dialog")).to_have_count(0, **PATIENT)
        assert (in_trash(), user_study_names()) == ([later], ["back"])
