"""A user's curves get a study's verdict, in whatever shape they come, and nothing is hidden."""

import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sample_curves import ASKED, asks, curves, mentions, refusal, wide
from typer.testing import CliRunner

import critperiod as cp
from critperiod.cli.main import app
from critperiod.curves.choices import CurveChoices
from critperiod.findings.user_curves import Judgment

FLAGS = ["--arms", "early,late", "--readings", "10,20,40", "--smallest-gap", "1"]


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def gaps_of(found):
    return [[row[key] for key in ("step", "delta", "low", "high", "p", "pairs")] for row in found]


@pytest.mark.parametrize("name", ["paper", "deprivation"])
def test_an_export_gets_its_studys_verdict_and_intervals(name, tmp_path):
    (path := tmp_path / "curves.csv").write_text(command("export", name), "utf-8")
    flags = "--arms early,late --readings 600,800,1400 --metric text --smallest-gap 0.1 --json"
    cut = "--where", "split=held-out", "--where", "foil=color"
    judged = json.loads(command("judge", path, *flags.split(), *cut))
    report = json.loads(command("report", name, "--json"))
    rows = [r for r in report["contrasts"] if (r["metric"], r["arms"]) == ("text", ASKED["arms"])]
    assert judged["verdict"] == report["verdict"]
    assert np.array(gaps_of(judged["contrasts"])) == pytest.approx(
        np.array(gaps_of(rows)), abs=1e-12
    )
    assert judged["reason"].split("Late, is")[1] == report["reason"].split("Late, is")[1]


@pytest.mark.parametrize(
    ("gaps", "verdict"),
    [
        ((9, 4, 4), "critical-period"),
        ((9, -4, -4), "late-lead"),
        ((9, 4, 0), "head-start"),
        ((-9, 0, 0), "recency"),
        ((9, 0.5, 0.5), "no-gap"),
    ],
)
@pytest.mark.parametrize("unit", [1, 1e-7, 1e6])
def test_the_verdict_holds_in_any_unit_and_either_direction(gaps, verdict, unit):
    frame, asked = curves(gaps), ASKED | {"smallest_gap": unit}
    frame["accuracy"] *= unit
    found = cp.judge(frame, **asked)
    assert found["verdict"] == verdict
    assert [row["delta"] / unit for row in found["contrasts"]] == pytest.approx(gaps, abs=1e-9)
    losses = frame.assign(accuracy=-frame["accuracy"]).rename(columns={"accuracy": "loss"})
    lower = cp.judge(losses, **asked, lower_is_better=True)
    assert lower["verdict"] == verdict
    assert lower["contrasts"][0]["delta"] / unit == pytest.approx(-gaps[0])


def test_what_cannot_be_known_is_asked():
    frame = curves()
    assert asks(frame, arms=None)[0] == "arms"
    option, question = asks(frame, arms="early,lat")
    assert (option, question.split("'")[1::2]) == ("arms", ["lat", "early", "late"])
    assert asks(frame, readings=None)[0] == asks(frame, readings="20,10,40")[0] == "readings"
    assert mentions(asks(frame, readings="10,21,40")[1], 21, "nearest", 20)
    assert asks(frame, smallest_gap=None)[0] == "smallest_gap"
    assert asks(frame.assign(f1=0.5))[0] == "metric"
    assert asks(frame.rename(columns={"step": "t"}))[0] == "step_column"
    assert asks(frame.rename(columns={"seed": "s"}))[0] == "seed_column"


def test_a_verdict_that_no_smallest_gap_would_change_needs_none():
    found = cp.judge(curves((-9, 0, 0)), **ASKED | {"smallest_gap": None})
    assert (found["verdict"], found["smallest_gap"]) == ("recency", None)


def workbook(frame):
    frame.to_excel(file := io.BytesIO(), index=False, engine="xlsxwriter")
    return file.getvalue()


def tracked():
    frame = wide("{}-seed{} - val/acc").rename(columns={"step": "Step"})
    extras = frame.iloc[:, 1:].mul(0)
    return frame.join(extras.add_suffix("__MIN")).join(extras.add_suffix("__MAX"))


