import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from critperiod import estimate, group_metrics
from critperiod.analysis.contrasts import gaps
from critperiod.analysis.paired import signed
from critperiod.analysis.scores import mean_metrics
from critperiod.analysis.verdict import judge


@pytest.mark.parametrize(
    ("scores", "expected"),  # rows are images; expected is margin, text, image, group, one-sided
    [
        ([[3, 1], [0, 2]], [2, 1, 1, 1, 1]),
        ([[2, 1], [5, 6]], [1, 1, 0, 0, 1]),  # B outscores A whatever the caption
        ([[2, 5], [1, 6]], [1, 0, 1, 0, 0]),  # b outscores a whatever the image
        ([[1, 1], [0, 2]], [1, 0, 1, 0, 0]),  # a tie fails
        ([[4, 1], [4, 1]], [0, 0, 0, 0, 1]),  # ignores the image
        ([[0, 1], [3, 0]], [-2, 0, 0, 0, 0]),
    ],
)
def test_group_metrics(scores, expected):
    assert list(group_metrics(scores).values()) == expected


def test_a_missing_score_is_not_a_wrong_answer():
    assert np.isnan(list(mean_metrics([[[3, 1], [0, 2]], [[np.nan, 1], [0, 2]]]).values())).all()


def test_chance_levels():
    means = mean_metrics(np.random.default_rng(0).normal(size=(50_000, 2, 2)))
    assert list(means.values()) == pytest.approx([0, 1 / 4, 1 / 4, 1 / 6, 1 / 2], abs=0.01)


def test_estimates_by_hand():
    # Of the 8 sign patterns of (1, 2, 3), only +++ and −−− reach a sum of 6. A resample is all 1s,
    # or all 3s, once in 27 times, which is more than 2.5%.
    assert tuple(vars(estimate([1, 2, 3])).values()) == (2, 1, 3, 2 / 8, 3)
    assert estimate([1, 2, -3, 4]).p == 10 / 16
    assert tuple(vars(estimate([0] * 20)).values()) == (0, 0, 0, 1, 20)
    assert estimate([0.1] * 6).clearly_above
    assert not estimate([0.1] * 5).clear  # p is 1/16
    assert estimate([1, np.nan, 3]).pairs == 2
    assert math.isnan(estimate([1]).low)


@pytest.mark.parametrize("pairs", [9, 20])
def test_estimates_agree_with_scipy(pairs):
    sample = np.random.default_rng(pairs).normal(0.4, 1, pairs)
    ours = estimate(sample)
    interval = stats.bootstrap([sample], np.mean, method="percentile", rng=0).confidence_interval
    flips = stats.permutation_test([sample], np.mean, permutation_type="samples", rng=0)
    assert (ours.low, ours.high) == pytest.approx(tuple(interval), abs=0.04)
    assert ours.p == pytest.approx(flips.pvalue, abs=1e-9 if pairs <= 13 else 0.02)
    assert estimate(sample) == ours


def test_gaps_pair_by_seed_and_not_by_position():
    rows = [("early", 1, 5.0), ("early", 2, 7.0), ("late", 2, 6.0), ("late", 1, 1.0)]
    values = pd.DataFrame(rows, columns=["arm", "seed", "value"]).assign(step=9)
    assert gaps(values, ("early", "late"), 9).to_dict() == {1: 4, 2: 1}


def test_small_numbers_keep_their_side_of_zero():
    assert [signed(v) for v in (1.234, -0.002, -1e-9)] == ["+1.23", "−0.002", "0.00"]


@pytest.mark.parametrize(
    ("course", "kind", "reason"),
    [
        ((-0.8, 0, 0), "recency", "under a quarter"),
        ((0.1, 0.3, 0.02), "head-start", "less than half"),
        ((0.3, 0.8, 0.8), "critical-period", "still leads"),
        ((-0.8, 0.5, 0.45), "critical-period", "still leads"),
        ((0, 0, 0), "inconclusive", "No early lead"),
        ((0, 0.06, 0.06), "inconclusive", "below 0.1"),
        ((0, 0.4, 0.2), "inconclusive", "unclear"),
        ((-0.8, -0.6, -0.6), "inconclusive", "second arm leads"),
        ((-0.8, -0.6, 0), "inconclusive", "not shown to shrink"),
        ((-0.8, 0, 0.15), "inconclusive", "appears in the extension"),
    ],
)
def test_planted_courses_get_their_verdict(course, kind, reason):
    noise = np.random.default_rng(0).normal(0, 0.02, (3, 12))
    found = judge(*(np.array(course)[:, None] + noise - noise.mean(1, keepdims=True)))
    assert found.kind == kind
    assert reason in found.reason


def test_five_pairs_get_no_verdict():
    found = judge([-0.8] * 5, [0] * 5, [0] * 5)
    assert (found.kind, found.reason) == (None, "A verdict needs 6 seed pairs, and there are 5.")


@pytest.mark.parametrize(("pairs", "lasting"), [(6, 0), (12, 0), (12, 0.9), (20, 0.5)])
def test_noise_is_rarely_called_a_critical_period_or_a_head_start(pairs, lasting):
    """`lasting` is the share of a seed's luck that stays with it through all three readings."""
    random, kinds = np.random.default_rng(1000), Counter()
    for _ in range(500):
        luck = lasting**0.5 * random.normal(size=pairs)
        kinds[
            judge(*0.4 * (luck + (1 - lasting) ** 0.5 * random.normal(size=(3, pairs)))).kind
        ] += 1
    assert kinds["critical-period"] + kinds["head-start"] <= 0.05 * 500
