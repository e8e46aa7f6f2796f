"""The field's standard design: restarts, baselines, and a deficit that loses nothing."""

import math

import numpy as np
import pytest
from tiny import tiny_spec

from critperiod import CritperiodError, fork, load_spec, run, summarize, sweep
from critperiod.curriculum import BatchId, batch, learning_rate
from critperiod.spec.design import default_choices, design
from critperiod.spec.fork import prolong
from critperiod.spec.overrides import with_fields
from critperiod.spec.study import Parent
from critperiod.world.render import render

ALONE = {"seeds": 0, "device": "cpu", "workers": 1}
COSINE = {"training.schedule": "cosine"}
RESTARTED = COSINE | {"phases.extension.schedule": "restart"}


def rates(spec, arm="late"):
    """As shares of the study's rate."""
    spans = spec.scheduled(arm)
    found = [learning_rate(spec, at, p) for p, *span in spans for at in range(*span)]
    return [rate / spec.training.rate for rate in found]


def falling(length):
    return [(1 + math.cos(math.pi * done / length)) / 2 for done in range(length)]


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"arms.late.schedule": "cosine"}, falling(8)),
        ({"arms.late.schedule": "restart"}, [1, 0.5] * 4),
        ({"phases.tail.schedule": "cosine"}, [1, 1, 1, 1, 1, 0.5, 1, 1]),
        (RESTARTED, [*falling(6), 1, 0.5]),
        (COSINE | {"phases.tail.schedule": "constant"}, [*falling(4), 1, 1, 1, 0.5]),
    ],
)
def test_neighbors_share_a_cosine_until_one_restarts_it(overrides, expected):
    assert rates(with_fields(tiny_spec(), overrides)) == pytest.approx(expected)


def test_training_and_forks_follow_a_restart(tmp_path):
    study = run(with_fields(tiny_spec(causal_tests=[]), RESTARTED), **ALONE)
    constant = run(tiny_spec(causal_tests=[]), tmp_path / "constant", **ALONE)
    assert not np.array_equal(study.weights("late", 0, 2), constant.weights("late", 0, 2))
    twins = fork(study, "late", 2, steps=6, schedule="restart", **ALONE).spec
    assert rates(twins, "untreated") == rates(study.spec)
    assert rates(twins, "treated")[2:] == pytest.approx(falling(6))
    with pytest.raises(CritperiodError, match="twins identical"):
        fork(study, "late", 6, steps=2, schedule="restart", **ALONE)


def test_a_length_of_zero_is_a_sweeps_baseline():
    small = {"model": {"width": 4, "layers": 1, "heads": 1, "mlp": 2}, "causal_tests": []}
    grid = sweep(tiny_spec(**small), {"phases.control.steps": "0,2"}, **ALONE)
    baseline = grid.cells[0].study
    assert baseline.spec.readings == {"blocks": 2, "tail": 4, "extension": 6}
    np.testing.assert_array_equal(*(baseline.weights(arm, 0, 6) for arm in ("early", "late")))
    assert [cell["state"] for cell in summarize(grid)["cells"]] == ["finished"] * 2


def test_a_phase_of_no_updates_allows_no_verdict_and_an_arm_needs_some():
    study = run(with_fields(tiny_spec(causal_tests=[]), {"phases.extension": 0}), **ALONE)
    assert "after the extension" in summarize(study)["reason"]
    with pytest.raises(CritperiodError, match=r"arm plain .*no updates"):
        with_fields(load_spec("confounded"), {"phases.biased.steps": 0})


def test_an_onset_design_may_have_an_unimpaired_arm():
    preset = load_spec("deprivation-onset")
    spec = design(preset, default_choices(preset).changed(onsets="0, 100, Never"))
    assert [arm.onset("grayscale") for arm in spec.arms.values()] == [0, 100, None]
    assert spec.contrasts == (("onset-0", "never"), ("onset-100", "never"))
    assert (spec.matched, spec.arms["never"].batch_counts) == (
        (("onset-0", "onset-100"),),
        {"color": 800},
    )
    without = with_fields(preset, {"phases.grayscale.steps": 0})
    assert {arm.onset("grayscale") for arm in without.arms.values()} == {None}


def test_permuted_colors_replace_gray_and_lose_nothing():
    gray = load_spec("deprivation")
    spec = with_fields(gray, {"streams.grayscale.colors_permuted": True})
    for no in (False, "no"):
        assert with_fields(gray, {"streams.grayscale.colors_permuted": no}) == gray
    examples = batch(spec, 0, BatchId("grayscale", 0))
    clear, seen = render(examples.a), render(examples.a, examples.view)
    np.testing.assert_array_equal(seen[..., [1, 2, 0]], clear)
    assert (seen != clear).any(axis=(1, 2, 3)).all()
    with pytest.raises(CritperiodError, match=r"colors_permuted .*gray"):
        tiny_spec(streams__control={"grayscale": True, "colors_permuted": True})


def test_one_onset_and_an_unimpaired_arm_make_a_design():
    preset = load_spec("deprivation")
    spec = design(preset, default_choices(preset).changed(onsets="0,never"))
    assert (spec.contrasts, spec.matched) == ((("onset-0", "never"),), ())


@pytest.mark.parametrize("name", ["paper", "paper-onset", "deprivation", "head-start"])
@pytest.mark.parametrize("steps", [100, 333, 1000])
def test_any_length_of_the_run_keeps_arms_matched_and_in_proportion(name, steps):
    preset = load_spec(name)
    spec, share = with_fields(preset, {"steps": steps}), steps / preset.steps
    assert (spec.steps, spec.matched) == (steps, preset.matched)
    assert spec.readings == {key: round(at * share) for key, at in preset.readings.items()}
    for arm in preset.arms:
        for old, new in zip(preset.arms[arm].phases, spec.arms[arm].phases, strict=True):
            assert new.steps == pytest.approx(old.steps * share, abs=1)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"steps": 16, "phases.tail.steps": 5}, "^steps: .*every phase"),
        ({"phases.tail": 0, "phases.tail.steps": 5}, "has removed that phase"),
        ({"color_loss": 1}, "unknown field 'color_loss'"),
        ({"phases.tail.cosine_until": 6, "phases.tail.schedule": "constant"}, "give only one"),
    ],
)
def test_overrides_that_cannot_all_hold_are_refused(overrides, cause):
    with pytest.raises(CritperiodError, match=cause):
        with_fields(tiny_spec(), overrides)


def test_a_fork_tells_of_a_rate_of_zero_only_if_it_stays_there():
    spec = with_fields(tiny_spec(), {"phases.tail.schedule": "cosine"})
    parent = Parent(study="tiny", step=4, arms={})
    within, beyond = (prolong(spec, parent, [*spec.arms], n).description for n in (2, 4))
    assert ("is 0 from step 6" in within, "is 0" in beyond) == (True, False)


def test_a_mistyped_option_leaves_no_sweep_behind(tmp_path):
    with pytest.raises(TypeError, match="worker"):
        sweep(tiny_spec(), {"training.rate": [0.1]}, tmp_path / "swept", worker=1)
    assert not (tmp_path / "swept").exists()
