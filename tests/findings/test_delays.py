"""An arm that is only behind is no critical period, whatever was logged of it."""

import json

import numpy as np
import pandas as pd
import pytest

import critperiod as cp
from critperiod.analysis.run_scores import Timeline, pair_scores

READINGS, EVERY_100 = (400, 600, 1000), range(0, 1001, 100)


def exponential(constant, ceiling=0.9, delay=0):
    return lambda step: ceiling * (1 - np.exp(-max(step - delay, 0) / constant))


def sudden(at):
    return lambda step: 0.9 * (step >= at)


def curves(early, late, steps=EVERY_100):
    noise = np.random.default_rng(1000).normal
    rows = [
        (arm, seed, step, curve(step) + noise(0, 0.004))
        for arm, curve in (("early", early), ("late", late))
        for seed in range(6)
        for step in steps
    ]
    return pd.DataFrame(rows, columns=["arm", "seed", "step", "accuracy"])


def judge(frame, readings=READINGS, arms=("early", "late"), **choices):
    return cp.judge(frame, arms=arms, readings=readings, smallest_gap=0.02, **choices)


LOWER_CEILING = exponential(100), exponential(100, 0.7)
DELAYS = {
    "short": (exponential(1200), exponential(1200, delay=300)),
    "longer than the blocks": (exponential(2000), exponential(2000, delay=550)),
    "a slower learner, once its gap shrinks": (exponential(300), exponential(900)),
    "so long that the climb has just begun": (exponential(2000), exponential(2000, delay=850)),
    "a leader that forgets": (lambda step: 1 - step / 4000, lambda step: 0.6),
}


@pytest.mark.parametrize("steps", [EVERY_100, READINGS])
@pytest.mark.parametrize("arms", [("early", "late"), ("late", "early")])
@pytest.mark.parametrize("name", DELAYS)
def test_a_delay_is_told_to_train_longer(name, arms, steps):
    found = judge(curves(*DELAYS[name], steps), arms=arms)
    assert (found["verdict"], found["train_longer"]) == ("inconclusive", True)
    assert ("catching up" in found["reason"]) == ("just begun" not in name)
    assert "--start" in found["reason"]


@pytest.mark.parametrize("steps", [EVERY_100, READINGS, range(100, 1001, 100)])
def test_a_lower_ceiling_is_a_critical_period_in_either_direction(steps):
    frame = curves(*LOWER_CEILING, steps)
    errors = frame.assign(error=1 - frame.pop("accuracy"))
    for found in judge(curves(*LOWER_CEILING, steps)), judge(errors, lower_is_better=True):
        assert (found["verdict"], found["train_longer"]) == ("critical-period", False)
    assert judge(errors, arms=("late", "early"), lower_is_better=True)["verdict"] == "late-lead"


@pytest.mark.parametrize("late", [exponential(600, 0.7), lambda step: exponential(600)(step) - 0.2])
def test_a_steady_or_widening_gap_lasts_although_both_arms_still_rise(late):
    assert judge(curves(exponential(600), late))["verdict"] == "critical-period"


def test_a_log_that_begins_late_is_not_taken_for_pretraining():
    frame = curves(exponential(2000), exponential(2000, delay=300), range(550, 801, 10))
    assert judge(frame, (600, 700, 800))["train_longer"]


def test_a_sudden_rise_that_is_yet_to_come_is_found_by_looking_back():
    readings = (400, 800, 1000)  # both arms are flat through the extension
    assert judge(curves(sudden(700), sudden(1100)), readings)["train_longer"]
    assert judge(curves(sudden(600), sudden(np.inf)), readings)["verdict"] == "critical-period"


def test_a_setback_in_the_second_block_does_not_hide_a_critical_period():
    frame = curves(lambda step: 0.5 if 300 <= step <= 400 else 0.9, lambda step: 0.6)
    assert judge(frame, (400, 600, 800))["verdict"] == "critical-period"


def test_without_a_score_that_is_early_enough_the_reason_names_its_step():
    readings = (600, 800, 1000)
    found = judge(curves(*LOWER_CEILING, readings), readings)
    assert (found["verdict"], found["train_longer"]) == ("inconclusive", True)
    assert "step 400" in found["reason"]
    assert judge(curves(*LOWER_CEILING), readings)["verdict"] == "critical-period"


@pytest.mark.parametrize(("pair", "lasts"), [(LOWER_CEILING, True), (DELAYS["short"], False)])
def test_steps_may_count_on_from_pretraining(pair, lasts):
    frame = curves(*pair, range(400, 1001, 100))
    frame["step"] += 50_000
    readings = [50_000 + step for step in READINGS]
    found = judge(frame, readings, start=50_000)
    assert (found["verdict"] == "critical-period", found["train_longer"]) == (lasts, not lasts)
    assert "--start" not in found["reason"]


def test_the_command_takes_the_start_and_never_guesses_it(cli, tmp_path):
    frame = curves(lambda step: 0.9, lambda step: 0.6 + step / 50_000)
    frame.assign(step=frame["step"] + 50_000).to_csv(path := tmp_path / "runs.csv", index=False)
    asked = [
        "--arms",
        "early,late",
        "--readings",
        "50400,50600,51000",
        "--smallest-gap",
        "0.02",
        "--json",
    ]
    assert json.loads(cli("judge", str(path), *asked)[1])["train_longer"]
    found = json.loads(cli("judge", str(path), *asked, "--start", "50000")[1])
    assert found["verdict"] == "critical-period"
    status, _, error = cli("judge", str(path), *asked, "--start", "50400")
    assert status != 0
    assert "--start" in error


def test_the_scores_that_the_rule_reads_can_be_worked_out_by_hand():
    runs = {0: [9, 1, 3, 4, 6], 1: [1, 5, 3, 4, 6], 2: [1, np.nan, 3, 4, 6]}
    rows = [
        (arm, seed, step, value)
        for arm in "ab"
        for seed, values in runs.items()
        for step, value in zip((0, 5, 20, 25, 30), values, strict=True)
    ]
    values = pd.DataFrame(rows, columns=["arm", "seed", "step", "value"])
    timeline = Timeline(0, 20, 25, 30)
    assert timeline.look_back_step == 10
    # Seed 0's lucky 9 chooses step 0 for the others, but not for itself. The pace is 0.4 a step
    # in the extension, and 0.3 since the blocks. Before, it was 0.12, except that seed 0 fell.
    expected = [[3, 4, 6, 1, 12, 9, speedup] for speedup in (2, 1.4, 1.4)]
    assert pair_scores(values, ("a", "b"), timeline)[:, 0] == pytest.approx(np.array(expected))


def test_power_follows_the_same_rule():
    asked = {"arms": ("early", "late"), "readings": READINGS, "smallest_gap": 0.02}
    shares = [
        cp.power(curves(*pair), 12, **asked)["power"][0]["verdicts"]["critical-period"]
        for pair in (DELAYS["short"], LOWER_CEILING)
    ]
    assert shares == [0, 1]


def test_a_slower_learner_whose_gap_has_not_begun_to_shrink_is_a_known_limit():
    """If this fails because the rule got better, update the limits in docs/method.md."""
    slower = curves(exponential(400), exponential(1200), EVERY_100)
    assert judge(slower)["verdict"] == "critical-period"
