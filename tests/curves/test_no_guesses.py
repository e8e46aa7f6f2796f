"""No verdict is given on unsound runs, and no direction or step is guessed."""

import inspect

import numpy as np
import pandas as pd
import pytest
from sample_curves import ASKED, asks, curves, deltas, mentions, refusal, wide
from typer.testing import CliRunner

import critperiod as cp
from critperiod.cli.main import app
from critperiod.curves.choices import CurveChoices


def diverging(value=np.nan, seeds="seed >= 8", step=20):
    frame = curves(seeds=12)
    frame.loc[frame.eval(f"arm == 'early' and {seeds} and step >= {step}"), "accuracy"] = value
    return frame


@pytest.mark.parametrize(
    "saved",
    [
        diverging(),
        diverging(np.inf),
        wide("{}-{} - acc", diverging()),
        diverging().to_csv(index=False),
        diverging().to_csv(index=False, na_rep="NaN"),
        diverging().to_json(orient="records"),
        wide("{}-{} - acc", diverging()).to_csv(index=False, na_rep="nan"),
        diverging(step=30).query("accuracy > 0 or step == 30").to_csv(index=False, na_rep="nan"),
    ],
    ids=range(8),
)
def test_runs_that_diverged_withhold_the_verdict(saved, tmp_path):
    if isinstance(text := saved, str):
        (saved := tmp_path / "curves").write_text(text)
    found = cp.judge(saved, **ASKED)
    assert found["verdict"] is None
    assert mentions(found["reason"], 4, 12, "Early", "diverged")
    assert mentions(cp.plot(saved, "gap", **ASKED).caption, 4, 12, "Early", "diverged")
    with pytest.raises(cp.CritperiodError, match=r"no verdict.* 4 .* 12 .*diverged"):
        cp.power(saved, **ASKED)


def test_an_arm_that_always_diverges_is_named():
    for step in (0, 20):
        message = refusal(diverging(seeds="seed >= 0", step=step))
        assert mentions(message, 12, 12, "Early", "diverged")


def test_what_is_no_divergence_keeps_the_verdict():
    frame = curves()
    after_the_end = frame.query("step == 40").assign(step=50, accuracy=np.inf)
    other_arm = frame.query("arm == 'late'").assign(arm="other", accuracy=np.inf)
    between = frame.assign(step=frame["step"] - 5, accuracy=np.nan).query("step > 0")
    for extra in (after_the_end, other_arm, between):
        assert cp.judge(pd.concat([frame, extra]), **ASKED)["verdict"] == "critical-period"


def with_loss(name):
    """Late's seed 3 has a loss of NaN from step 20 on, though its accuracy goes on."""
    frame = curves()
    return frame.assign(
        **{name: np.where(frame.eval("arm == 'late' and seed == 3 and step > 10"), np.nan, 1)}
    )


@pytest.mark.parametrize(
    ("name", "is_loss"),
    [
        *(
            (name, True)
            for name in ("train_loss_epoch", "Loss/train", "validation_loss", "valLoss")
        ),
        *((name, False) for name in ("gloss", "lossless")),
    ],
)
def test_a_loss_is_known_by_its_word_in_every_layout(name, is_loss, tmp_path):
    long = with_loss(name)
    stacked = long.melt(["arm", "seed", "step"], var_name="tag")
    columns = wide("{}-{} - accuracy").merge(
        wide("{}-{} - " + name, long.assign(accuracy=long[name]))
    )
    for frame in (long, stacked, columns):
        frame.to_csv(path := tmp_path / "curves.csv", index=False, na_rep="nan")
        found = cp.judge(path, **ASKED, metric="accuracy")
        assert found["verdict"] == (None if is_loss else "critical-period")
        assert (mentions(found["reason"], 1, 8, "Late", "diverged")) == is_loss
        assert (name in str(found["notes"])) == is_loss


