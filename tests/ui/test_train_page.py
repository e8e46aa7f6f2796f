"""The Train page without a browser."""

import io
import re
import subprocess
import sys
from pathlib import Path

import pytest
from headless import run_page
from workloads import results, small_spec

from critperiod.errors import CritperiodError
from critperiod.spec.design import DesignChoices
from critperiod.spec.files import dump_spec, preset_names
from critperiod.store.archive import pack_study
from critperiod.store.writer import locked
from critperiod.training.forks import fork
from critperiod.training.jobs import Job, list_jobs, submit
from critperiod.training.removal import delete_study
from critperiod.training.runner import run
from critperiod.ui.server.hosting import HOSTED_VARIABLE
from critperiod.ui.train import actions

KEYS = [*DesignChoices.model_fields, "seeds", "device", "save_as", "study", "metric"]


def labels(app):
    return [button.label for button in app.button]


def button(app, label):
    (found,) = (button for button in app.button if button.label == label)
    return found


def state(app):
    return app.get("progress")[0].proto.text


def failed_job(study):
    job = Job(number=1, study=study, seeds="0", device="cuda", state="failed", message="No GPU")
    job.save()
    (job.folder / "spec.toml").write_text(dump_spec(small_spec(study, block=2, tail=2)))
    assert "Failed" in state(run_page("train", view="yours", study=study))


def interrupted(name):
    def interrupt(done, _):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(small_spec(name), device="cpu", workers=1, on_progress=interrupt)


def trained(**changes):
    return run(small_spec(block=2, tail=2, **changes), device="cpu", workers=1)


def test_every_preset_can_be_trained_as_it_stands():
    app = run_page("train")
    assert labels(app) == ["Train one pair", "Train six pairs"]
    for name in preset_names():
        app.selectbox(key="url_preset").select(name).run()
        assert (list(app.exception), list(app.error)) == ([], [])
        assert any(f"in the design “{name}”." in c.value.replace("\\", "") for c in app.caption)


@pytest.mark.parametrize("value", ["-1", "9" * 5000, "../../x", "*,`$", "nan", "none"])
def test_no_url_value_breaks_the_page(value):
    app = run_page("train", **dict.fromkeys(KEYS, value))
    assert "This address asked for" in app.warning[0].value
    assert all(error.value.startswith(("onsets", "foils")) for error in app.error)
    assert app.number_input(key="url_block").value == 200


def test_an_impossible_design_is_explained_and_keeps_its_controls():
    app = run_page("train", foils="role")
    assert "role foil" in app.error[0].value
    assert labels(app) == []
    app.multiselect(key="url_foils").set_value(["shape"]).run()
    assert "Train one pair" in labels(app)


def test_a_name_that_holds_other_results_is_refused_before_the_click():
    trained()
    app = run_page("train", save_as="tiny")
    assert "not mix" in app.error[0].value
    assert labels(app) == []


@pytest.mark.parametrize(("rate", "flag"), [(0, "learned nothing"), (1e6, "diverged")])
def test_flagged_runs_are_shown(rate, flag):
    run(small_spec(training={"batch": 4, "rate": rate}), device="cpu", workers=1)
    app = run_page("train", view="yours")
    assert f"early {flag}" in app.warning[0].value


def test_a_damaged_study_is_named_and_can_still_be_deleted():
    (trained().folder / "study.json").write_text("{")
    app = run_page("train", view="yours")
    assert "is damaged" in app.error[0].value
    assert "Delete" in labels(app)


def test_hosted_mode_refuses_on_the_server(monkeypatch):
    study = trained()
    before = results(study.folder)
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    app = run_page("train", view="yours")
    assert "This server is shared" in app.info[0].value
    assert labels(app) == []
    for action in (
        lambda: actions.train(study.spec, "1", "cpu"),
        lambda: actions.stop("tiny"),
        lambda: actions.import_study(io.BytesIO(pack_study(study)), "shared.zip", "copy"),
        lambda: actions.delete("tiny"),
        lambda: actions.restore(study.folder),
        lambda: actions.empty_trash([]),
    ):
        with pytest.raises(CritperiodError, match="This server is shared"):
            action()
    assert list_jobs() == []
    assert list(study.folder.parent.iterdir()) == [study.folder]
    assert results(study.folder) == before


def test_the_page_needs_no_torch():
    trained()
    script = """
import sys
sys.path.insert(0, "tests")
from headless import run_page
for view in ("new", "yours"):
    assert not run_page("train", view=view).error
assert "torch" not in sys.modules
"""
    root = Path(__file__).parents[2]
    assert subprocess.run([sys.executable, "-c", script], cwd=root).returncode == 0


