"""What Scenes, Puzzles and Trajectories open on, and where their links lead."""

import re
from urllib.parse import parse_qsl

import pytest
from headless import run_page, without_terms

from critperiod import Lab, group_metrics, load_spec
from critperiod.analysis.notation import percent
from critperiod.findings.puzzles import describe_passes


def words(app):
    shown = [*app.main.markdown, *app.main.subheader, *app.main.caption]
    return without_terms(" ".join(each.value for each in shown)).replace("\\", "")


def puzzle(app):
    return int(re.search(r"Puzzle (\d+)", words(app))[1])


def links(app):
    found = (each.proto for each in app.main.get("page_link"))
    return {each.label: dict(parse_qsl(each.query_string)) for each in found}


def test_puzzles_opens_on_one_that_goes_as_most_do_under_the_shares_passed():
    app = run_page("groups")
    passes = [
        group_metrics(Lab("paper", arm, 0, 600).scores())["text"] for arm in ("early", "late")
    ]
    assert [each[puzzle(app)] for each in passes] == [round(each.mean()) for each in passes]
    headline = re.search(r'class="finding">(.*?)</span>', words(app))[1]
    assert re.findall(r"\d+%?", headline) == [percent(each.mean()) for each in passes]
    assert puzzle(run_page("trajectories")) == puzzle(app)


def test_the_next_place_is_the_next_typical_puzzle_and_a_linked_place_is_a_number():
    app = run_page("groups")
    app.number_input(key="url_place").set_value(2).run()
    assert puzzle(app) == puzzle(run_page("groups", order="typical", place=2)) != 1
    assert puzzle(run_page("groups", place=2)) == 1
    assert puzzle(run_page("trajectories", group=0)) == 0


def test_the_timeline_opens_its_own_puzzle_twins_and_step():
    film = run_page(
        "trajectories", study="deprivation", contrast="therapy,late", step=1400, group=7
    )
    app = run_page("groups", **links(film)["Open in Puzzles"])
    assert (puzzle(app), "step 1400" in words(app), list(app.warning)) == (7, True, [])
    assert [query["arm"] for query in links(app).values()] == ["therapy", "late"]


@pytest.mark.parametrize(
    ("query", "metric"),
    [({}, "text"), ({"metric": "margin"}, "margin"), ({"study": "confounded"}, "one_sided")],
)
def test_curves_open_on_a_share(query, metric):
    assert run_page("trajectories", **query).selectbox(key="url_metric").value == metric


def test_scenes_shows_the_pre_training_that_the_twins_differ_in():
    app = run_page("scenes", study="confounded-transfer")
    titles = [each.value.replace("\\", "").partition(":")[0] for each in app.subheader]
    assert titles == ["Biased", "Unbiased", "Fine-tuning"]
    assert "Study “confounded-pretraining”, seed 0, stream “biased”" in words(app)


def test_names_with_numbers_stay_out_of_the_headline_of_puzzles():
    sentence = describe_passes(load_spec("paper"), 300, {"bias-70": 0.25, "lr=(1)": float("nan")})
    assert (re.findall(r"[\d(]+", sentence), "no score" in sentence) == (["25"], True)