def stacked():
    """As TensorBoard and MLflow have it."""
    frame = wide("{}/seed_{}").melt("step", var_name="run_name").assign(run_id="9f", timestamp=1)
    return pd.concat([frame.assign(key="acc"), frame.assign(key="loss", value=-frame["value"])])


def in_percent():
    frame = curves()
    return frame.assign(accuracy=[f"{each} %".replace(".", ",") for each in frame["accuracy"]])


def with_means():
    means = curves().groupby(["arm", "step"], as_index=False)["accuracy"].mean()
    return pd.concat([curves(), means.assign(seed="Mean")])


RENAMED = {"arm": "Gruppe", "seed": "Lauf", "step": "Zeit"}
SHAPES = {
    "index": (lambda: curves().to_csv().encode(), {}),
    "shuffled": (lambda: curves().sample(frac=1, random_state=0).to_csv(index=False).encode(), {}),
    "semicolons": (lambda: curves().to_csv(index=False, sep=";", decimal=",").encode(), {}),
    "workbook": (lambda: workbook(curves()), {}),
    "lines": (lambda: curves().to_json(orient="records", lines=True).encode(), {}),
    "renamed": (
        lambda: curves().rename(columns=RENAMED).to_csv(index=False).encode(),
        {f"{role}_column": name for role, name in RENAMED.items()},
    ),
    "run names": (
        lambda: wide("{}_s{}").melt("step", value_name="acc").to_csv(index=False).encode(),
        {},
    ),
    "stacked": (lambda: stacked().to_csv(index=False).encode(), {"metric": "acc"}),
    "percent": (lambda: in_percent().to_csv(index=False, sep=";").encode(), {}),
    "means": (lambda: with_means().to_csv(index=False).encode(), {}),
    "tracker": (lambda: tracked().to_csv(index=False).encode(), {}),
    **{
        name: (lambda name=name: wide(name).to_csv(index=False).encode(), {"metric": "accuracy"})
        for name in (
            "{}{}",
            "{}_{}",
            "{} - {}",
            "seed{1}_{0}",
            "{}/seed={}/accuracy",
            "{}-run-{}",
            "{} (seed {})",
            "{}/version_{}",
        )
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_file_gives_the_same_gaps(shape, tmp_path):
    content, choices = SHAPES[shape]
    (path := tmp_path / "curves").write_bytes(content())
    found = cp.judge(path, **ASKED, **choices)
    assert gaps_of(found["contrasts"]) == gaps_of(cp.judge(curves(), **ASKED)["contrasts"])
    assert found["seeds"] == list(range(8))


def test_unpaired_seeds_and_missing_steps_are_named():
    frame = curves(seeds=9).query("not (arm == 'late' and seed == 2)")
    frame.loc[frame.eval("arm == 'early' and seed == 5 and step == 40"), "accuracy"] = np.inf
    frame = frame.query("not (arm == 'late' and seed == 7 and step == 30)")
    found = cp.judge(frame, **ASKED)
    assert mentions(found["reason"], "seed 2", "no run", "Late")
    assert mentions(found["reason"], "seed 5", "no value", "Early", "step 40")
    assert mentions(found["reason"], "Late", "seed 7", 1)
    (note,) = found["notes"]
    assert mentions(note, "1 row", "accuracy", "row 30")
    assert {row["pairs"] for row in found["contrasts"]} == {7}


def test_a_stacked_loss_is_known_by_its_tag():
    assert asks(stacked())[0] == "metric"
    found = cp.judge(stacked(), **ASKED, where="key=loss")
    assert (found["metric"], found["verdict"]) == ("loss", None)
    assert (
        cp.judge(stacked(), **ASKED, metric="loss", lower_is_better=True)["verdict"]
        == "critical-period"
    )


def test_a_percentage_among_shares_is_refused():
    frame = curves().astype(object)
    frame.loc[0, "accuracy"] = "60%"
    with pytest.raises(cp.CritperiodError, match=r"row 2: .*%"):
        cp.judge(frame, **ASKED)


@pytest.mark.parametrize("arms", [("mean", "total"), ("-1", "1"), ("a,b", "=c(1)")])
def test_an_arm_keeps_its_name(arms):
    asked = ASKED | {"arms": '"{}", "{}"'.format(*arms), "readings": "10 20; 40"}
    long = curves().replace(dict(zip(ASKED["arms"], arms, strict=True)))
    named = long.assign(run=long.pop("arm") + "-seed" + long.pop("seed").astype(str))
    for frame in (named, curves().replace(dict(zip(ASKED["arms"], arms, strict=True)))):
        assert cp.judge(frame, **asked)["contrasts"][0]["delta"] == 9


def test_fractional_epochs_meet_however_they_were_stored():
    frame = curves()
    epochs = frame["step"] / 100
    frame["step"] = epochs.where(frame["arm"] == "early", epochs.astype("float32").astype(float))
    found = cp.judge(frame, **ASKED | {"readings": [0.1, 0.2, 0.4]})
    assert [row["pairs"] for row in found["contrasts"]] == [8, 8, 8]


def test_a_seed_with_no_values_is_named_in_verdict_figure_and_power():
    frame = wide("{}-{} - acc").astype(object)
    frame[["early-3 - acc", "late-3 - acc"]] = "#N/A"
    for text in (
        cp.judge(frame, **ASKED)["reason"],
        cp.plot(frame, "gap", **ASKED).caption,
        " ".join(cp.power(frame, 6, **ASKED)["limits"]),
    ):
        assert mentions(text, "seed 3", "no value", "Early")


def test_a_final_score_names_the_runs_that_do_not_get_there():
    frame = curves().query("not (arm == 'late' and seed == 2 and step == 40)")
    frame = frame.assign(length=frame["arm"].map({"early": 0, "late": 5}))
    caption = cp.plot(frame, "final", against="length", lower_is_better=True).caption
    assert "Lower is better" in caption
    assert mentions(caption, "Left out", "late, seed 2")


def test_a_plot_of_the_contrasts_has_the_verdicts_pairs():
    frame = curves().query("not (arm == 'late' and seed == 2 and step == 40)")
    plot = cp.plot(frame, "contrasts", **ASKED, lower_is_better=True)
    assert plot.numbers["pairs"].tolist() == [7, 7, 7]
    assert "Lower is better." in plot.caption


@pytest.mark.parametrize(("lower", "leader"), [(False, "Early"), (True, "Late")])
def test_a_lead_too_small_to_count_is_still_told(lower, leader):
    found = cp.judge(curves((0, 0.5, 0.5)), **ASKED, lower_is_better=lower)
    assert found["verdict"] == "no-gap"
    assert mentions(found["reason"], leader, "lead", "tail", "extension")


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("gaps", "smallest", "told"),
    [
        ((9, 4, 0), 1, []),
        ((9, 4, 0), 5, ["small: 4.00"]),
        ((-9, 4, 0), 5, ["small: 4.00", "Late leads by 9.00"]),
        ((-3, 4, 0), 5, ["small: 4.00"]),
        ((-9, 4, 0), None, ["Late leads by 9.00"]),
    ],
)
def test_a_head_start_has_the_caveats_that_a_studys_has(gaps, smallest, told, sign):
    frame = curves(gaps)
    frame["score"] = sign * frame.pop("accuracy")
    found = cp.judge(frame, **ASKED | {"smallest_gap": smallest}, lower_is_better=sign < 0)
    assert found["verdict"] == "head-start"
    assert re.findall(r"(?:small:|\w+ leads by) [\d.]+", found["reason"]) == told


def test_repeated_rows_are_never_averaged():
    frame = curves()
    twice = pd.concat([frame, frame[3:4]], ignore_index=True)
    (note,) = cp.judge(twice, **ASKED)["notes"]
    assert mentions(note, 1, "repeat", "row 81")
    twice.loc[80, "accuracy"] = 0
    assert mentions(refusal(twice), "row 4", "row 81", "early", "seed 0", "step 30")


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("accuracy", "high", "row 3.*accuracy.*high"),
        ("arm", "", "row 3 .*no arm"),
        ("arm", "Early", "'early', 'Early' look alike"),
        ("step", -1, "row 3 .*no step"),
    ],
)
def test_a_bad_field_is_named(column, value, message):
    frame = curves().astype(object)
    frame.loc[2, column] = value
    with pytest.raises(cp.CritperiodError, match=message):
        cp.judge(frame, **ASKED)


