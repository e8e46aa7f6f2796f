"""A painted region in the address and in code, and the maps that the drawing asks for."""

from unittest.mock import Mock

import numpy as np
import pytest
from foreign import HEADS, LAYERS, ForeignView
from headless import live_parts, run_page

from critperiod import CritperiodError, Edit, Lab
from critperiod.analysis.notation import signed
from critperiod.ui.live.edits import decode, decode_region, encode, encode_region
from critperiod.ui.live.lab_view import StudyLabView
from critperiod.ui.live.maps import effect_map_of, head_shades, place_shades

PARTNER = {"source": "partner"}


def test_a_region_is_written_in_runs_and_read_back():
    assert encode_region((9, 4, 8, 11, 10, 4)) == "4.8-11"
    random = np.random.default_rng(0)
    for share in (0.1, 0.5, 0.9):
        region = tuple(np.flatnonzero(random.random(576) < share).tolist())
        edit = Edit(layer=1, heads=(2,), region=region)
        assert decode(encode([edit])) == [edit]


@pytest.mark.parametrize("text", ["", "a", "3-1", "-1", "1..2", "0-99999999", "²"])
def test_anything_else_is_no_region(text):
    with pytest.raises(CritperiodError, match="places"):
        decode_region(text)


@pytest.mark.parametrize(
    "query", [{"edits": "0:question:1", "region": "0-3"}, {"edits": "0:question:1:r0-3"}]
)
def test_the_page_and_its_python_edit_only_the_region(query):
    app = run_page("interventions", group=0, view="code", **query)
    edit = Edit(layer=0, source="question", region=(0, 1, 2, 3))
    lab = Lab("paper", "late", 0, 600)
    assert not app.warning
    assert f"→ {signed(lab.metrics(edit)['margin'])}" in live_parts(app)["set"]
    assert "painted places, the model Late" in live_parts(app)["headline"]
    names = {}
    exec(app.code[0].value.partition("# The same edits")[0], names)
    assert names["edits"] == [edit]
    assert (names["places"].shape, names["heads"]["exact"].all()) == ((3, 2, 4, 4), True)


def test_a_region_beyond_the_picture_is_set_aside_and_the_edit_stays():
    app = run_page("interventions", edits="0:zero:1", region="15-16")
    assert "0 to 15" in app.warning[0].value
    assert live_parts(app)["intervention_caption"].endswith("Edits: layer 0 switched off.</p>")


def test_the_heads_begin_as_estimates_and_the_largest_is_exact_first():
    view = ForeignView()
    replies = [head_shades(view, 0, PARTNER)]
    while not replies[-1]["isDone"]:
        replies.append(head_shades(view, 0, PARTNER))
    estimates = [
        sum(head["isEstimate"] for row in each["rows"] for head in row) for each in replies
    ]
    assert (estimates[0], estimates[-1]) == (LAYERS * HEADS, 0)
    assert "estimated" in replies[0]["rows"][10][5]["text"]
    assert replies[1]["rows"][10][5] == {
        "shade": 1,
        "isEstimate": False,
        "text": "changes the margin by −4.00",
    }
    assert head_shades(view, 0, PARTNER) == replies[-1]


def test_a_map_is_not_done_after_a_failed_step_until_all_of_it_is_exact(monkeypatch):
    view = ForeignView()
    effects = effect_map_of(view, Edit(layer=0, source="partner"), (0,))
    effects.refine()
    with monkeypatch.context() as broken:
        broken.setattr(view.lab, "sweep", Mock(side_effect=MemoryError))
        with pytest.raises(MemoryError):
            effects.refine()
    while not effects.is_done:
        effects.refine()
    assert effects.table["exact"].sum() == LAYERS * HEADS


def test_a_place_that_opposes_the_answer_does_not_glow(monkeypatch):
    view = ForeignView()
    changes = np.array([-2.0, 1, 0, -1]).reshape(1, 1, 2, 2)
    monkeypatch.setattr(view.lab, "estimate", lambda *given: Mock(places=changes))
    assert place_shades(view, 0, PARTNER)["places"] == [1, 0, 0, 0.5]


def test_each_branch_has_its_row_and_one_that_reads_no_places_is_left_blank():
    view = StudyLabView(Lab("confounded", "catt", 0, 800))
    rows = head_shades(view, 0, PARTNER | {"region": [0, 1]})["rows"]
    assert [len(row) for row in rows] == [4, 0] * 3


def test_the_place_that_glows_most_holds_an_object():
    view = StudyLabView(Lab("paper", "late", 0, 600))
    shades = place_shades(view, 0, PARTNER)["places"]
    assert (max(shades), np.argmax(shades) in view.lab.examples([0]).cells[0, 0]) == (1, True)
    assert place_shades(view, 0, {"source": "noise"})["places"] is None
