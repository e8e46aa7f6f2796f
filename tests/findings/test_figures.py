"""What figures say, on the page and as saved files."""

import io
import re
from itertools import pairwise
from urllib.parse import parse_qs
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from headless import run_page
from hypothesis import given
from hypothesis import strategies as st
from tiny import tiny_spec

from critperiod import list_studies, open_study, run
from critperiod.analysis.paired import estimates_in
from critperiod.analysis.streams import conjunction_counts
from critperiod.charts.export import to_png, to_svg
from critperiod.charts.groups import group_picture, score_labels
from critperiod.charts.heatmaps import contents_chart
from critperiod.charts.picture import Panels, titled
from critperiod.charts.style import FAIL, MUTED, PASS, arm_styles
from critperiod.charts.trajectories import timeline_chart
from critperiod.findings import curves as figures
from critperiod.findings.comparison import measure_of
from critperiod.findings.paper import BesideThePaper
from critperiod.findings.patching import patchings
from critperiod.findings.report import write_report
from critperiod.spec.world import World
from critperiod.world.groups import evaluation_groups

GROUPS = evaluation_groups(World(), "seen", "color", 1)


def texts(svg):
    found = ElementTree.fromstring(svg).findall(".//{*}text")
    return [" ".join(element.itertext()) for element in found]


def labels(*scores):
    return score_labels(np.reshape(scores, (2, 2)))


def printed(*scores):
    return [labels(*scores)[f"s{cell}"] for cell in ("00", "01", "10", "11")]


def read(number):
    return float(number.replace("−", "-"))


@pytest.mark.parametrize(
    ("scores", "picks", "shades"),
    [
        ((2, 1, 1, 2), ["✓ picked", "", "", "✓ picked"], [PASS, PASS]),
        ((1, 2, 2, 1), ["", "✗ picked", "✗ picked", ""], [FAIL, FAIL]),
        ((2, 1, 4, 3), ["✓ picked", "", "✗ picked", ""], [PASS, FAIL]),
        ((1, 1, 0, 2), ["", "", "", "✓ picked"], [PASS]),
        ((np.nan, 1, 0, 2), ["", "", "", ""], []),
        ((1.001, 1, 0, 2), ["≈ barely picked", "", "", "✓ picked"], [MUTED, PASS]),
        ((1, 1.09, 2, 1), ["", "≈ barely picked", "✗ picked", ""], [MUTED, FAIL]),
    ],
    ids=["passes", "fails", "always-a", "tie", "diverged", "barely-true", "barely-foil"],
)
def test_a_grid_marks_and_shades_only_what_each_image_picks(scores, picks, shades):
    assert [words for field, words in labels(*scores).items() if "pick" in field] == picks
    svg = group_picture(GROUPS, 0, np.reshape(scores, (2, 2))).svg()
    colored = [
        box.get("fill")
        for box in ElementTree.fromstring(svg).findall(".//{*}rect")
        if box.get("fill") in (PASS, FAIL, MUTED) and box.get("visibility") != "hidden"
    ]
    assert colored == shades
    assert not any("nan" in words for words in texts(svg))


@pytest.mark.parametrize(
    ("scores", "outcome"),
    [
        ((2, 1, 1, 1.11), "✓ passed"),
        ((2, 1, 1, 1.09), "≈ passed on a near tie"),
        ((2, 1, 1, 0.95), "≈ failed on a near tie"),
        ((2, 1, 1, 1), "≈ failed on a tie"),
        ((0, 1, 1, 1.01), "✗ failed"),  # the near tie does not decide it
    ],
)
def test_a_grid_says_when_a_near_tie_decides_the_puzzle(scores, outcome):
    assert outcome in texts(group_picture(GROUPS, 0, np.reshape(scores, (2, 2))).svg())


