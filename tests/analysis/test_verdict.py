"""The verdict's rule, on planted gaps and curves."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from planted import settled

from critperiod.analysis.run_scores import Timeline, pair_scores
from critperiod.analysis.verdict import GapHistory, gap_histories
from critperiod.findings.verdict import explain_kind


@pytest.mark.parametrize(
    ("course", "kind", "reason"),
    [
        ((-0.8, 0, 0), "recency", "under a quarter"),
        ((0.1, 0.3, 0.02), "head-start", "under half"),
        ((0.3, 0.8, 0.8), "critical-period", "over half.*Early"),
        ((-0.8, 0.5, 0.45), "critical-period", "over half"),
        ((-0.8, -0.6, -0.6), "late-lead", "over half.*None"),
        ((-0.9, -0.15, -0.15), "late-lead", "over half"),
        ((0, 0, 0), "no-gap", "within ±0.1"),
        ((0.5, 0.06, 0.06), "no-gap", "within ±0.1"),
        ((0, 0.095, 0.095), "inconclusive", "under 0.1"),
        ((0, 0.125, 0.095), "inconclusive", "end.*Early.* under 0.1"),
        ((0, 0.4, 0.2), "inconclusive", "not shown to last"),
        ((-0.8, -0.6, 0), "inconclusive", "None.* half"),
        ((-0.3, 0, 0.097), "inconclusive", "not shown to shrink"),
        ((0, 0, 0.097), "inconclusive", "not ruled out"),
        ((0, 0.05, 0), "head-start", "under half"),
        ((0, 0.03, 0.6), "inconclusive", "Early.* end.* no such lead"),
        ((0, 0.3, -0.5), "inconclusive", "None.* end.* no such lead"),
    ],
)
def test_planted_courses_get_their_verdict(course, kind, reason):
    noise = np.random.default_rng(0).normal(0, 0.02, (12, 3))
    found = GapHistory.of(settled(course + noise - noise.mean(0)), 0.1)
    assert found.kind == kind
    assert re.search(reason, explain_kind(found, "*Early*", "*None*"))


def test_swapping_the_arms_swaps_the_two_lasting_verdicts_and_keeps_no_gap():
    random = np.random.default_rng(1000)
    drawn = random.normal(random.choice([-0.5, -0.1, 0, 0.1, 0.5], (300, 1, 3)), 0.05, (300, 8, 3))
    kinds = {
        (GapHistory.of(each, 0.1).kind, GapHistory.of(each[:, ::-1], 0.1).kind)
        for each in settled(drawn)
    }
    assert {theirs for ours, theirs in kinds if ours == "critical-period"} == {"late-lead"}
    assert {theirs for ours, theirs in kinds if ours == "late-lead"} == {"critical-period"}
    assert "inconclusive" not in {theirs for ours, theirs in kinds if ours == "no-gap"}


def test_the_verdict_takes_any_table_of_curves_in_its_own_units():
    rows = [
        (arm, seed, epoch, 80 + seed + lead * (1 + seed / 100))
        for arm, lead in (("sharp", 1.5), ("blurred", 0))
        for seed in range(7)
        for epoch in (40, 60, 100)
    ]
    curves = pd.DataFrame(rows[:-1], columns=["arm", "seed", "step", "value"])
    paired = pair_scores(curves, ("sharp", "blurred"), Timeline(0, 40, 60, 100))
    assert paired.shape == (6, 2, 7)
    assert (GapHistory.of(paired, 1).kind, GapHistory.of(paired, 2).kind) == (
        "critical-period",
        "no-gap",
    )


def test_five_pairs_get_no_verdict():
    found = GapHistory.of(settled(np.tile([-0.8, 0, 0], (5, 1))), 0.1)
    assert found.kind is None


@pytest.mark.parametrize(("pairs", "lasting"), [(6, 0), (12, 0), (12, 0.9), (20, 0.5)])
def test_noise_is_rarely_called_a_lead_and_a_gap_that_counts_rarely_none(pairs, lasting):
    """`lasting` is the share of a seed's luck that stays with it through all three readings."""
    luck = np.random.default_rng(1000).normal(size=(500, pairs, 4))
    noise = lasting**0.5 * luck[..., 3:] + (1 - lasting) ** 0.5 * luck[..., :3]
    kinds = Counter(course.kind for course in gap_histories(settled(0.4 * noise), 0.1))
    assert kinds["critical-period"] + kinds["head-start"] <= 0.05 * 500
    assert kinds["late-lead"] <= 0.05 * 500
    kinds = Counter(
        course.kind for course in gap_histories(settled((0, 0, 0.1) + 0.05 * noise), 0.1)
    )
    assert kinds["no-gap"] <= 0.05 * 500
