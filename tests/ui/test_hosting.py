"""Which visitors may change things on the server."""

import re

import pytest
import streamlit as st
from headless import ROUTER, run_page
from workloads import small_spec

from critperiod import CritperiodError, run, sweep
from critperiod.store.catalog import APP_FOLDER, EXTRA_VARIABLE, user_folder
from critperiod.store.owner_key import owner_key
from critperiod.ui.server.hosting import (
    HAS_KEY,
    HOSTED_VARIABLE,
    TRUST_VARIABLE,
    is_hosted,
    refuse_if_hosted,
    without_paths,
)
from critperiod.ui.train import actions


@pytest.mark.parametrize(
    ("address", "settings", "hosted_with_and_without_key"),
    [
        ("127.0.0.1", {}, [False, True]),
        ("127.0.0.1", {TRUST_VARIABLE: "0"}, [False, True]),
        ("127.0.0.1", {TRUST_VARIABLE: "1"}, [False, False]),
        ("127.0.0.1", {TRUST_VARIABLE: "1", HOSTED_VARIABLE: "1"}, [True, True]),
        ("0.0.0.0", {TRUST_VARIABLE: "1"}, [True, True]),
    ],
)
def test_who_is_hosted(monkeypatch, address, settings, hosted_with_and_without_key):
    monkeypatch.setattr(st, "get_option", {"server.address": address}.get)
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    for state, hosted in zip(({HAS_KEY: True}, {}), hosted_with_and_without_key, strict=True):
        monkeypatch.setattr(st, "session_state", state)
        assert is_hosted() == hosted


def test_without_the_key_nothing_is_changed_whatever_a_browser_sends(monkeypatch):
    monkeypatch.setattr(st, "session_state", {HAS_KEY: False})
    for action in refuse_if_hosted, lambda: actions.delete("mine"):
        with pytest.raises(CritperiodError, match="owner's key"):
            action()


def key_fields(app):
    return [field for field in app.text_input if field.label == "The owner's key"]


def unlock(app, typed):
    key_fields(app)[0].set_value(typed)
    unlocked = next(button for button in app.button if button.label == "Unlock").click().run()
    assert not unlocked.exception


@pytest.mark.parametrize(
    ("page", "query"),
    [
        ("train", {}),
        ("train", {"view": "sweep"}),
        ("train", {"view": "yours"}),
        ("interventions", {"model": "blip"}),
        ("trajectories", {"study": "paper-film", "treat": "late"}),
        ("foils", {}),
    ],
)
def test_what_needs_the_owner_asks_for_the_key_unless_it_would_not_help(monkeypatch, page, query):
    app = run_page(page, keyless=True, **query)
    unlock(app, f" http://127.0.0.1:8501/?key={owner_key()} ")
    assert key_fields(app) == []
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    assert key_fields(run_page(page, keyless=True, **query)) == []


def test_only_the_right_key_turns_the_buttons_on():
    def are_off():
        return {button.disabled for button in app.button if button.label.startswith("Train")}

    app = run_page("train", keyless=True)
    for wrong in "", owner_key()[:-1], "ключ":
        unlock(app, wrong)
        assert (are_off(), len(app.error)) == ({True}, 1)
    unlock(app, owner_key())
    assert (are_off(), len(app.error)) == ({False}, 0)


def test_what_was_uploaded_before_the_key_came_is_saved_with_it(home):
    app, pairs = run_page("foils", keyless=True), b"caption,foil\na dog,a cat"
    app.sidebar.file_uploader[0].set_value(("mine.csv", pairs, "text/csv")).run()
    assert not (home / "workbench").exists()
    unlock(app.sidebar, owner_key())
    assert [file.read_bytes() for file in home.glob("workbench/uploads/*")] == [pairs]
    for keyless in True, False:
        labels = [button.label for button in run_page("foils", keyless=keyless).button]
        assert any(label.startswith("Forget mine") for label in labels) != keyless


def test_an_upload_that_a_saved_file_keeps_out_is_named(home):
    saved = b"caption,foil\na dog,a cat"
    run_page("foils").sidebar.file_uploader[0].set_value(("old.csv", saved, "text/csv")).run()
    app = run_page("foils", keyless=True)
    app.sidebar.file_uploader[0].set_value(("new.csv", b"caption,foil\na,b", "text/csv")).run()
    unlock(app.sidebar, owner_key())
    assert [file.read_bytes() for file in home.glob("workbench/uploads/*")] == [saved]
    assert [("old" in each.value, "new" in each.value) for each in app.warning] == [(True, True)]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("cannot write '/srv/jo/runs/a.csv': full", "cannot write '…/a.csv': full"),
        (r"C:\Users\jo\study.json is damaged", "…/study.json is damaged"),
        ("see https://example.org/a/b, or 1/2 / 3", "see https://example.org/a/b, or 1/2 / 3"),
    ],
)
def test_a_path_from_another_machine_keeps_only_its_name(message, shown):
    assert without_paths(message) == shown


def test_visitors_see_only_shipped_studies_and_those_named(monkeypatch):
    alone = {"device": "cpu", "workers": 1}
    named, _ = (run(small_spec(name, block=2, tail=2), **alone) for name in ("named", "secret"))
    monkeypatch.setenv(EXTRA_VARIABLE, str(named.folder))

    def picker(app):
        return next(box for box in app.selectbox if box.label == "Your study")

    def offered(page, study, **options):
        return picker(run_page(page, study=study, **options)).options

    def is_listed(app):
        return any("secret" in option for box in app.selectbox for option in box.options)

    assert offered("scenes", "secret") == ["named", "secret"]
    assert offered("scenes", "named", keyless=True) == ["named"]
    app = run_page("scenes", keyless=True, study="secret")
    assert not is_listed(app)
    (notice,) = app.warning
    (of_absent,) = run_page("scenes", keyless=True, study="absent").warning
    assert "locked" in notice.value
    assert notice.value.replace("secret", "absent") == of_absent.value
    unlock(app, owner_key())
    assert picker(app).value == "secret"
    assert not any("locked" in warning.value for warning in app.warning)
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    for page in ("evidence", "trajectories", "groups", "scenes", "inside"):
        assert offered(page, "named") == ["named"]
    assert not is_listed(run_page("scenes", study="secret"))


def test_visitors_see_no_sweep_of_the_owners_nor_its_cells(monkeypatch):
    spec, vary = small_spec(block=2, tail=2), {"model.mlp": [8]}
    secret = sweep(spec, vary, user_folder("secret"), device="cpu", workers=1)

    def is_offered():
        pages = run_page("evidence", view="map", sweep="secret"), run_page("groups", study=cell)
        return [any("secret" in str(box.options) for box in app.selectbox) for app in pages]

    cell = secret.studies[0].name
    assert is_offered() == [True, True]
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    assert is_offered() == [False, False]


def test_no_page_that_visitors_reach_asks_the_catalog_itself():
    files = [*APP_FOLDER.glob("pages/*.py"), *ROUTER.parent.rglob("*.py")]
    asking = re.compile(r"catalog import (\([^)]*|.*)(_folders|folder_named|list_studies)")
    reached = [file for file in files if "train" not in (file.stem, file.parent.name)]
    assert [file.name for file in reached if asking.search(file.read_text("utf-8"))] == []