def test_scores_of_an_unknown_scale_have_no_near_ties():
    cosines = np.array([[0.26, 0.24], [0.23, 0.27]])
    assert "near tie" not in group_picture(GROUPS, 0, cosines, near_tie=0).svg()


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ((7.091, -7.03, -1.49, 7.094), "7.09 −7.03 −1.49 7.09"),
        ((-6.99146, -6.99542, -6.99145, -6.99112), "−6.99146 −6.99542 −6.99145 −6.99112"),
        ((0.004, 0.006, 1, 2), "0.004 0.006 1.000 2.000"),
        ((3.2e-6, 1e-6, 1.5e-6, 4e-6), "3.20e−6 1.00e−6 1.50e−6 4.00e−6"),
        ((3.2e6, 1e6, 1.5e6, 4e6), "3.20e6 1.00e6 1.50e6 4.00e6"),
        ((1e-6,) * 4, "1.00e−6 1.00e−6 1.00e−6 1.00e−6"),
        ((0.0,) * 4, "0.00 0.00 0.00 0.00"),
    ],
)
def test_digits_follow_the_closest_comparison(scores, expected):
    assert printed(*scores) == expected.split()


@given(
    st.floats(-10, 10),
    st.lists(st.integers(-3, 3), min_size=4, max_size=4),
    st.integers(-15, 0),
    st.integers(-30, 30),
)
def test_printed_scores_compare_as_the_scores_do(center, offsets, closeness, scale):
    scores = (center + np.array(offsets) * 10.0**closeness) * 10.0**scale
    shown = np.array([read(number) for number in printed(*scores)])
    first, second = [0, 3, 0, 3], [1, 2, 2, 1]
    assert (np.sign(shown[first] - shown[second]) == np.sign(scores[first] - scores[second])).all()
    margin = (scores[0] - scores[1]) + (scores[3] - scores[2])
    assert np.sign(read(labels(*scores)["margin"].split()[1])) == np.sign(margin)


@pytest.mark.parametrize("page", ["groups", "trajectories"])
def test_either_arm_opens_in_interventions(page):
    links = (each.proto for each in run_page(page).main.get("page_link"))
    arms = {e.label: parse_qs(e.query_string)["arm"] for e in links if "Switch off" in e.label}
    assert arms == {"Switch off layers of Early": ["early"], "Switch off layers of Late": ["late"]}


def test_worst_first_starts_at_the_worst_even_after_a_shuffle():
    def group(app):
        return next(
            re.search(r"Puzzle \d+", c.value)[0] for c in app.main.caption if "Puzzle " in c.value
        )

    app = run_page("groups", order="worst-early")
    worst = group(app)
    app.button[0].click().run()
    assert app.segmented_control(key="url_order").value == "set"
    app.number_input(key="url_place").set_value(9).run()
    app.segmented_control(key="url_order").set_value("worst-early").run()
    assert (app.number_input(key="url_place").value, group(app)) == (1, worst)


def test_saved_figures_and_tables_name_what_they_show():
    study, source = open_study("deprivation"), ("group", "seen", "shape")
    gap = measure_of(study, *source).gap(("therapy", "late"))
    assert list(gap.numbers)[:4] == ["step", "mean", "low", "high"]
    assert set(gap.numbers["arms"]) == {"Therapy − Late"}
    for figure in (gap, figures.trajectory_figure(study, *source)):
        named = figure.numbers[["study", "metric", "split", "foil"]].drop_duplicates()
        assert named.to_numpy().tolist() == [["deprivation", *source]]
        words = " ".join(texts(to_svg(figure.chart, figure.caption)))
        for name in ("Group score", "deprivation", "seen puzzles", "shape foils", "Therapy"):
            assert name in words


def test_every_table_of_results_names_its_source():
    paper = open_study("paper")
    for figure in (
        figures.contrast_figure([paper], "text"),
        *patchings(paper)[0].figures(),
        *patchings(paper)[0].detail_figures(),
        figures.onset_figure(open_study("paper-onset"), "text"),
    ):
        assert {"study", "metric", "split", "foil"} <= set(figure.numbers)
        assert {"arm", "arms"} & set(figure.numbers)
        assert re.search("held-out.* color foils", figure.caption)


