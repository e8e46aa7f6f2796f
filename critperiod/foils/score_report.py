"""How another model scored, for programs and in words."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from critperiod.analysis.notation import counted, percent
from critperiod.analysis.paired import p_text
from critperiod.analysis.scores import CHANCE, Floats
from critperiod.charts.digits import tell_apart
from critperiod.foils.pair_scores import Result
from critperiod.foils.score_files import Scored
from critperiod.foils.score_summary import Comparison, summarize_scores, tied
from critperiod.tables.columns import describe_columns
from critperiod.tables.selecting import parts

FOREIGN = (
    "These pictures are foreign to SigLIP: it learned from images on the web, and these are tiny "
    "shapes on black, enlarged into blocks. Our models saw nothing else. So this does not "
    "measure how SigLIP does on photographs."
)


def scores_summary(scored: Scored) -> dict[str, Any]:
    summary = _metrics_summary(scored.scores) | {"set": scored.set_name or None}
    by = {label: _metrics_summary(scored.scores[i]) for label, i in parts(scored.labels).items()}
    return summary | ({"by": by} if by else {})


def _metrics_summary(scores: Floats) -> dict[str, Any]:
    """What needs a second image is None without one."""
    found = {row["metric"]: row for row in summarize_scores(scores).to_dict("records")}
    values = {str(name): found[name]["value"] if name in found else None for name in CHANCE}
    intervals = {
        name: [found[name]["low"], found[name]["high"]] if name in found else None
        for name in CHANCE
    }
    return {
        "groups": len(scores),
        **values,
        "ties": int(tied(scores).sum()),
        "intervals": intervals,
    }


def comparison_summary(other: Result, comparison: Comparison) -> dict[str, Any]:
    metrics = comparison.metrics.set_index("metric").to_dict("index")
    notes = [*other.notes, *describe_assumed(comparison)]
    about = {"name": other.name, "revision": other.revision or None, "notes": notes}
    return about | {
        "groups": comparison.groups,
        "unmatched": comparison.unmatched,
        "metrics": metrics,
    }


def describe_assumed(comparison: Comparison) -> list[str]:
    name = comparison.assumed_set
    said = f"Only one of the two names its set, {name}. This holds only if the other is for it too."
    return [said] * bool(name)


def describe_metric(metric: str, value: float, low: float, high: float) -> tuple[str, str]:
    """A value and its interval, in words. Margins come on any scale, so they keep three digits."""
    shown, start, end = (
        f"{n:.3g}".replace("-", "−") if metric == "margin" else percent(n, 1)
        for n in (value, low, high)
    )
    return shown, "no interval" if math.isnan(low) else f"[{start}, {end}]"


def describe_scores(scores: Floats) -> str:
    """One pair's, as (image, caption), with enough digits to show which is higher."""
    rows = ["caption {}, foil {}".format(*tell_apart(row, [(0, 1)])) for row in scores.tolist()]
    return "; with the foil's image, ".join(rows) + "."


def judge_siglip(table: pd.DataFrame) -> str:
    """From rows of model, foil, metric and value, with SigLIP's first."""
    passed = table[table["metric"] == "group"].set_index(["foil", "model"])["value"]
    changed, swapped = passed["color-word"], passed["color"]

    def ours(shares: "pd.Series[float]") -> str:
        named = ", ".join(f"{name} {percent(share)}" for name, share in shares.iloc[1:].items())
        return f" (our models: {named})" * bool(named)

    return (
        f"SigLIP passes {percent(changed.iloc[0])} of the groups in which a color is replaced"
        f"{ours(changed)}, and {percent(swapped.iloc[0])} of those in which two colors are "
        f"swapped{ours(swapped)}."
    )


def describe_difference(row: Mapping[Any, Any]) -> str:
    """A row of a comparison, in percentage points."""
    delta, low, high = (
        f"{100 * row[key]:+z.1f}".replace("-", "−") for key in ("delta", "low", "high")
    )
    return f"{delta} points [{low}, {high}], {p_text(row['p'])}"


def describe_overlap(groups: int, unmatched: int) -> str:
    return f"the {groups:,} that both scored" + f"; {unmatched:,} are left out" * (unmatched > 0)


def scores_text(summary: dict[str, Any]) -> str:
    lines = describe_columns(summary)
    if model := summary.get("model"):
        lines.append(f"Model: {model['name']}, revision {model['revision'][:7]}.")
    lines += [f"Set: {summary['set']}."] * bool(summary["set"])
    total = f"Groups: {summary['groups']:,}, of which {summary['ties']:,} with a tie."
    lines += ["", f"{total} Ties fail; intervals are 95%.", *_metric_lines(summary)]
    for label, part in summary.get("by", {}).items():
        lines += ["", f"{label!r}: {counted(part['groups'], 'group')}", *_metric_lines(part)]
    if against := summary.get("against"):
        overlap = describe_overlap(against["groups"], against["unmatched"])
        lines += ["", f"Against {against['name']}, on {overlap}:", *against["notes"]]
        lines += [
            f"{metric:10}{percent(row['first'], 1):>8} against {percent(row['second'], 1):>6}  "
            + describe_difference(row)
            for metric, row in against["metrics"].items()
        ]
    return "\n".join(lines)


def _metric_lines(summary: dict[str, Any]) -> list[str]:
    return [
        "{:10}{:>8}  {}".format(metric, *describe_metric(metric, summary[metric], *interval))
        for metric, interval in summary["intervals"].items()
        if interval
    ]
