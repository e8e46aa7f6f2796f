"""A model's metrics as a dictionary for programs, and in words."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from critperiod.analysis.notation import counted, percent, tell_apart
from critperiod.analysis.paired import p_text
from critperiod.analysis.scores import CHANCE, Floats
from critperiod.foils.scores.metrics import (
    EVERY_FOIL,
    Units,
    has_tie,
    scores_by_part,
    summarize_scores,
)
from critperiod.foils.scores.reading import GroupScores
from critperiod.tables.selection import describe_columns

_METRICS = (*CHANCE, EVERY_FOIL)


def scores_summary(scored: GroupScores) -> dict[str, Any]:
    """Returns the metrics of all groups and, if they have labels, of each part."""
    summary = _metrics_summary(scored.scores, scored.units) | {"set": scored.set_name or None}
    parts = {
        label: _metrics_summary(scores, units)
        for label, (scores, units) in scores_by_part(scored).items()
    }
    if not parts:
        return summary
    macro = {
        name: None if summary[name] is None else fmean(part[name] for part in parts.values())
        for name in _METRICS
    }
    return summary | {"by": parts, "macro": macro}


def _metrics_summary(scores: Floats, units: Units) -> dict[str, Any]:
    """Returns every metric and its interval. With one image, those that need two are None."""
    rows = {row["metric"]: row for row in summarize_scores(scores, units).to_dict("records")}
    rows.setdefault(EVERY_FOIL, rows["one_sided"])  # where each caption has one foil
    values = {name: rows[name]["value"] if name in rows else None for name in _METRICS}
    intervals = {
        name: [rows[name]["low"], rows[name]["high"]] if name in rows else None for name in _METRICS
    }
    return {
        "groups": len(scores),
        "captions": len(set(units)) if units else len(scores),
        **values,
        "ties": int(has_tie(scores).sum()),
        "intervals": intervals,
    }


def describe_metric(metric: str, value: float, low: float, high: float) -> tuple[str, str]:
    """Returns a value and its interval as texts. Margins have any scale, and keep three digits."""
    written, start, end = (
        f"{number:.3g}".replace("-", "−") if metric == "margin" else percent(number, 1)
        for number in (value, low, high)
    )
    return written, "no interval" if math.isnan(low) else f"[{start}, {end}]"


def describe_scores(scores: Floats) -> str:
    """Words one pair's scores, as (image, caption), with enough digits to show the higher one."""
    rows = ["caption {}, foil {}".format(*tell_apart(row, [(0, 1)])) for row in scores.tolist()]
    return "; with the foil's picture, ".join(rows) + "."


def describe_difference(row: Mapping[Any, Any]) -> str:
    """Words one metric's row of a comparison, in percentage points."""
    delta, low, high = (
        f"{100 * row[key]:+z.1f}".replace("-", "−") for key in ("delta", "low", "high")
    )
    return f"{delta} points [{low}, {high}], {p_text(row['p'])}"


def describe_overlap(comparison: dict[str, Any]) -> str:
    """Says how many groups a comparison rests on, and how many it leaves out."""
    left_out = f"; {comparison['unmatched']:,} are left out" if comparison["unmatched"] else ""
    return f"the {comparison['groups']:,} that both scored{left_out}"


def shown_metrics(summary: dict[str, Any]) -> list[str]:
    """Returns the metrics worth showing: every_foil only if some caption has several foils."""
    names = [name for name, interval in summary["intervals"].items() if interval]
    return [name for name in names if name != EVERY_FOIL or summary["captions"] < summary["groups"]]


def scores_text(summary: dict[str, Any]) -> str:
    """Returns a summary as the text that `critperiod score` prints."""
    lines = describe_columns(summary)
    if model := summary.get("model"):
        lines.append(f"Model: {model['name']}, revision {model['revision'][:7]}.")
    if summary["set"]:
        lines.append(f"Set: {summary['set']}.")
    unit = "pair" if summary["group"] is None else "puzzle"
    total = f"{unit.capitalize()}s: {summary['groups']:,}, of which {summary['ties']:,} with a tie."
    names = shown_metrics(summary)
    if summary["captions"] < summary["groups"]:
        total += f" The intervals rest on {counted(summary['captions'], 'caption')}."
    lines += ["", f"{total} Ties fail; intervals are 95%.", *_metric_lines(summary, names)]
    for label, part in summary.get("by", {}).items():
        lines += ["", f"{label!r}: {counted(part['groups'], unit)}", *_metric_lines(part, names)]
    if macro := summary.get("macro"):
        lines += ["", "Macro: the mean of the parts"]
        lines += [f"{name:12}{describe_metric(name, macro[name], 0, 0)[0]:>8}" for name in names]
    if comparison := summary.get("against"):
        lines += [
            "",
            f"Against {comparison['name']}, on {describe_overlap(comparison)}:",
            *comparison["notes"],
        ]
        lines += [
            f"{metric:12}{percent(row['first'], 1):>8} against {percent(row['second'], 1):>6}  "
            + describe_difference(row)
            for metric, row in comparison["metrics"].items()
        ]
    return "\n".join(lines)


def _metric_lines(summary: dict[str, Any], names: list[str]) -> list[str]:
    lines = []
    for name in names:
        value, interval = describe_metric(name, summary[name], *summary["intervals"][name])
        lines.append(f"{name:12}{value:>8}  {interval}")
    return lines
