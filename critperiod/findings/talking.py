"""Captioning and answering studies, in words and figures."""

from dataclasses import replace

import altair as alt
import pandas as pd

from critperiod.analysis.contrasts import bands, by_seed, select
from critperiod.analysis.notation import percent, signed
from critperiod.analysis.paired import estimate
from critperiod.analysis.recovery import RECOVERED
from critperiod.analysis.talking import arm_records, gap_along_the_way
from critperiod.charts.arms import sweep_curves
from critperiod.charts.names import minus
from critperiod.charts.trajectories import trajectory_chart
from critperiod.findings.comparison import Comparison, Headline, listed, named
from critperiod.findings.figures import Figure
from critperiod.findings.provenance import BANDS, provenance, sourced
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


def headline(study: Study) -> Headline:
    """How each contrast ends, and where another view of it tells more."""
    spec, primary = study.spec, study.spec.primary
    step, endings, notes = spec.readings[primary.reading], list[str](), list[str]()
    for arms in spec.contrasts:
        compared = replace(Comparison.primary(study, "exact"), arms=arms)
        first, second = map(named, arms)
        mine, theirs = (compared.score(arm, step) for arm in arms)
        leader = compared.leader(step)
        standing = {None: "does not clearly differ from", arms[0]: "clearly beats"}.get(
            leader, "is clearly behind"
        )
        of_what = "" if endings else f" of {SAID[spec.task]} right on {primary.split} scenes"
        endings.append(f"{first} {standing} {second}, with {mine}{of_what} against {theirs}.")
        if leader and spec.task == "answer":  # a bias can only mislead on two kinds of question
            wrong = " and ".join(replace(compared, metric="errors").score(a, step) for a in arms)
            endings.append(f"Without the questions about relations, they get {wrong} wrong.")
        notes += compared.other_sides(step)
        if (way := gap_along_the_way(study, arms)).clear and arms[way.clearly_below] != leader:
            side = "ahead of" if way.clearly_above else "behind"
            notes.append(f"Averaged over all of training, {first} is clearly {side} {second}.")
        for other in (replace(compared, split=s) for s in spec.evaluation.splits):
            if other.split != primary.split and other.leader(step):
                notes.append(f"On {other.split} scenes, {other.scores(step)}.")
    return Headline(endings[0], (*endings[1:], *notes))


def accuracy_figure(study: Study, split: str, foil: str) -> Figure:
    curves = bands(select(study, "exact", split, foil), ["arm", "step"])
    title = f"Right {SAID[study.spec.task]}"
    scale = alt.Scale(domain=[0, 1], clamp=True)
    chart = trajectory_chart(study.spec, curves, title, scale=scale, height=300)
    numbers = sourced(curves, study, metric="exact", split=split, foil=foil)
    caption = f"{title}, on the A images. {provenance(study, split=split, foil=foil)} {BANDS}"
    return Figure(chart.configure_axisY(format="%"), numbers, "accuracy", caption)


def record_note(spec: StudySpec) -> str:
    errors = "phrases" if spec.task == "caption" else "answers about colors and shapes"
    usual = (
        " *Usual partner* is the share of errors that give a shape its usual color, or a color its "
        "usual shape; at the end, few errors may be left."
    )
    return (
        f"*Right* is the share of {SAID[spec.task]} that are wholly true at the end, with its 95% "
        f"interval. The wait for {RECOVERED:.0%} is the median over seeds, measured every "
        f"{spec.evaluation.every} updates. *Still rising* is the mean over the last quarter of "
        f"training, less that over the quarter before. *Errors* is the share of {errors} that are "
        f"wrong at the end.{usual * bool(spec.world.common)}"
    )


