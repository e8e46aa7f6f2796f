"""A lab and its views assume no study, no five words and none of our tensors."""

import json

import pytest
from foreign import HEADS, LAYERS, QUESTION, ForeignView
from headless import live_parts
from streamlit.dataframe_util import convert_arrow_bytes_to_pandas_df
from streamlit.testing.v1 import AppTest

from critperiod import CritperiodError, Edit
from critperiod.probe.effects import effect_entries

lab = ForeignView().lab


def test_a_lab_scores_inspects_and_maps_it():
    assert lab.metrics()["margin"] == 2
    assert lab.metrics(Edit(layer=10, source="partner", strength=0.25))["margin"] == 1
    found = lab.inspect([Edit(layer=10, words=[6], strength=0.5)])
    assert found.activations[10, "in-sample"][:, 0, 6, 5, 0].tolist() == [0.5, -0.5]
    entries = effect_entries(lab, Edit(layer=0, source="partner"), [0])
    assert len(entries) == LAYERS * (HEADS + len(QUESTION))
    moved = entries[entries["change"] != 0].to_numpy().tolist()
    assert moved == [["heads", 10, 5, "head 5", -4], ["words", 10, 6, "**?", -4]]
    assert effect_entries(lab, Edit(layer=0), [0], [10], ["heads"])["change"].tolist()[4:] == [
        0,
        -2,
    ]


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"layer": 11}, "stranger.*layer 11.*0 to 10"),
        ({"words": [7]}, "word 7.*0 to 6"),
        ({"source": "donor"}, "donor.*zero, partner"),
        ({"part": "mlp"}, "only cross-attention"),
    ],
)
def test_a_lab_refuses_what_it_lacks(wrong, reason):
    with pytest.raises(CritperiodError, match=reason):
        lab.scores([Edit(**{"layer": 0} | wrong)])


def page(large):
    from foreign import ForeignView

    from critperiod.ui.lab.effects import show_effects
    from critperiod.ui.live.attention import show_attention
    from critperiod.ui.live.sliders import show_sliders
    from critperiod.ui.shared.terms import start_page
    from critperiod.ui.shared.url import current_address

    start_page()
    current_address().start_run("foreign")
    lab_view = ForeignView()
    lab_view.large = large
    live = show_sliders(lab_view, 0, reruns=True)
    show_attention({"Stranger": lab_view}, 0, live)
    show_effects(lab_view, live.state, 0)


@pytest.mark.parametrize("large", [False, True])
def test_the_sliders_the_attention_view_and_the_effect_maps_show_it(large):
    app = AppTest.from_function(page, default_timeout=120, args=[large])
    app.query_params.update(edits="10:partner:1:w6,0:mean:1", cell="B", word="4", map_by="words")
    assert not app.run().exception
    assert "shows 10:partner:1:w6." in app.warning[0].value.replace("\\", "")
    sliders = json.loads(app.get("bidi_component")[1].proto.json)
    assert (len(sliders["position"]), sliders["words"]) == (2 * LAYERS, list(QUESTION))
    assert [list(each) for each in sliders["refusals"][:2]] == [["zero"], ["partner"]]
    assert "says “no” of picture A instead of “&lt;yes&gt;”" in sliders["parts"]["headline"]
    assert "margin −2.00" in sliders["parts"]["picture"]
    assert "for A: <b>no</b> <small>(was &lt;yes&gt;)</small>" in sliders["parts"]["picture"]
    assert "11 layers look at place 4 of image 1" in live_parts(app)["attention"]
    assert len(set(app.button_group[1].options)) == len(QUESTION)
    charts = app.get("vega_lite_chart")
    assert len(charts) == (1 if large else 3)
    by_word = charts[0 if large else 1]
    entries = convert_arrow_bytes_to_pandas_df(by_word.proto.datasets[0].data.data)
    assert entries["part"].nunique() == len(QUESTION)
    assert entries[entries["chosen"]][["layer", "index", "change"]].to_numpy().tolist() == [
        [10, 6, -4]
    ]
