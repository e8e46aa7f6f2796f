import math
from types import SimpleNamespace

import pandas as pd
import pytest

from critperiod import load_spec
from critperiod.analysis.recovery import therapy_response, updates_to_recover
from critperiod.findings.treatments import reversibility


def test_updates_count_from_the_treatments_start_to_the_first_good_score():
    scores = {0: [0.9, 0.1, 0.8, 0.2], 1: [0.9, 0.1, 0.79, 0.7], 2: [0.0, 0.9, 0.9, 0.9]}
    rows = [("a", seed, 10 * i, v) for seed, row in scores.items() for i, v in enumerate(row)]
    values = pd.DataFrame(rows, columns=["arm", "seed", "step", "value"])
    assert updates_to_recover(values, "a", 10).tolist() == [10, math.inf, 0]


@pytest.mark.parametrize(
    ("late", "irreversible", "words"),
    [
        ((0.1, 0.7, 0.7), True, "irreversible under this treatment"),
        ((0.1, 0.1, 0.1), True, "irreversible under this treatment"),
        ((0.1, 0.5, 0.8), False, "lasting, not irreversible"),  # still closing
        ((0.1, 0.95, 0.95), False, "lasting, not irreversible"),  # stalled, but too small to count
        ((0.05, 0.2, 0.35), None, "not shown to undo it"),  # slow, but steady
        ((0.1, 0.1, 0.4), None, "not shown to undo it"),
    ],
)
def test_irreversible_means_that_a_large_gap_has_stopped_closing(late, irreversible, words):
    rows = [
        (arm, seed, step, "held-out", "color", score - 0.001 * seed * (arm == "late"))
        for arm, scores in {"early": (1, 1, 1), "late": late}.items()
        for step, score in zip((600, 900, 1200), scores, strict=True)
        for seed in range(8)
    ]
    metrics = pd.DataFrame(rows, columns=["arm", "seed", "step", "split", "foil", "text"])
    study = SimpleNamespace(spec=load_spec("closed-window"), metrics=metrics)
    assert therapy_response(study).irreversible is irreversible
    assert words in reversibility(study)