@pytest.mark.parametrize(
    ("page", "query"),
    [
        *((page, {}) for page in ("groups", "scenes", "compose", "audit", "trajectories", "catt")),
        ("interventions", {"edits": "0:donor:1"}),
        ("interventions", {"view": "effects"}),
        ("catt", {"view": "dictionaries"}),
    ],
)
def test_every_figure_of_a_page_saves_and_names_its_study(page, query, monkeypatch):
    offered = {}
    monkeypatch.setattr(
        "streamlit.download_button", lambda _, make, name, *a, **k: offered.update({name: make})
    )
    run_page(page, **query)
    tables = [pd.read_csv(io.StringIO(offered[n]())) for n in offered if n.endswith(".csv")]
    offered.pop("front-door.svg", None)  # a diagram, with no data
    drawings = [" ".join(texts(offered[n]())) for n in offered if n.endswith(".svg")]
    assert tables
    assert drawings
    for table in tables:
        assert set(table["study"]) <= {*list_studies(), "the paper"}
    for words in drawings:
        assert "Study " in words


def test_a_forest_prints_p_beside_each_interval_in_both_layouts():
    figure = figures.contrast_figure([open_study("paper"), open_study("confounded-dial")], "margin")
    expected = {estimate.with_p for estimate in estimates_in(figure.numbers)}
    assert any("no interval" in line for line in expected)
    for layout in figure.chart:
        assert expected <= set(texts(to_svg(layout, "")))
    (published,) = BesideThePaper(open_study).detail_figures()
    assert "−0.12 [−0.36, +0.12], p = 0.398" in texts(to_svg(published.chart, ""))


def test_the_saved_grid_of_contents_has_room_for_its_words():
    counts = conjunction_counts(open_study("paper"), 0, "relational", 2)
    svg = ElementTree.fromstring(to_svg(contents_chart(counts, ()), ""))
    places = [
        float(re.match(r"translate\(([\d.]+)", label.get("transform"))[1])
        for label in svg.findall(".//{*}text")
        if label.text in set(counts["shape"])
    ]
    assert len(places) == 4
    assert min(b - a for a, b in pairwise(places)) > 7 * len("triangle")


@pytest.mark.parametrize("odd", ["\v", "\0", "\x1b", "\uffff", "\ud800", "<b>&", "\n\n"])
def test_no_words_break_a_saved_picture(odd):
    figure = Panels([titled(f"one{odd}two", group_picture(GROUPS, 0))], 1)
    found = texts(to_svg(figure, f"three{odd}four"))
    assert (found[0][:3], found[0][-3:], found[-1][-4:]) == ("one", "two", "four")
    assert to_png(figure, odd).startswith(b"\x89PNG")


def test_a_control_character_in_a_phase_name_is_drawn_as_a_space(tmp_path):
    spec = tiny_spec(arms__early__phases__0__name="a\vb")
    assert "a b block" in texts(to_svg(timeline_chart(spec), ""))
    write_report(run(spec, seeds="0", workers=1), tmp_path)
    assert "a b block" in texts((tmp_path / "trajectories.svg").read_text("utf-8"))


def test_a_diverged_study_shows_no_nan(tmp_path):
    study = run(tiny_spec(training__rate=1e6, training__decay=1), seeds="0-2", workers=1)
    app = run_page("groups", study="tiny", step=8)
    assert set(pd.DataFrame(app.table[0].value).to_numpy().flat) == {"no score"}
    write_report(study, tmp_path)
    drawn = [words for path in tmp_path.glob("*.svg") for words in texts(path.read_text("utf-8"))]
    shown = [element.value for element in [*app.markdown, *app.caption]]
    assert drawn
    assert not [words for words in drawn + shown if re.search(r"\bnan\b", words, re.IGNORECASE)]


def test_plain_and_catt_keep_their_looks_across_studies_and_share_them_with_no_arm():
    names = "confounded-relation", "confounded-transfer"
    relation, transfer = (arm_styles(open_study(name).spec.arms) for name in names)
    assert (relation["plain"], relation["catt"]) == (transfer["plain"], transfer["catt"])
    assert len({style.color for style in transfer.values()}) == len(transfer)
