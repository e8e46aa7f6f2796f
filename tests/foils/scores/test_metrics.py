"""A caption's foils are one piece of evidence, and two files are compared only if they match."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from critperiod import CritperiodError, score
from critperiod.foils.accuracy import accuracy, mean_interval, share_interval
from critperiod.foils.pairs.reading import read_pairs
from critperiod.foils.pairs.scoring import ModelScores, scores_of
from critperiod.foils.scores.metrics import has_tie
from critperiod.foils.scores.report import scores_summary

TRIALS = 600  # so a true 95% stays above 92.5%


def leads(random, captions, foils, skill, shared):
    """Normal about `skill`, with a variance of 1, whose `shared` part is the caption's."""
    own, each = (
        random.normal(size=(TRIALS, captions, 1)),
        random.normal(size=(TRIALS, captions, foils)),
    )
    found = skill + np.sqrt(shared) * own + np.sqrt(1 - shared) * each
    return found.reshape(TRIALS, -1), np.repeat(range(captions), foils)


@pytest.mark.parametrize(
    ("captions", "foils", "shared"), [(5, 4, 0.5), (30, 4, 0), (30, 4, 0.95), (100, 4, 0.6)]
)
def test_intervals_cover_the_truth_however_alike_a_captions_foils_are(captions, foils, shared):
    skill, share = 0.8416, 0.8
    trials, units = leads(np.random.default_rng(0), captions, foils, skill, shared)
    for interval, values, true in (
        (share_interval, trials > 0, share),
        (mean_interval, trials, skill),
    ):
        low, high = np.transpose([interval(each, units) for each in values])
        assert 0.925 < np.mean((low <= true) & (true <= high)) < 0.995


@pytest.mark.parametrize("captions", [8, 100])
def test_equal_models_seldom_differ(captions):
    random = np.random.default_rng(1)
    (ours, units), (theirs, _) = (leads(random, captions, 4, 0.5, 0.7) for _ in range(2))
    found = [accuracy(gaps, units) for gaps in (ours > 0).astype(int) - (theirs > 0)]
    assert np.mean([each.p < 0.05 for each in found]) < 0.06
    assert np.mean([each.low <= 0.5 <= each.high for each in found]) > 0.925


FOUR_FOILS = pd.DataFrame(
    {
        "id": [f"{row}_{foil}" for row in range(4) for foil in range(4)],
        "caption_score": np.repeat([5, 6, 7, 8], 4),
        "foil_score": [0, 0, 0, 9] * 3 + [0] * 4,
    }
)
CAPTIONS = np.repeat(list("abcd"), 4)


@pytest.mark.parametrize(
    "frame",
    [
        FOUR_FOILS,
        FOUR_FOILS.assign(id=range(16), caption=CAPTIONS),
        FOUR_FOILS.assign(id=range(16), caption="a", image=CAPTIONS),
        FOUR_FOILS.drop(columns="id").assign(caption_id=CAPTIONS),
    ],
)
def test_a_score_file_shows_which_foils_share_a_caption(frame):
    found, apart = score(frame), score(FOUR_FOILS.assign(id=range(16)))
    assert (found["captions"], found["one_sided"], found["every_foil"]) == (4, 13 / 16, 1 / 4)
    assert found["intervals"]["every_foil"] == pytest.approx([0.0456, 0.6994], abs=1e-4)  # Wilson
    assert found["intervals"]["one_sided"][0] < apart["intervals"]["one_sided"][0] - 0.05
    assert (apart["captions"], apart["every_foil"]) == (16, 13 / 16)
    assert score(frame, caption_id="none")["captions"] == 16


def test_saved_scores_keep_their_intervals(tmp_path):
    rows = pd.DataFrame({"image": "a.png", "caption": list("abcd"), "caption2": list("efgh")})
    file = read_pairs(rows.assign(foils=[["x", "y"]] * 4), "f")
    scored = scores_of(file, list(range(16)), np.random.default_rng(0).random((16, 1, 2)))
    ModelScores("mine", scored).table(file.pairs).to_csv(tmp_path / "out.csv", index=False)
    before = scores_summary(scored)
    assert before["captions"] == 4
    assert score(tmp_path / "out.csv").items() >= before.items()


def test_a_comparison_counts_captions_too():
    ours = FOUR_FOILS.assign(foil_score=0)
    found = score(ours, against=ours.assign(foil_score=9), same_pairs=True)["against"]["metrics"]
    assert found["one_sided"]["p"] == found["every_foil"]["p"] == 2 / 2**4


