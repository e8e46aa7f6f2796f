"""The Evidence page's gallery, and the links between a sweep's map and its cells."""

import re
from urllib.parse import parse_qsl

import pytest
from headless import run_page, without_terms
from tiny import tiny_spec

from critperiod import open_study, run
from critperiod.charts.small_curves import small_curves
from critperiod.findings.report import main_findings
from critperiod.ui.shared.study_menu import main_studies, shipped

CELL = "grayscale-300_rate-0.001"


def links(app):
    """The address of each link, by its label."""
    found = (each.proto for each in app.main.get("page_link"))
    return [(link.label, dict(parse_qsl(link.query_string))) for link in found]


def words(app):
    return without_terms(" ".join(each.value for each in app.main.markdown))


def test_the_gallery_has_a_curve_and_a_line_for_each_main_study_and_links_to_all():
    app = run_page("evidence", view="all")
    assert words(app).count("<svg") == len(main_studies())
    for name in main_studies():
        assert main_findings(open_study(name))[0].sentence in words(app)
    assert {query.get("study") or query["sweep"] for _, query in links(app)} == set(shipped())
    assert not app.get("vega_lite_chart")


def test_a_users_study_gets_a_card_even_if_it_diverged():
    run(tiny_spec(), seeds=0, workers=1)
    run(tiny_spec(name="lost", training__rate=1e6, training__decay=1), seeds=0, workers=1)
    text = words(run_page("evidence", view="all"))
    assert text.count("<svg") == len(main_studies()) + 1
    assert ("Too few seeds" in text, "No seed has a score" in text) == (True, True)


def test_an_address_with_a_metric_opens_every_contrast():
    assert run_page("evidence", view="all", metric="group").get("vega_lite_chart")


def test_a_small_curve_runs_through_the_means():
    means = open_study("paper").metrics.query("arm == 'late' and step in (0, 700, 1400)")
    means = means[["arm", "step"]].drop_duplicates().assign(value=[0, 0.5, 1])
    svg = small_curves(means, ["early", "late"], {"training": 1400}, "Share").svg()
    assert re.findall(r'points="(.*?)"', svg) == ["40.0,126.0 178.0,76.0 316.0,26.0"]


@pytest.mark.parametrize(("name", "why"), [("paper-cosine", "extension"), ("confounded", "bias")])
def test_a_study_says_why_it_has_no_verdict(name, why):
    assert re.search(rf"No verdict\.[^\n]*{why}", words(run_page("evidence", study=name)))


@pytest.mark.parametrize(
    ("name", "caveat"), [("head-start", "is small: 8.7"), ("deprivation-onset", "But on shape")]
)
def test_a_caveat_stands_under_the_headline_and_only_there(name, caveat):
    app = run_page("evidence", study=name)
    headline = next(each.value for each in app.main.markdown if 'class="finding"' in each.value)
    assert caveat in without_terms(headline)
    assert words(app).count(caveat) == 1


def test_a_cell_keeps_its_metric_and_foil_and_leads_back_to_its_map():
    address = {"view": "map", "sweep": "deprivation-map", "cell": CELL, "foil": "shape"}
    onward = dict(links(run_page("evidence", **address)))["This cell's trajectories"]
    app = run_page("trajectories", **onward)
    assert app.selectbox(key="url_foil").value == "shape"
    assert app.selectbox(key="url_metric").value == "text"
    assert dict(links(app))["Back to this cell's map"] == address
    assert "Back to this cell's map" in dict(links(run_page("evidence", study=onward["study"])))
