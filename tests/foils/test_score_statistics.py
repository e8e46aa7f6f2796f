"""A caption's foils are one piece of evidence, and two files are compared only if they match."""

import numpy as np
import pandas as pd
import pytest

from critperiod import CritperiodError, score
from critperiod.foils.accuracy import accuracy, mean_interval, share_interval
from critperiod.foils.pair_files import read_pairs
from critperiod.foils.pair_scores import Result, scores_of
from critperiod.foils.score_report import scores_summary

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
    Result("mine", scored).table(file.pairs).to_csv(tmp_path / "out.csv", index=False)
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


def test_scores_that_were_cut_short_say_how_many_groups_are_missing(cli, tmp_path):
    cli("export-groups", "paper", "--count", 5, "--size", 32, "--out", tmp_path / "set")
    template = pd.read_csv(tmp_path / "set/scores-template.csv").fillna(1)
    for count, notes in (5, []), (3, ["Unscored: 2 of 5 groups. The first is id 3."]):
        template[:count].to_csv(tmp_path / "set/scores.csv", index=False)
        assert score(tmp_path / "set/scores.csv")["notes"] == notes
    assert "253 of 256 groups, if the export had its usual size" in score(template[:3])["notes"][0]