@pytest.mark.parametrize(
    ("stopping", "seeds", "pairs", "verdict"),
    [
        ("arm == 'early' and seed < 1", 8, 7, "critical-period"),
        ("arm == 'early' and seed < 2", 8, 6, None),
        ("arm == 'late' and seed < 2", 20, 18, "critical-period"),
        ("arm == 'late' and seed < 3", 20, 17, None),
        ("seed < 4", 12, 8, "critical-period"),
    ],
)
def test_many_runs_that_stop_in_one_arm_withhold_the_verdict(
    stopping, seeds, pairs, verdict, tmp_path
):
    cut = curves(seeds=seeds).query(f"not ({stopping} and step > 20)")
    wide("{}-{} - acc", cut).to_csv(blank_cells := tmp_path / "wide.csv", index=False)
    for runs in (cut, blank_cells):
        found = cp.judge(runs, **ASKED)
        assert (found["verdict"], len(found["seeds"])) == (verdict, pairs)
        assert mentions(found["reason"], seeds - pairs, seeds, "stopped") == (verdict is None)


def test_arms_that_are_identical_through_the_blocks_get_no_verdict():
    frame = curves()
    frame["accuracy"] = frame["accuracy"].where(frame["step"] > 10, 50 + frame["seed"])
    found = cp.judge(frame, **ASKED | {"smallest_gap": None})
    assert found["verdict"] is None
    assert "identical through the blocks" in found["reason"]
    frame.loc[frame.eval("arm == 'late' and step == 0"), "accuracy"] = 1
    assert cp.judge(frame, **ASKED)["verdict"] is not None


@pytest.mark.parametrize("name", ["Group: {}_{}0 - accuracy", "Group: {} - accuracy"])
def test_means_of_runs_get_no_verdict(name):
    frame = wide(name, curves(seeds=8 if "_" in name else 1)).set_index("step")
    ranges = [(frame - 1).add_suffix("__MIN"), (frame + 1).add_suffix("__MAX")]
    message = refusal(frame.join(ranges))
    assert message.startswith("no verdict:")
    assert "mean of runs" in message


def test_an_arm_in_other_capitals_is_named():
    frame = curves()
    frame.loc[1, "arm"] = "EARLY"
    assert "'EARLY'" in refusal(frame)


@pytest.mark.parametrize(
    "name",
    [
        *("inaccuracy", "wer_score", "usual_relations", "errors", "score", "accuracy_change"),
        *("val_loss", "cross_entropy", "Verlust", "FID", "brier_score", "Value"),
    ],
)
def test_an_unknown_direction_gives_the_gaps_and_no_verdict(name):
    found = cp.judge(curves().rename(columns={"accuracy": name}), **ASKED)
    assert (found["verdict"], found["lower_is_better"], deltas(found)) == (None, None, [9, 4, 4])
    assert "--higher-is-better or --lower-is-better" in found["reason"]


@pytest.mark.parametrize("name", ["Accuracy", "eval_accuracy", "val/acc", "f1_test", "text"])
def test_a_few_whole_names_need_no_direction(name):
    assert (
        cp.judge(curves().rename(columns={"accuracy": name}), **ASKED)["lower_is_better"] is False
    )


@pytest.mark.parametrize(
    ("true", "other"),
    [("global_step", "_step"), ("trainer/global_step", "Step"), ("epoch", "_step")],
)
def test_two_counts_of_steps_are_asked_about_unless_they_agree(true, other):
    frame = curves().rename(columns={"step": true})
    differing = frame.assign(**{other: frame[true] * 2})
    assert asks(differing)[0] == "step_column"
    assert deltas(cp.judge(differing, **ASKED, step_column=true)) == [9, 4, 4]
    assert deltas(cp.judge(frame.assign(**{other: frame[true]}), **ASKED)) == [9, 4, 4]


