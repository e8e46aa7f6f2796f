"""A link on a specialist page opens what the headline above it said."""

import re
from urllib.parse import parse_qsl

import pytest
from headless import live_parts, run_page, without_terms
from headlines import check_sentence

from critperiod import Lab, open_study
from critperiod.analysis.notation import percent
from critperiod.findings.finding import plain
from critperiod.findings.patching import patchings
from critperiod.ui.live.edits import decode


def headlines(app):
    found = (re.search('class="finding">(.*?)</span>', each.value) for each in app.markdown)
    return [plain(without_terms(each[1])) for each in found if each]


def follow(app, label):
    """Opens the page behind a link, and returns it with its address, which it must accept whole."""
    (link,) = (each.proto for each in app.get("page_link") if label in each.proto.label)
    query = dict(parse_qsl(link.query_string))
    opened = run_page(link.page, **query)
    assert (list(opened.warning), list(opened.error)) == ([], [])
    assert opened.session_state["address"].values == query
    return opened, query


@pytest.mark.parametrize(
    ("name", "test", "layers"),
    [("paper", 0, [0]), ("paper", 1, [0, 1, 2]), ("deprivation", 0, [0, 1, 2])],
)
def test_try_this_patch_opens_the_layers_of_the_headline(name, test, layers):
    finding = patchings(open_study(name))[test]
    app = run_page("mechanism", study=name, test=test)
    assert headlines(app) == [plain(finding.sentence)]
    opened, query = follow(app, "Try this patch")
    edits = decode(query["edits"])
    assert [(e.layer, e.source, e.strength) for e in edits] == [(n, "donor", 1) for n in layers]
    assert (query["arm"], int(query["step"])) == (finding.test.recipient, finding.step)
    passed = Lab(name, query["arm"], int(query["seed"]), finding.step).metrics(edits)["text"]
    assert percent(passed) in " ".join(live_parts(opened).values())
    if finding.gaps:  # one seed is near the mean of the others
        assert passed == pytest.approx(finding.featured.scores.mean(), abs=0.1)


def test_a_transplant_and_its_single_seed_lead_to_each_other():
    stored = run_page("mechanism", study="paper-film", test=1, lend="weights")
    live, query = follow(stored, "Try this transplant")
    assert (query["take"], query["arm"]) == ("embedding,layer0", "early")
    (sentence,) = headlines(live)
    check_sentence(sentence)
    assert re.match("With these parts of Late copied in, Early passes", sentence)
    assert headlines(follow(live, "over many seeds")[0]) == headlines(stored)


@pytest.mark.parametrize("other", [{"arm": "late"}, {"foil": "shape"}, {"donor_step": 0}])
def test_a_mixture_links_to_no_transplant_of_other_models_or_puzzles(other):
    app = run_page("inside", study="paper-film", view="weights", step=600, **other)
    assert list(app.get("page_link")) == []
    check_sentence(*headlines(app))


def test_a_misleading_scene_leads_to_the_same_models():
    app = run_page("catt", view="scene", task="caption")
    assert re.search("Before the end of training, Plain gets this scene wrong", *headlines(app))
    opened, query = follow(app, "Build a scene")
    assert int(query["step"]) == app.selectbox(key="url_catt_step").value
    assert opened.selectbox(key="url_step").value == int(query["step"])


@pytest.mark.parametrize("view", ["scene", "dictionaries"])
def test_a_view_without_a_finding_has_a_short_headline_too(view):
    check_sentence(*headlines(run_page("catt", view=view)))
