"""Captioning and answering studies, in words and figures."""

import altair as alt
import pandas as pd

from critperiod.analysis.contrasts import bands, by_seed, gaps, select
from critperiod.analysis.notation import percent, signed
from critperiod.analysis.paired import estimate
from critperiod.analysis.recovery import RECOVERED
from critperiod.analysis.talking import arm_records
from critperiod.charts.arms import sweep_curves
from critperiod.charts.style import arm_label
from critperiod.charts.trajectories import trajectory_chart
from critperiod.report.figures import Figure, sourced
from critperiod.report.provenance import BANDS, provenance
from critperiod.spec.layout import parameter_count
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study
from critperiod.store.sweeps import Sweep

SAID = {"caption": "captions", "answer": "answers"}
SCENES: dict[tuple[str, str], str] = {
    ("rare", "color"): ", where each shape has the other's usual color. Naming the usual partner "
    "then looks the same as mixing the two objects up",
    ("rare", "color-word"): ", where one shape has an unusual color and its usual one is nowhere "
    "in the scene",
}


def headline(study: Study) -> str:
    """How each declared contrast ends, in plain words, as Markdown."""
    spec, primary = study.spec, study.spec.primary
    values = select(study, "exact", primary.split, primary.foil)
    step = spec.readings[primary.reading]

    def right(arm: str) -> str:
        return percent(by_seed(values, arm, step).mean())

    arms = dict.fromkeys(arm for pair in spec.contrasts for arm in pair) or spec.arms
    shares = ", ".join(f"{arm_label(arm)} {right(arm)}" for arm in arms)
    standings = []
    for pair in spec.contrasts:
        gap, (first, second) = estimate(gaps(values, pair, step)), map(arm_label, pair)
        if gap.clear:
            side = "better" if gap.delta > 0 else "worse"
            standings.append(f"{first} does clearly {side} than {second}.")
        else:
            standings.append(f"{first} does not clearly differ from {second}.")
    lead = [f"**{sentence}**" for sentence in standings[:1]]
    return " ".join(
        [*lead, *standings[1:], f"Right {SAID[spec.task]} on {primary.split} scenes: {shares}."]
    )


def accuracy_figure(study: Study, split: str, foil: str) -> Figure:
    curves = bands(select(study, "exact", split, foil), ["arm", "step"])
    title = f"Right {SAID[study.spec.task]}"
    scale = alt.Scale(domain=[0, 1], clamp=True)
    chart = trajectory_chart(study.spec, curves, title, scale=scale, height=300)
    numbers = sourced(curves, study, metric="exact", split=split, foil=foil)
    caption = f"{title}, on the A images. {provenance(study, split=split, foil=foil)} {BANDS}"
    return Figure(chart.configure_axisY(format="%"), numbers, "accuracy", caption)


def record_note(spec: StudySpec) -> str:
    return (
        f"*Right* is the share of {SAID[spec.task]} that are wholly true at the end, with its 95% "
        f"interval. The wait for {RECOVERED:.0%} is the median over seeds, measured every "
        f"{spec.evaluation.every} updates. *Still rising* sets the last quarter of training "
        "against the one before. An error *names the usual partner* if it gives a shape its usual "
        "color, or a color its usual shape."
    )


def record_rows(study: Study, foil: str) -> pd.DataFrame:
    """On the primary split."""
    rows = [
        {
            "arm": row["arm"],
            "parameters": f"{parameter_count(study.spec.model_of(row['arm'])):,}",
            "right": percent(row["mean"]) + _interval(row["low"], row["high"]),
            f"updates to {RECOVERED:.0%}": (
                "–" if pd.isna(row["updates"]) else f"{row['updates']:,.0f}"
            )
            + f" ({row['reached']} of {row['seeds']} seeds)",
            "still rising": f"{signed(100 * row['still_rising'], 0)} points",
            "errors that name the usual partner": "–"
            if pd.isna(row["usual"])
            else percent(row["usual"]),
        }
        for row in arm_records(study, foil).to_dict("records")
    ]
    return pd.DataFrame(rows)


def _interval(low: float, high: float) -> str:
    return "" if pd.isna(low) else f" [{percent(max(low, 0))}, {percent(min(high, 1))}]"


def sweep_headline(sweep: Sweep) -> str:
    """For a sweep over the number of examples: what the most bring, against the fewest."""
    base, field, rows = sweep.spec.study, sweep.spec.fields[0], _last_accuracy(sweep)
    fewest, most = rows[field].min(), rows[field].max()
    changes, gains = [], []
    for arm in base.arms:
        few, many = (by_seed(rows[rows[field] == n], arm, base.steps) for n in (fewest, most))
        changes.append(f"{arm_label(arm)} from {percent(few.mean())} to {percent(many.mean())}")
        gains.append(estimate(many - few).clearly_above)
    helps = (
        "helps" if all(gains) else "helps some models" if any(gains) else "does not clearly help"
    )
    return (
        f"**Here more data {helps}, although it is just as biased.** Going from {fewest:,} "
        f"examples to {most:,}, for the same number of updates, takes {' and '.join(changes)} of "
        f"{base.primary.split} scenes."
    )


def _last_accuracy(sweep: Sweep) -> pd.DataFrame:
    table, primary = sweep.metrics, sweep.spec.study.primary
    last = table[table["step"] == sweep.spec.study.steps].rename(columns={"exact": "value"})
    return last[(last["split"] == primary.split) & (last["foil"] == primary.foil)]


def sweep_figure(sweep: Sweep) -> Figure:
    """Each arm's last accuracy along the sweep's first axis."""
    base, axis, primary = sweep.spec.study, sweep.spec.axes[0], sweep.spec.study.primary
    curves = bands(_last_accuracy(sweep), ["arm", axis.field])
    title = f"Right {SAID[base.task]}"
    chart = sweep_curves(base, curves.rename(columns={axis.field: "at"}), "examples", title)
    caption = (
        f"Sweep {sweep.name}, seeds {base.seeds}, step {base.steps}, {primary.split} groups with "
        f"{primary.foil} foils. {BANDS}"
    )
    return Figure(chart, curves.assign(sweep=sweep.name, metric="exact"), sweep.name, caption)
