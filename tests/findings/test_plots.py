"""`plot` on data frames, chosen arms and final scores."""

from xml.etree import ElementTree

import altair as alt
import pandas as pd
import pytest
from tiny import tiny_spec

import critperiod as cp
from critperiod.charts.export import to_svg
from critperiod.charts.trajectories import curves_chart, phase_table
from critperiod.findings.report import write_report


def texts(svg):
    return [" ".join(e.itertext()) for e in ElementTree.fromstring(svg).findall(".//{*}text")]


def frame(steps=(1, 2, 3)):
    rows = [
        (f"blur{length}", length, seed, step, seed + step - length / 10)
        for length in (0, 10, 30)
        for seed in (0, 2)
        for step in steps
    ]
    return pd.DataFrame(rows, columns=["arm", "length", "seed", "epoch", "score"])


def test_a_data_frame_is_drawn_like_a_study():
    study = cp.open_study("deprivation")
    rows = study.metrics.query("split == 'held-out' and foil == 'color'")
    for kind in ("trajectories", "gap"):
        from_frame, from_study = (
            cp.plot(each, kind, metric="text", arms=["therapy", "late"]) for each in (rows, study)
        )
        keys = [key for key in ("arm", "step") if key in from_frame.numbers]
        first, second = (
            p.numbers.set_index(keys).sort_index()[["mean", "low"]]
            for p in (from_frame, from_study)
        )
        pd.testing.assert_frame_equal(first, second)
    assert set(cp.plot(study, arms="late").numbers["arm"]) == {"late"}


def test_long_curves_are_thinned_and_say_so():
    plot = cp.plot(frame(range(1000)), metric="score", arms="blur0", readings=[1, 2, 3])
    assert {1, 2, 3, 999} <= set(plot.numbers["step"])
    assert "204 of 1,000" in plot.caption


def test_a_final_score_stands_against_a_column():
    plot = cp.plot(frame(), "final", against="length")
    assert plot.numbers.groupby("at")["value"].mean().to_dict() == {0: 4, 10: 3, 30: 1}
    assert {"length", "score"} <= set(texts(plot._repr_svg_()))


def test_a_final_score_stands_against_an_onset_or_a_sweeps_axis():
    study = cp.open_study("deprivation-onset")
    numbers = cp.plot(study, "final", metric="text").numbers
    assert set(numbers["onset"]) == {arm.onset("grayscale") for arm in study.spec.arms.values()}
    assert set(numbers["step"]) == {study.spec.steps}
    with pytest.raises(cp.CritperiodError, match="do not differ"):
        cp.plot(study, "final", against="length")
    sweep = cp.open_sweep("deprivation-map")
    numbers = cp.plot(sweep, "final", metric="text", arms="late").numbers
    length, rate = sweep.spec.fields
    ends = numbers.groupby([length, rate])["step"].unique().map(list).tolist()
    assert ends == [[cell.study.spec.steps] for cell in sweep.cells]


def test_an_unimpaired_arm_is_a_level_and_shows_no_effect_of_timing(tmp_path):
    def arm(*streams):
        return {"phases": [{"name": each, "streams": [each], "steps": 1} for each in streams]}

    arms = {"first": arm("control", "relational"), "last": arm("relational", "control")}
    design = {"arms": arms | {"never": arm("relational", "relational")}, "onset_of": "control"}
    design |= {"contrasts": [["first", "never"]], "matched": [], "readings": {"tail": 2}}
    spec = tiny_spec(**design, causal_tests=[])
    study = cp.run(spec, seeds="0-5", workers=1)
    write_report(study, tmp_path)
    assert "Never" in texts((tmp_path / "onset-tiny.svg").read_text("utf-8"))
    assert cp.summarize(study)["findings"][0]["sentence"].startswith("The block ")
    lengths = cp.plot(study, "final", against="length").numbers
    assert dict(lengths[["arm", "length"]].to_numpy()) == {"first": 1, "last": 1, "never": 0}


def test_a_length_of_zero_is_reported_and_plotted(tmp_path):
    spec = tiny_spec(onset_of="control", causal_tests=[])
    grid = cp.sweep(spec, {"phases.control.steps": "0,1"}, seeds=0, workers=1)
    baseline = grid.cells[0].study
    assert "onset" not in write_report(baseline, tmp_path / "baseline").read_text("utf-8")
    assert set(cp.plot(grid, "final").numbers["phases.control.steps"]) == {0, 1}


def test_many_phases_get_a_legend_in_place_of_cut_names():
    phases = phase_table(tiny_spec()).iloc[[0] * 20].reset_index(drop=True)
    phases = phases.assign(start=range(20), end=range(1, 21), streams=["grayscale", "color"] * 10)
    band = pd.DataFrame({"arm": "early", "step": [0, 20], "mean": 0.5, "low": 0, "high": 1})
    words = texts(to_svg(curves_chart(phases, band, "Score"), ""))
    assert (words.count("grayscale"), words.count("color")) == (1, 1)
    assert not any("…" in each for each in words)


def test_a_plot_gives_its_chart_and_saves_as_pdf(tmp_path):
    plot = cp.plot(frame(), metric="score")
    assert isinstance(plot.chart, alt.LayerChart)
    assert plot.chart.properties(title="Mine").to_dict()["title"] == "Mine"
    plot.save(tmp_path / "plot.pdf")
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "gap", "arms": "early"}, "takes two"),
        ({"arms": ["earl"]}, "'earl'.* early, late"),
        ({"against": "length"}, "takes no against"),
        ({"readings": [1, 2, 3]}, "own curves.* readings"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(arguments, message):
    with pytest.raises(cp.CritperiodError, match=message):
        cp.plot("paper", **arguments)
