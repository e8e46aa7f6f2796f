import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from critperiod import CritperiodError, estimate, group_metrics
from critperiod.analysis.curves import bands, gaps
from critperiod.analysis.notation import percent, signed
from critperiod.analysis.scores import mean_metrics, typical_first


@pytest.mark.parametrize(
    ("scores", "expected"),  # rows are images; margin, text, image, group, one-sided, match
    [
        ([[3, 1], [0, 2]], [2, 1, 1, 1, 1, 1]),
        ([[2, 1], [5, 6]], [1, 1, 0, 0, 1, 1]),  # B outscores A whatever the caption
        ([[2, 5], [1, 6]], [1, 0, 1, 0, 0, 1]),  # b outscores a whatever the image
        ([[1, 1], [0, 2]], [1, 0, 1, 0, 0, 1]),  # a tie fails
        ([[4, 1], [4, 1]], [0, 0, 0, 0, 1, 0]),  # ignores the image
        ([[0, 1], [3, 0]], [-2, 0, 0, 0, 0, 0]),
    ],
)
def test_group_metrics(scores, expected):
    assert list(group_metrics(scores).values()) == expected


def test_a_missing_score_is_not_a_wrong_answer():
    assert np.isnan(list(mean_metrics([[[3, 1], [0, 2]], [[np.nan, 1], [0, 2]]]).values())).all()


def test_chance_levels():
    means = mean_metrics(np.random.default_rng(0).normal(size=(50_000, 2, 2)))
    assert list(means.values()) == pytest.approx([0, 1 / 4, 1 / 4, 1 / 6, 1 / 2, 1 / 2], abs=0.01)


def test_estimates_by_hand():
    # Of the 8 sign patterns of (1, 2, 3), only +++ and −−− reach a sum of 6.
    assert (estimate([1, 2, 3]).delta, estimate([1, 2, 3]).p) == (2, 2 / 8)
    assert estimate([1, 2, -3, 4]).p == 10 / 16
    # Six gaps on one side of a value give p = 2/64, and five of six give at least 4/64.
    assert tuple(vars(estimate([1, 2, 3, 4, 5, 9])).values()) == (4, 1, 9, 2 / 64, 6)
    assert tuple(vars(estimate([0] * 20)).values()) == (0, 0, 0, 1, 20)
    assert estimate([1, np.nan, 3]).pairs == 2


@pytest.mark.parametrize("pairs", [1, 2, 5])
def test_under_six_pairs_there_is_no_interval(pairs):
    found = estimate([0.1] * pairs)
    assert (math.isnan(found.low), math.isnan(found.high), found.clear) == (True, True, False)
    assert str(found) == "+0.10 (no interval under 6 pairs)"


def scipy_p(sample):
    return stats.permutation_test([sample], np.mean, permutation_type="samples", rng=0).pvalue


@pytest.mark.parametrize("pairs", [9, 20])
def test_the_interval_holds_the_shifts_that_scipys_test_does_not_reject(pairs):
    sample = np.random.default_rng(pairs).normal(0.4, 1, pairs)
    ours = estimate(sample)
    slack, step = (1e-9, 1e-4) if pairs <= 13 else (0.02, 0.04)
    assert ours.p == pytest.approx(scipy_p(sample), abs=slack)
    for end, outward in ((ours.low, -step), (ours.high, step)):
        assert scipy_p(sample - end - outward) < 0.05 <= scipy_p(sample - end + outward)


@given(st.lists(st.integers(-6, 12), min_size=6, max_size=24), st.randoms())
def test_interval_and_p_agree_whatever_the_order_or_the_side(points, random):
    sample = np.array(points) / 100
    found = estimate(sample)
    assert found.clear == (found.p < 0.05) == (found.low > 0 or found.high < 0)
    assert estimate(random.sample(list(sample), len(sample))) == found
    mirrored = estimate(-sample)
    assert (mirrored.p, -mirrored.high) == pytest.approx((found.p, found.low))


@pytest.mark.parametrize("pairs", [6, 12, 20])
def test_intervals_and_bands_cover(pairs):
    values = np.random.default_rng(1000).normal(3, 1, (1000, pairs))
    table = pd.DataFrame({"step": np.arange(1000).repeat(pairs), "value": values.ravel()})
    found = bands(table, ["step"])
    assert 0.935 <= ((found["low"] <= 3) & (found["high"] >= 3)).mean() <= 0.985


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("groups", [100, 1000])
def test_rounding_breaks_no_tie(kind, groups):
    a, b = np.array([[42, 26, 43, 38, 31, 34], [41, 25, 47, 41, 35, 36]])  # groups failed
    assert estimate(kind(1 - a / groups) - kind(1 - b / groups)).p == 10 / 64


def test_a_table_is_not_taken_for_a_list_of_gaps():
    with pytest.raises(CritperiodError, match=r"shape \(4, 2\)"):
        estimate(np.ones((4, 2)))
    with pytest.raises(CritperiodError, match="must be numbers"):
        estimate(["high", "low"])
    assert estimate(np.ones((4, 1))).pairs == 4


def test_gaps_pair_by_seed_and_not_by_position():
    rows = [("early", 1, 5.0), ("early", 2, 7.0), ("late", 2, 6.0), ("late", 1, 1.0)]
    values = pd.DataFrame(rows, columns=["arm", "seed", "value"]).assign(step=9)
    assert gaps(values, ("early", "late"), 9).to_dict() == {1: 4, 2: 1}


def test_small_numbers_keep_their_side_of_zero():
    assert [signed(v) for v in (1.234, -0.002, 3e-4, -1e-9)] == [
        "+1.23",
        "−0.002",
        "+0.0003",
        "0.00",
    ]
    assert signed(math.nan) == percent(math.nan) == "no score"


def groups_led_by(*leads):
    """Scores in which image A prefers its caption by each lead, and image B by far more."""
    return np.array([[[lead, 0], [0, 99]] for lead in leads], float)


def test_the_typical_group_lies_in_the_middle_for_every_model():
    failing, passing = groups_led_by(0.001, -3, -2, -1, -4), groups_led_by(3, 1, 5, 2, 4)
    assert typical_first([failing])[0] == 2
    assert typical_first([failing, passing]).tolist() == [3, 1, 2, 4, 0]


def test_a_group_with_the_usual_outcomes_is_more_typical_than_any_exception():
    first, second = groups_led_by(1, -1, 2, 3, -2), groups_led_by(-1, 1, 2, 3, -2)
    assert typical_first([first, second])[:2].tolist() == [2, 3]
    assert typical_first([np.full((3, 2, 2), np.nan)]).tolist() == [0, 1, 2]
