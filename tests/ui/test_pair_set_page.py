"""The search on a set of pairs as a job: stopping, resuming, and a change of its files."""

import threading

import pytest
from headless import live_parts, run_page, without_terms
from pair_sets import planted_model, write_set, zipped_pictures

from critperiod.probe.heads import HeadSearch
from critperiod.store.catalog import home
from critperiod.ui.lab import pair_set
from critperiod.ui.server.hosting import HOSTED_VARIABLE, MODEL_VARIABLE
from critperiod.ui.shared import turns
from critperiod.ui.workspace.storage import Upload, Workspace, _owners


@pytest.fixture
def files(tmp_path, monkeypatch):
    model = planted_model(tmp_path / "model")
    monkeypatch.setenv(MODEL_VARIABLE, str(model))
    table = write_set(tmp_path / "set", model, 4)
    return {
        "set_table": [Upload.of("pairs.csv", table.read_bytes())],
        "set_pictures": [Upload.of("pictures.zip", zipped_pictures(table.parent))],
    }


def press(app, label):
    next(button for button in app.button if button.label.startswith(label)).click().run()
    assert not app.exception


def finish(app):
    _owners[home()].head_search.thread.join()
    return app.run()


def has_finding(app):
    return any("one head carries" in without_terms(each.value) for each in app.markdown)


def test_a_search_is_stopped_resumed_and_back_after_a_restart(files, monkeypatch):
    is_working, may_go_on = threading.Event(), threading.Event()
    opened, open_lab = [], HeadSearch._lab

    def open_slowly(search, pair):
        opened.append(pair)
        is_working.set()
        may_go_on.wait(120)
        return open_lab(search, pair)

    monkeypatch.setattr(HeadSearch, "_lab", open_slowly)
    _owners[home()] = Workspace(files=files)
    app = run_page("interventions", model="blip", pictures="set", row=2)
    press(app, "Find the heads")
    assert is_working.wait(120)
    assert turns._LARGE_MODEL_TURN.acquire(blocking=False)  # a slider would not wait
    turns._LARGE_MODEL_TURN.release()
    press(app, "Stop")
    may_go_on.set()
    assert "you stopped it" in finish(app).warning[0].value
    press(app, "Go on")
    assert has_finding(finish(app))
    assert "2a.png; 2b.png" in live_parts(app)["intervention_caption"]

    del _owners[home()]
    app = run_page("interventions", model="blip", pictures="set")
    assert has_finding(finish(app))
    assert len(opened) == 2 + 3  # one pair chooses, in two visits, and three test

    press(app, "Forget pictures")
    assert not has_finding(app)
    assert _owners[home()].head_search is None


def test_a_visitors_set_has_a_limit(files, monkeypatch):
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    monkeypatch.setattr(pair_set, "HOSTED_PAIRS", 3)
    app = run_page("interventions", model="blip", pictures="set")
    app.session_state["workspace"].files |= files
    assert "up to 3 pairs" in app.run().error[0].value