@pytest.mark.parametrize("address", [{"study": "first"}, {}])
def test_delete_in_a_stale_tab_offers_no_other_study(address):
    trained(name="first"), trained(name="second")
    app = run_page("train", view="yours", **address)
    delete_study("first")
    button(app, "Delete").click().run()
    assert "Move to the trash" not in labels(app)
    assert any("**first** is gone" in note.value for note in app.info)


def test_delete_in_a_stale_tab_spares_a_new_study_of_the_same_name():
    trained()
    app = run_page("train", view="yours", study="tiny")
    delete_study("tiny")
    trained(title="Another")
    button(app, "Delete").click().run()
    assert "Move to the trash" not in labels(app)
    assert any("has changed since" in note.value for note in app.info)


def test_delete_keeps_to_the_study_shown_when_another_comes_first():
    trained(name="second")
    app = run_page("train", view="yours")
    trained(name="first")
    button(app, "Delete").click().run()
    assert any("weights of **second**" in text.value for text in app.markdown)
    assert state(app).startswith("second")


def test_the_trash_restores_a_study_beside_a_new_one_of_its_name():
    first = results(trained().folder)
    delete_study("tiny")
    folder = trained(title="Another").folder
    app = run_page("train", view="yours")
    button(app, r"Restore as tiny\-2").click().run()
    assert state(app).replace("\\", "").startswith("tiny-2")
    assert results(folder.with_name("tiny-2")) == first
    assert "Empty the trash" not in labels(app)


def test_resume_in_a_stale_tab_trains_no_other_study():
    interrupted("first"), interrupted("second")
    app = run_page("train", view="yours", study="first")
    delete_study("first")
    button(app, "Resume").click().run()
    assert list_jobs() == []
    assert state(app).startswith("second · **Interrupted**")


def test_a_run_in_a_terminal_shows_as_training(home):
    interrupted("tiny")
    with locked(home / "studies" / "tiny"):  # as `critperiod run` holds it
        app = run_page("train", view="yours")
        assert re.search(r"terminal\D*60 of 160", state(app))
        assert not {"Resume", "Stop"} & set(labels(app))
        with pytest.raises(CritperiodError, match="training in a terminal"):
            submit(small_spec(), "0", "cpu")
    assert "Interrupted" in state(app.run())


@pytest.mark.parametrize("source", ["import", "run"])
def test_a_failed_job_does_not_stick_to_what_takes_its_name(cli, tmp_path, source):
    (tmp_path / "shared.zip").write_bytes(pack_study(trained()))
    failed_job("mine")
    if source == "import":
        assert cli("import", tmp_path / "shared.zip", "--name", "mine")[0] == 0
    else:
        trained(name="mine")
    app = run_page("train", view="yours", study="mine")
    assert ("Finished" in state(app), list(app.error)) == (True, [])


def test_a_job_that_ends_after_a_larger_one_was_stopped_is_not_interrupted():
    interrupted("tiny")
    run(small_spec(), seeds=1, device="cpu", workers=1)
    Job(number=1, study="tiny", seeds="1", device="cpu", state="finished").save()
    app = run_page("train", view="yours")
    assert re.search(r"in part\D*220 of 320", state(app))
    assert "Resume" in labels(app)


@pytest.mark.parametrize("task", ["match", "caption"])
def test_a_finished_study_links_to_inside_and_if_it_talks_to_compose(task):
    trained(task=task)
    links = [link.proto.label for link in run_page("train", view="yours").get("page_link")]
    assert ("Inside" in links, "Compose" in links) == (True, task == "caption")


@pytest.mark.parametrize("older_title", [None, "A treatment of tiny"])
def test_a_fork_is_listed_by_treatment_arm_and_step(older_title):
    twins = fork(trained(), "late", 2, steps=2, blur=1.5, device="cpu", workers=1)
    run(twins.spec.changed(title=older_title or twins.spec.title), device="cpu", workers=1)
    label = f"Blur 1.5: late from step 2 · {twins.name}"
    assert label in run_page("scenes", study=twins.name).selectbox(key="url_study").options
    app = run_page("train", view="yours", study=twins.name)
    assert label in app.selectbox(key="url_study").options
    button(app, "Delete").click().run()
    assert any(label in text.value.replace("\\", "") for text in app.markdown)


def test_a_preset_with_a_parent_counts_its_updates_and_keeps_its_model():
    app = run_page("train", preset="confounded-transfer")
    assert any(re.search(r"of which \d", each.value) for each in app.caption[:2])
    assert [each.label for each in app.number_input] == ["Steps"]