@pytest.mark.parametrize(
    "pair",
    [("lower_is_better", "higher_is_better"), ("header", "no_header"), ("totals", "no_totals")],
)
def test_an_option_and_its_opposite_are_refused_together(pair):
    for value in (True, False):
        message = refusal(curves(), **dict.fromkeys(pair, value))
        assert all(option in message for option in pair)
    flags = [f"--{option.replace('_', '-')}" for option in pair]
    error = CliRunner().invoke(app, ["judge", "curves.csv", *flags]).exception
    assert all(flag in str(error) for flag in flags)
    agreeing = dict(zip(pair, (False, True), strict=True))
    assert getattr(CurveChoices.of(**agreeing), pair[0]) is False


def at_own_steps():
    frame = curves()
    return frame.assign(step=frame["step"] * 100 + frame["seed"] + 8 * (frame["arm"] == "late"))


def test_each_run_is_read_at_its_nearest_step():
    frame, asked = at_own_steps(), ASKED | {"readings": [1000, 2000, 4000]}
    found = cp.judge(frame, **asked)
    assert (deltas(found), found["verdict"]) == ([9, 4, 4], "critical-period")
    assert mentions(found["reason"], "nearest", 15, "tolerance", 20)
    gap = cp.plot(frame, "gap", **asked)
    assert gap.numbers["mean"].tolist() == [0, 9, 4, 4, 4]
    assert "nearest step" in gap.caption
    assert len(cp.plot(frame).numbers) == 10
    assert cp.judge(frame, **asked, tolerance=13)["seeds"] == list(range(6))
    assert "nothing is paired" in asks(frame, **asked, tolerance=0)[1]
    assert asks(frame, **asked, tolerance=500)[0] == "tolerance"


def test_steps_that_all_runs_count_from_zero_are_near_enough():
    frame = curves().query("step > 0").assign(step=lambda its: its["step"] * 10 - 1)
    found = cp.judge(frame, **ASKED | {"readings": [100, 200, 400]})
    assert deltas(found) == [9, 4, 4]
    assert "at most 1 away" in found["reason"]
    assert "nearest" not in cp.judge(frame, **ASKED | {"readings": [99, 199, 399]})["reason"]


@pytest.mark.parametrize(
    ("typed", "steps"),
    [
        ("600, 800, 1,400", (600, 800, 1400)),
        ("600,800,1,400", (600, 800, 1400)),
        ("100,200,300", (100, 200, 300)),
        ("10,000,20,000,30,000", (10_000, 20_000, 30_000)),
        ("10 000; 20 000; 1 000 000", (10_000, 20_000, 1_000_000)),
        ("500 1.1k 2M", (500, 1100, 2_000_000)),
        ("[.5, 1., 1e+2]", (0.5, 1, 100)),
        ("0,1,2", (0, 1, 2)),
    ],
)
def test_readings_may_be_typed_as_a_chart_prints_them(typed, steps):
    assert CurveChoices.of(readings=typed).readings == steps


@pytest.mark.parametrize(
    ("option", "given", "cause"),
    [
        ("readings", "ten, 20, 40", "is not three steps"),
        ("readings", "1,000,000", "is not three steps"),
        ("readings", "10,20,30,40", "is not three steps"),
        ("readings", [10, 20, np.inf], "finite"),
        ("readings", 10, "must be a list"),
        ("smallest_gap", 0, "more than 0"),
        ("smallest_gap", "big", "must be a number"),
        ("tolerance", -1, "0 or more"),
        ("higher_is_better", "no", "true or false"),
        ("header_row", "top", "whole number"),
    ],
)
def test_a_bad_option_is_refused_in_plain_words(option, given, cause):
    asked, words = asks(curves(), **{option: given})
    assert asked == option
    assert cause in words


@pytest.mark.parametrize("function", [cp.judge, cp.plot])
def test_every_option_is_a_keyword(function):
    options = set(CurveChoices.model_fields) - {"by"} | {
        "higher_is_better",
        "no_header",
        "no_totals",
    }
    assert options <= inspect.signature(function).parameters.keys()
