"""The uploads, choices and marks that release 3 stored open whole."""

import re
import shutil
from pathlib import Path

import pytest
from headless import run_page


@pytest.fixture(autouse=True)
def workspace(home):
    shutil.unpack_archive(Path(__file__).with_name("workspace.zip"), home)


def said(elements):
    return " ".join(element.value for element in elements).replace("\\", "")


def picker(app, label):
    (found,) = (each for each in app.selectbox if each.label == label)
    return found


def marks(app):
    ids = re.findall(r"Id (\d), words", said(app.caption))
    return dict(zip(ids, app.radio, strict=True))


def caption_scores(name):
    """By the pair's id. The last digit of each score is the row that it was written for."""
    app = run_page("score", view="images")
    picker(app, "Show the scores of").set_value(name).run()
    return dict(re.findall(r"Id (\d): caption (\d+)", said(app.caption)))


def test_the_review_has_its_marks_its_choice_and_its_picture():
    app = run_page("foils")
    assert {key for key, radio in marks(app).items() if radio.value == "Reject"} == {"0", "3"}
    assert (picker(app, "Break down by").value, len(app.image)) == ("note", 1)
    assert "were not applied" not in said(app.warning)


@pytest.mark.parametrize(
    ("name", "tens"), [("with-ids.csv", 1), ("whole-file.csv", 2), ("kept-export.csv", 3)]
)
def test_scores_meet_their_pairs(name, tens):
    assert caption_scores(name) == {key: f"{tens}{key}" for key in "124"}


def test_scores_of_our_groups_keep_the_set_that_was_confirmed():
    app = run_page("score")
    assert "joined to 6 held-out groups (color swap)" in said(app.caption)


def test_scores_without_ids_stay_where_they_were_when_the_next_mark_changes():
    marks(run_page("foils"))["1"].set_value("Reject").run()
    assert caption_scores("kept-export.csv") == {"2": "32", "4": "34"}
