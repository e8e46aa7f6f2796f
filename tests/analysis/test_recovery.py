import math

import pandas as pd
import pytest

from critperiod.analysis.recovery import RecoveryTime, TherapyResponse


def test_updates_count_from_the_treatments_start_to_the_first_good_score():
    scores = {0: [0.9, 0.1, 0.8, 0.2], 1: [0.9, 0.1, 0.79, 0.7], 2: [0.0, 0.9, 0.9, 0.9]}
    rows = [("a", seed, 10 * i, v) for seed, row in scores.items() for i, v in enumerate(row)]
    values = pd.DataFrame(rows, columns=["arm", "seed", "step", "value"])
    assert RecoveryTime.of(values, "a", 10) == (2, 3, 10)  # they wait 10, for ever, and 0
    assert math.isnan(RecoveryTime.of(values, "a", 30).updates)


@pytest.mark.parametrize(
    ("late", "irreversible"),
    [
        ((0.1, 0.7, 0.7), True),
        ((0.1, 0.1, 0.1), True),
        ((0.1, 0.5, 0.8), False),  # still closing
        ((0.1, 0.95, 0.95), False),  # stalled, but too small to count
        ((0.05, 0.2, 0.35), None),  # slow, but steady
        ((0.1, 0.1, 0.4), None),
    ],
)
def test_irreversible_means_that_a_large_gap_has_stopped_closing(late, irreversible):
    rows = [
        (arm, seed, step, score - 0.001 * seed * (arm == "late"))
        for arm, scores in {"early": (1, 1, 1), "late": late}.items()
        for step, score in zip((600, 900, 1200), scores, strict=True)
        for seed in range(8)
    ]
    values = pd.DataFrame(rows, columns=["arm", "seed", "step", "value"])
    assert (
        TherapyResponse.of(values, ("early", "late"), 600, 1200).irreversible(0.1) is irreversible
    )
