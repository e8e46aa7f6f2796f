"""The figures that the app and the written report share, each with its numbers and caption."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from critperiod.analysis.contrasts import bands, contrasts, onset_curve, select
from critperiod.analysis.mechanism import CausalAnalysis
from critperiod.charts.arms import layer_chart, onset_chart
from critperiod.charts.forest import LEGEND, forest_chart
from critperiod.charts.style import METRIC_TITLES, Chart, arm_label
from critperiod.charts.trajectories import trajectory_chart
from critperiod.report.captions import BANDS, provenance
from critperiod.report.paper import PUBLISHED, PUBLISHED_TEXT
from critperiod.spec.seeds import format_numbers
from critperiod.store.study import Study


class Figure(NamedTuple):
    chart: Chart
    numbers: pd.DataFrame
    name: str
    caption: str


def trajectory_figure(
    study: Study, metric: str, split: str, foil: str, singly: bool = False
) -> Figure:
    values = select(study, metric, split, foil)
    curves = bands(values, ["arm", "step"])
    seeds = values if singly else None
    chart = trajectory_chart(study.spec, curves, METRIC_TITLES[metric], seeds=seeds)
    caption = f"{provenance(study, split=split, foil=foil)} {BANDS}"
    return Figure(chart, values if singly else curves, "trajectories", caption)


def contrast_figure(studies: Sequence[Study], metric: str) -> Figure:
    """Every contrast of each study, on that study's primary set."""
    rows = pd.concat(contrasts(study).assign(study=study.name) for study in studies)
    rows = rows[rows["metric"] == metric]
    rows["arms"] = [" − ".join(map(arm_label, arms)) for arms in rows["arms"]]
    prefix = rows["study"] + ": " if len(studies) > 1 else ""
    rows["label"] = prefix + rows["arms"] + ", end of " + rows["reading"]
    sources = [
        provenance(study, split=study.spec.primary.split, foil=study.spec.primary.foil)
        for study in studies
    ]
    if len(studies) > 1:
        seeds = ", ".join(f"{study.name} {format_numbers(study.seeds)}" for study in studies)
        sources = [f"Each study on its primary set, at its readings. Seeds: {seeds}."]
        if flagged := [study.name for study in studies if study.flagged]:
            sources[0] += f" Flagged runs are included in {', '.join(flagged)}."
    chart = forest_chart(rows, f"Paired gap in {METRIC_TITLES[metric].lower()}")
    return Figure(chart, rows.drop(columns="label"), "contrasts", f"{sources[0]} {LEGEND}")


def published_figure() -> Figure:
    # The paper's number of pairs is not known to us; any count above one draws the interval.
    row = {"label": "The paper: Early − Late, end of tail", "pairs": 2, "primary": False}
    chart = forest_chart(pd.DataFrame([row | PUBLISHED]), "Margin gap, on the paper's own scale")
    caption = f"The paper's published result, not ours: {PUBLISHED_TEXT}. Compare directions only."
    return Figure(chart, pd.DataFrame([PUBLISHED]), "published", caption)


def onset_figure(study: Study, metric: str) -> Figure:
    spec, primary = study.spec, study.spec.primary
    values = onset_curve(study, metric, primary.split, primary.foil)
    curve = bands(values, ["onset"])
    chart = onset_chart(values, curve, spec.onset_of or "", METRIC_TITLES[metric])
    step = spec.readings[primary.reading]
    source = provenance(study, step=step, split=primary.split, foil=primary.foil)
    return Figure(chart, values, f"onset-{study.name}", f"{source} {BANDS} Gray dots are seeds.")


def layer_figure(study: Study, measure: str) -> Figure:
    """`measure` is fisher or distance."""
    by_place = study.layers.groupby(["arm", "layer", "step"], sort=False)[measure]
    medians = by_place.median().reset_index(name="value")
    title = {"fisher": "Fisher trace", "distance": "Distance moved"}[measure]
    chart = layer_chart(study.spec, medians, title, log=measure == "fisher")
    return Figure(chart, study.layers, measure, f"{provenance(study)} Medians over seeds.")


def causal_figure(study: Study, index: int) -> Figure:
    result = study.causal_results[index]
    table, test = CausalAnalysis(result).table(), result.test
    notes = [
        ("" if pd.isna(share) or kind != "transfer" else f" · {share:z.0%} of the gap")
        + ("" if pd.isna(r2) else f" · R² {r2:.2f}")
        for kind, share, r2 in zip(table["kind"], table["share"], table["r2"], strict=True)
    ]
    labels = table["label"].where(
        table["kind"] != "control", "Control: " + table["label"].str.lower()
    )
    first_transfer = table.index == table["kind"].tolist().index("transfer")
    chart = forest_chart(table.assign(label=labels, note=notes, primary=first_transfer), "Margin")
    seeds = {row.seed for row in result.confirmation}
    source = provenance(study, seeds, study.spec.readings[test.reading])
    name = f"causal-{test.reading}-{test.donor}-into-{test.recipient}"
    return Figure(chart, table, name, f"{source} A held set of groups. {LEGEND}")