def test_two_encodings_of_one_accent_are_not_two_arms():
    frame = curves().replace({"early": "fr\u00fch", "late": "fru\u0308h"})
    with pytest.raises(cp.CritperiodError, match="look alike"):
        cp.judge(frame, **ASKED)


def test_an_inconclusive_verdict_says_if_the_last_gap_is_shown_to_be_small():
    small, open_ = (cp.judge(curves((9, 0.95, last)), **ASKED) for last in (0.5, 0.95))
    assert small["verdict"] == open_["verdict"] == "inconclusive"
    assert ["At the end, though" in each["reason"] for each in (small, open_)] == [True, False]


def test_five_pairs_get_no_verdict():
    found = cp.judge(curves(seeds=5), **ASKED)
    assert found["verdict"] is None
    assert mentions(found["reason"], 6, "pairs", 5)


def test_a_users_names_stay_text():
    odd = "<b>*x*</b> [a](b) :red[c] :smile:"
    frame = curves().replace({"early": odd}).rename(columns={"accuracy": odd})
    found = Judgment.of(
        frame, CurveChoices.of(**ASKED | {"arms": [odd, "late"]}, higher_is_better=True)
    )
    assert not re.search(r"(?<!\\)(<b>|:red|:smile)", found.markdown())
    assert mentions(found.summary()["reason"], odd, f"{odd} − Late", "+9.00")


