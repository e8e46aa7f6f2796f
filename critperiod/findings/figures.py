"""The figures that the app and the written report share, each with its numbers and caption."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from critperiod.analysis.contrasts import bands, contrasts, gap_curves, onset_curve, select
from critperiod.analysis.mechanism import CausalAnalysis
from critperiod.charts.arms import layer_chart, onset_chart
from critperiod.charts.forest import LEGEND, forest_chart
from critperiod.charts.names import METRIC_TITLES, arm_label, minus
from critperiod.charts.style import Chart, Layouts
from critperiod.charts.trajectories import gap_chart, trajectory_chart
from critperiod.findings.causal import causal_source
from critperiod.findings.paper import PUBLISHED, PUBLISHED_TEXT
from critperiod.findings.provenance import BANDS, provenance, sourced
from critperiod.spec.numbers import format_numbers
from critperiod.store.study import Study


class Figure(NamedTuple):
    chart: Chart | Layouts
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
    numbers = sourced(values if singly else curves, study, metric=metric, split=split, foil=foil)
    caption = f"{METRIC_TITLES[metric]}. {provenance(study, split=split, foil=foil)} {BANDS}"
    return Figure(chart, numbers, "trajectories", caption)


def gap_figure(
    study: Study, metric: str, split: str, foil: str, arms: tuple[str, str], singly: bool = False
) -> Figure:
    paired = gap_curves(select(study, metric, split, foil), arms)
    curve, title, names = bands(paired, ["step"]), METRIC_TITLES[metric], minus(arms)
    chart = gap_chart(study.spec, arms, curve, title, paired if singly else None)
    numbers = sourced(
        paired if singly else curve, study, metric=metric, split=split, foil=foil, arms=names
    )
    source = provenance(study, split=split, foil=foil)
    return Figure(chart, numbers, "gap", f"{title}, {names}, paired by seed. {source} {BANDS}")


def contrast_figure(studies: Sequence[Study], metric: str) -> Figure:
    """Every contrast of each study, on that study's primary set."""
    rows = pd.concat(contrasts(study).assign(study=study.name) for study in studies)
    rows = rows[rows["metric"] == metric]
    rows["arms"] = list(map(minus, rows["arms"]))
    prefix = rows["study"] + ": " if len(studies) > 1 else ""
    rows["label"] = prefix + rows["arms"] + ", end of " + rows["reading"]
    chart = forest_chart(rows, f"Paired gap in {METRIC_TITLES[metric].lower()}")
    return Figure(chart, rows.drop(columns="label"), "contrasts", f"{_sets(studies)} {LEGEND}")


def _sets(studies: Sequence[Study]) -> str:
    sets: dict[str, list[str]] = {}
    for study in studies:
        split, foil = study.spec.primary.split, study.spec.primary.foil
        if len(studies) == 1:
            return provenance(study, split=split, foil=foil)
        on = f"On {split} groups with {foil} foils"
        sets.setdefault(on, []).append(f"{study.name} (seeds {format_numbers(study.seeds)})")
    flagged = ", ".join(study.name for study in studies if study.flagged)
    listed = " ".join(f"{on}: {', '.join(names)}." for on, names in sets.items())
    return listed + f" Flagged runs are included in {flagged}." * bool(flagged)


def published_figure() -> Figure:
    # The paper's number of pairs is not known to us. It is not shown, but must not be 0.
    row = {"label": "The paper: Early − Late, end of tail", "pairs": 2, "primary": False}
    chart = forest_chart(pd.DataFrame([row | PUBLISHED]), "Margin gap, on the paper's own scale")
    caption = f"The paper's published result, not ours: {PUBLISHED_TEXT}. Compare directions only."
    about = {"study": "the paper", "metric": "margin", "split": "held-out", "arms": "Early − Late"}
    return Figure(chart, pd.DataFrame([PUBLISHED | about]), "published", caption)


def onset_figure(study: Study, metric: str) -> Figure:
    spec, primary = study.spec, study.spec.primary
    values = onset_curve(study, metric, primary.split, primary.foil)
    curve = bands(values, ["onset"])
    chart = onset_chart(values, curve, spec.onset_of or "", METRIC_TITLES[metric])
    step = spec.readings[primary.reading]
    source = provenance(study, step=step, split=primary.split, foil=primary.foil)
    numbers = sourced(values, study, metric=metric, split=primary.split, foil=primary.foil)
    return Figure(chart, numbers, f"onset-{study.name}", f"{source} {BANDS} Gray dots are seeds.")


def layer_figure(study: Study, measure: str) -> Figure:
    """`measure` is fisher or distance."""
    by_place = study.layers.groupby(["arm", "layer", "step"], sort=False)[measure]
    medians = by_place.median().reset_index(name="value")
    title = {"fisher": "Fisher trace", "distance": "Distance moved"}[measure]
    chart = layer_chart(study.spec, medians, title, log=measure == "fisher")
    caption = f"{provenance(study)} Medians over seeds."
    return Figure(chart, sourced(study.layers, study), measure, caption)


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
    spec, source = study.spec, causal_source(study, result)
    step, split, foil = spec.readings[test.reading], spec.primary.split, spec.primary.foil
    arms = f"{arm_label(test.donor)} into {arm_label(test.recipient)}"
    numbers = sourced(table, study, metric="margin", split=split, foil=foil, arms=arms, step=step)
    name = f"causal-{test.reading}-{test.donor}-into-{test.recipient}"
    return Figure(chart, numbers, name, f"{arms}. {source} A held set of groups. {LEGEND}")
