"""The uploads, choices and marks that release 3 stored open whole."""

import shutil
from pathlib import Path

import pytest
from headless import run_page
from sheets import ask, caption_scores, mark, marks


@pytest.fixture(autouse=True)
def workspace(home):
    shutil.unpack_archive(Path(__file__).with_name("workspace.zip"), home)


def said(elements):
    return " ".join(element.value for element in elements).replace("\\", "")


def picker(app, label):
    """The first with this label: the pairs' pickers stand above those of the scores."""
    return next(each for each in app.selectbox if each.label == label)


def scores_on_cards(name):
    """By the pair's id. The last digit of each score is the row that it was written for."""
    app = run_page("foils")
    return caption_scores(picker(app, "Show the scores of").set_value(name).run())


def test_the_review_has_its_marks_its_choice_and_its_picture():
    app = run_page("foils")
    assert (marks(app), picker(app, "Break down by").value) == ("RKKRK", "note")
    cards = ask(app, "cards", *range(5))
    assert ["address" in card["pictures"][0] for card in cards] == [0, 1, 0, 0, 0]
    assert "were not applied" not in said(app.warning)


@pytest.mark.parametrize(
    ("name", "tens", "ids"),
    [("with-ids.csv", 1, "0124"), ("whole-file.csv", 2, "01234"), ("kept-export.csv", 3, "124")],
)
def test_scores_meet_their_pairs(name, tens, ids):
    assert scores_on_cards(name) == {key: 10 * tens + int(key) for key in ids}


def test_scores_of_our_groups_keep_the_set_that_was_confirmed():
    app = run_page("score")
    assert "scored on 6 held-out puzzles (color swap)" in said(app.caption)


def test_scores_without_ids_stay_where_they_were_when_the_next_mark_changes():
    mark(run_page("foils"), "reject", 1)
    assert scores_on_cards("kept-export.csv") == {"1": 31, "2": 32, "4": 34}


def test_curves_keep_their_answers():
    app = run_page("evidence", view="curves")
    assert (app.multiselect[0].value, app.text_input[0].value) == (["early", "late"], "1, 2, 3")
    assert (app.number_input[0].value, picker(app, "Better is").value) == (0.5, True)
    assert list(app.info) == []  # nothing is left to ask