def test_a_report_has_the_figures_and_quotes_their_numbers(tmp_path):
    curves().to_csv(path := tmp_path / "mine.csv", index=False)
    command("judge", path, *FLAGS, "--out", tmp_path / "out")
    report = (tmp_path / "out/report.md").read_text("utf-8")
    assert mentions(report, "Early", "Late", "72.50", "63.50", "blocks")
    drawn = {
        name: " ".join(ElementTree.parse(tmp_path / f"out/{name}.svg").getroot().itertext())
        for name in ("finding", "contrasts", "trajectories", "gap")
    }
    assert all("mine.csv" in words and f"({name}.svg)" in report for name, words in drawn.items())
    assert "Early: 72.50" in drawn["finding"]
    assert "Updates" not in drawn["trajectories"] + drawn["gap"]


def test_long_names_are_cut_to_what_differs_except_in_data(tmp_path):
    arms = [f"resnet50_imagenet_cosine_{arm}_lr0.1_bs256" for arm in ("early", 'la"te')]
    frame, asked = (
        curves().replace(dict(zip(ASKED["arms"], arms, strict=True))),
        ASKED | {"arms": arms},
    )

    def texts(kind):
        cp.plot(frame, kind, **asked).save(path := tmp_path / f"{kind}.svg")
        return set(ElementTree.parse(path).getroot().itertext())

    assert {"Early", 'la"te'} <= texts("trajectories")
    assert 'Early − la"te' in texts("gap")
    assert 'accuracy, Early − la"te' in texts("contrasts")
    found = cp.judge(frame, **asked)
    assert 'for Early and 63.50 for la"te' in found["findings"][0]["sentence"]
    assert found["contrasts"][0]["arms"] == arms


def test_power_does_not_depend_on_the_unit():
    def shares(unit, first=9):
        frame = curves((first, 1.05, 1.05))
        frame["accuracy"] *= unit
        return cp.power(frame, 6, **ASKED | {"smallest_gap": unit})["power"][0]["verdicts"]

    assert 0.5 < shares(1)["critical-period"] < 1
    assert shares(2**-30) == shares(1) == shares(1, first=1e8)