def record_rows(study: Study, foil: str) -> pd.DataFrame:
    """On the primary split."""
    spec, rows = study.spec, arm_records(study, foil)
    waits = rows["updates"].map(lambda wait: "–" if pd.isna(wait) else f"{wait:,.0f}")
    seeds = " (" + rows["reached"].astype(str) + " of " + rows["seeds"].astype(str) + " seeds)"
    table = pd.DataFrame(
        {
            "arm": rows["arm"],
            "parameters": [f"{parameter_count(spec.model_of(arm)):,}" for arm in rows["arm"]],
            "right": list(map(_with_interval, rows["mean"], rows["low"], rows["high"])),
            f"updates to {RECOVERED:.0%}": waits + seeds,
            "still rising, in points": [signed(100 * gain, 0) for gain in rows["still_rising"]],
            "errors": rows["errors"].map(percent),
        }
    )
    if spec.world.common:
        table["usual partner, at the end"] = rows["usual"].map(_share)
        table["usual partner, throughout"] = rows["usual_throughout"].map(_share)
    return table


def gap_rows(study: Study) -> pd.DataFrame:
    rows = [(minus(arms), gap_along_the_way(study, arms).with_p) for arms in study.spec.contrasts]
    return pd.DataFrame(rows, columns=["contrast", "gap in right, averaged over training"])


def _share(share: float) -> str:
    return "–" if pd.isna(share) else percent(share)


def _with_interval(mean: float, low: float, high: float) -> str:
    interval = "" if pd.isna(low) else f" [{percent(max(low, 0))}, {percent(min(high, 1))}]"
    return percent(mean) + interval


def varies_examples(sweep: Sweep) -> bool:
    """Whether it is a finished sweep of talking models over the size of a biased stream."""
    base, (axis, *others) = sweep.spec.study, sweep.spec.axes
    sized = {f"streams.{name}.examples" for name, stream in base.streams.items() if stream.bias}
    ready = len(axis.values) > 1 and all(cell.state == "finished" for cell in sweep.cells)
    return base.talks and axis.field in sized and all(axis.values) and ready and not others


def sweep_headline(sweep: Sweep) -> Headline:
    """For such a sweep: what the most bring, against the fewest."""
    base, field, rows = sweep.spec.study, sweep.spec.fields[0], _last_accuracy(sweep)
    fewest, most = rows[field].min(), rows[field].max()
    changes, gains = [], []
    for arm in base.arms:
        few, many = (by_seed(rows[rows[field] == n], arm, base.steps) for n in (fewest, most))
        changes.append(f"{named(arm)} from {percent(few.mean())} to {percent(many.mean())}")
        gains.append(estimate(many - few).clearly_above)
    helps = (
        "helps" if all(gains) else "helps some models" if any(gains) else "does not clearly help"
    )
    return Headline(
        f"Here more data {helps}, although it is just as biased.",
        (
            f"Going from {fewest:,} examples to {most:,}, for the same number of updates, takes "
            f"{listed(changes)} on {base.primary.split} scenes. A larger set also has more "
            "exceptions to the bias.",
        ),
    )


def _last_accuracy(sweep: Sweep) -> pd.DataFrame:
    table, primary = sweep.metrics, sweep.spec.study.primary
    last = table[table["step"] == sweep.spec.study.steps].rename(columns={"exact": "value"})
    return last[(last["split"] == primary.split) & (last["foil"] == primary.foil)]


def sweep_figure(sweep: Sweep, like: Study) -> Figure:
    """Each arm's last accuracy by the number of examples, styled as in the study `like`."""
    base, axis, primary = sweep.spec.study, sweep.spec.axes[0], sweep.spec.study.primary
    curves = bands(_last_accuracy(sweep), ["arm", axis.field])
    title = f"Right {SAID[base.task]}"
    chart = sweep_curves(
        like.spec.arms, curves.rename(columns={axis.field: "at"}), "examples", title
    )
    caption = (
        f"Sweep {sweep.name}, seeds {base.seeds}, step {base.steps}, {primary.split} groups with "
        f"{primary.foil} foils. {BANDS}"
    )
    return Figure(chart, curves.assign(sweep=sweep.name, metric="exact"), sweep.name, caption)
