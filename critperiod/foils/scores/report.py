"""Models' metrics on a set of groups, in numbers and in words. The unit is a caption."""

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
    scores_by_part,
    summarize_scores,
    tied,
)
from critperiod.foils.scores.reading import GroupScores
from critperiod.tables.selection import describe_columns

_METRICS = (*CHANCE, EVERY_FOIL)


def scores_summary(scored: GroupScores) -> dict[str, Any]:
    summary = _metrics_summary(scored.scores, scored.units) | {"set": scored.set_name or None}
    if not (by := {label: _metrics_summary(*its) for label, its in scores_by_part(scored).items()}):
        return summary
    macro = {
        name: None if summary[name] is None else fmean(part[name] for part in by.values())
        for name in _METRICS
    }
    return summary | {"by": by, "macro": macro}


def _metrics_summary(scores: Floats, units: Units) -> dict[str, Any]:
    """What needs a second image is None without one."""
    found = {row["metric"]: row for row in summarize_scores(scores, units).to_dict("records")}
    found.setdefault(EVERY_FOIL, found["one_sided"])  # where each caption has one foil
    values = {name: found[name]["value"] if name in found else None for name in _METRICS}
    intervals = {
        name: [found[name]["low"], found[name]["high"]] if name in found else None
        for name in _METRICS
    }
    return {
        "groups": len(scores),
        "captions": len(set(units)) if units else len(scores),
        **values,
        "ties": int(tied(scores).sum()),
        "intervals": intervals,
    }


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


def describe_difference(row: Mapping[Any, Any]) -> str:
    """A row of a comparison, in percentage points."""
    delta, low, high = (
        f"{100 * row[key]:+z.1f}".replace("-", "−") for key in ("delta", "low", "high")
    )
    return f"{delta} points [{low}, {high}], {p_text(row['p'])}"


def describe_overlap(comparison: dict[str, Any]) -> str:
    left_out = f"; {comparison['unmatched']:,} are left out" if comparison["unmatched"] else ""
    return f"the {comparison['groups']:,} that both scored{left_out}"


def shown_metrics(summary: dict[str, Any]) -> list[str]:
    """Those that it has. Where each caption has one foil, beating every foil says nothing new."""
    names = [name for name, interval in summary["intervals"].items() if interval]
    return [n for n in names if n != EVERY_FOIL or summary["captions"] < summary["groups"]]


def scores_text(summary: dict[str, Any]) -> str:
    lines = describe_columns(summary)
    if model := summary.get("model"):
        lines.append(f"Model: {model['name']}, revision {model['revision'][:7]}.")
    if summary["set"]:
        lines.append(f"Set: {summary['set']}.")
    total = f"Groups: {summary['groups']:,}, of which {summary['ties']:,} with a tie."
    names = shown_metrics(summary)
    if summary["captions"] < summary["groups"]:
        total += f" The intervals rest on {counted(summary['captions'], 'caption')}."
    lines += ["", f"{total} Ties fail; intervals are 95%.", *_metric_lines(summary, names)]
    for label, part in summary.get("by", {}).items():
        lines += ["", f"{label!r}: {counted(part['groups'], 'group')}", *_metric_lines(part, names)]
    if macro := summary.get("macro"):
        lines += ["", "Macro: the mean of the parts"]
        lines += [f"{n:12}{describe_metric(n, macro[n], 0, 0)[0]:>8}" for n in names]
    if against := summary.get("against"):
        lines += [
            "",
            f"Against {against['name']}, on {describe_overlap(against)}:",
            *against["notes"],
        ]
        lines += [
            f"{metric:12}{percent(row['first'], 1):>8} against {percent(row['second'], 1):>6}  "
            + describe_difference(row)
            for metric, row in against["metrics"].items()
        ]
    return "\n".join(lines)


def _metric_lines(summary: dict[str, Any], names: list[str]) -> list[str]:
    return [
        "{:12}{:>8}  {}".format(n, *describe_metric(n, summary[n], *summary["intervals"][n]))
        for n in names
    ]