@pytest.mark.parametrize(
    ("ours", "theirs", "is_shown"),
    [
        ({}, {}, False),
        ({"id": ["q1", "q2"]}, {"id": ["q1", "q2"]}, False),
        ({"set": "seen.color.123abc"}, {}, False),
        ({"image": ["a.png", "b.png"]}, {"image": ["c.png", "d.png"]}, False),
        *(
            (both, both, True)
            for both in (
                {"id": [391895, 522418]},
                {"id": ["cat", "dog"]},
                {"set": "seen.color.123abc"},
                {"image": ["a.png", "b.png"]},
                {"caption": ["a", "b"], "foil": "c"},
            )
        ),
    ],
)
def test_two_files_are_compared_unasked_only_if_something_ties_them(ours, theirs, is_shown):
    plain = pd.DataFrame({"id": [0, 1], "caption_score": [1, 2], "foil_score": 0})
    ours, theirs = plain.assign(**ours), plain.assign(**theirs)
    assert bool(score(ours, against=theirs, same_pairs=True)["against"]["notes"]) != is_shown
    if not is_shown:
        with pytest.raises(CritperiodError, match="on the same pairs"):
            score(ours, against=theirs)


def test_scores_worked_by_hand(cli, tmp_path):
    file = tmp_path / "scores.csv"
    file.write_text(
        "id,c0_i0,c0_i1,c1_i0,c1_i1\n"
        "both,4,0,0,4\n"
        "text,2,3,1,4\n"  # image 1 outscores image 0 whatever the caption
        "text again,2,3,1,4\n"
        "tie,1,1,1,1\n"
    )
    result = json.loads(cli("score", file, "--json")[1])
    intervals = result.pop("intervals")
    expected = {"margin": 1.5, "text": 0.75, "image": 0.25, "group": 0.25, "one_sided": 0.75}
    expected |= {"group_match": 0.75, "every_foil": 0.75}
    assert result.items() >= ({"groups": 4, "ties": 1} | expected).items()
    assert intervals["text"] == pytest.approx([0.3006, 0.9544], abs=1e-4)  # Wilson, 3 of 4
    reach = 3.1824 * math.sqrt(3) / 2  # t with 3 degrees of freedom; margins 4, 1, 1, 0
    assert intervals["margin"] == pytest.approx([1.5 - reach, 1.5 + reach], abs=1e-4)
    assert "1 with a tie" in cli("score", file)[1]


def test_one_group_has_no_margin_interval(cli, tmp_path):
    (tmp_path / "one.csv").write_text("id,c0_i0,c0_i1,c1_i0,c1_i1\n0,1,0,0,1")
    result = json.loads(cli("score", tmp_path / "one.csv", "--json")[1])
    assert (result["margin"], result["intervals"]["margin"]) == (1, [None, None])


def test_one_image_gives_one_sided_alone_and_parts_add_up(cli, tmp_path):
    file = tmp_path / "scores.csv"
    file.write_text("id,caption_score,foil_score,kind\n0,2,1,a\n1,1,2,a\n2,3,1,b\n3,1,1,b\n4,5,1,b")
    result = json.loads(cli("score", file, "--by", "kind", "--json")[1])
    assert (result["groups"], result["one_sided"], result["ties"]) == (5, 0.6, 1)
    assert [result[name] for name in ("margin", "text", "group", "group_match")] == [None] * 4
    assert result["macro"]["one_sided"] == pytest.approx((1 / 2 + 2 / 3) / 2)
    assert {k: part["one_sided"] for k, part in result["by"].items()} == {"a": 1 / 2, "b": 2 / 3}
    assert "66.7%" in cli("score", file, "--by", "kind")[1]


def test_two_score_files_are_compared_by_id(cli, tmp_path):
    header, ours, theirs = "id,c0_i0,c1_i0\n", tmp_path / "ours.csv", tmp_path / "theirs.csv"
    ours.write_text(header + "".join(f"{n},{int(n < 8)},0.5\n" for n in range(10)))
    theirs.write_text(header + "".join(f"{n},{int(n in (0, 9))},0.5\n" for n in range(10, -1, -1)))
    assert "--same-pairs" in cli("score", ours, "--against", theirs)[2]
    found = score(ours, against=theirs, same_pairs=True)["against"]
    row = found["metrics"]["one_sided"]
    assert (found["groups"], found["unmatched"], row["only_first"], row["only_second"]) == (
        10,
        1,
        7,
        1,
    )
    assert (row["delta"], row["p"]) == pytest.approx((0.6, 2 * 9 / 256))
    reach = 1.96 * math.sqrt(
        (10 / 12 - 0.5**2) / 12
    )  # 8 wins and 2 losses of 12, with one of each added
    assert (row["low"], row["high"]) == pytest.approx((0.5 - reach, 0.5 + reach))
    assert "+60.0 points" in cli("score", ours, "--against", theirs, "--same-pairs")[1]


def test_scores_of_other_pairs_are_not_compared():
    ours = pd.DataFrame({"id": [0], "c0_i0": 2, "c1_i0": 1, "caption": "=a dog", "foil": "a cat"})
    assert score(ours, against=ours.assign(caption="'=a dog"))["against"]["groups"] == 1
    with pytest.raises(CritperiodError, match=r"same pairs.* '0'.* 'a cat'"):
        score(ours, against=ours.assign(foil="a hen"))


def test_only_compared_cells_can_tie():
    scores = np.array([[[1, 0], [0, 1]], [[2, 1], [0, 1]], [[1, 1], [0, 2]]])
    assert has_tie(scores).tolist() == [False, True, True]
