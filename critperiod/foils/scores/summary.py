"""Models' metrics on a set of groups, in numbers and in words. The unit is a caption."""

import math
import re
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.analysis.notation import counted, percent, tell_apart
from critperiod.analysis.paired import p_text
from critperiod.analysis.scores import CHANCE, Floats, group_metrics
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.foils.accuracy import accuracy, mean_interval, share_interval
from critperiod.foils.scores.reading import Scored
from critperiod.tables.choices import describe_columns, indices_by_label
from critperiod.tables.table import quote

EVERY_FOIL = "every_foil"  # the share of captions that beat all their foils
_ASSUMED = "Nothing in the two files shows that they are for the same pairs; this assumes it."

Units = Sequence[int] | None  # the groups of one caption share a number
_METRICS = (*CHANCE, EVERY_FOIL)


def metrics_of(scores: Floats, units: Units = None) -> dict[str, Floats]:
    """Of each group, and with `units` of each caption. One image has only `one_sided`."""
    found = {"one_sided": (scores[:, 0, 0] > scores[:, 0, 1]).astype(np.float64)}
    if scores.shape[1] == 2:
        found = {str(metric): values for metric, values in group_metrics(scores).items()}
    if units is not None:
        _, caption_of = np.unique(units, return_inverse=True)
        found[EVERY_FOIL] = (np.bincount(caption_of, 1 - found["one_sided"]) == 0).astype(float)
    return found


def narrowest_lead(scores: Floats) -> Floats:
    """The least by which a true score beats a false one. A group passes if it is above 0."""
    return np.asarray(_leads(scores).min((1, 2)))


def tied(scores: Floats) -> NDArray[np.bool_]:
    """Groups in which a true score equals a false one, and so fails a comparison."""
    return np.asarray((_leads(scores) == 0).any((1, 2)))


def _leads(scores: Floats) -> Floats:
    images = np.arange(scores.shape[1])
    return scores[:, images, images][:, :, None] - scores[:, images, 1 - images][:, None, :]


def summarize_scores(scores: Floats, units: Units = None) -> pd.DataFrame:
    """A row a metric, with its 95% interval."""
    rows, chance = [], {str(metric): level for metric, level in CHANCE.items()}
    if units is not None:
        chance[EVERY_FOIL] = float(np.mean(1 / (1 + np.unique(units, return_counts=True)[1])))
    for metric, values in metrics_of(scores, units).items():
        interval = mean_interval if metric == "margin" else share_interval
        low, high = interval(values, None if metric == EVERY_FOIL else units)
        rows.append((metric, float(values.mean()), low, high, chance[metric]))
    return pd.DataFrame(rows, columns=["metric", "value", "low", "high", "chance"])


def scores_by_part(scored: Scored) -> dict[str, tuple[Floats, Units]]:
    return {
        label: (scored.scores[indices], scored.units and [scored.units[i] for i in indices])
        for label, indices in indices_by_label(scored.labels).items()
    }


def compare(first: Scored, second: Scored, same_pairs: bool = False) -> dict[str, Any]:
    """Group by group, joined by id. Margins are left out: each model has a scale of its own.

    `same_pairs` says that equal ids mean equal pairs, where nothing in the files shows that.
    """
    if first.set_name and second.set_name and first.set_name != second.set_name:
        raise CritperiodError(
            f"these scores are for different sets, {first.set_name} and {second.set_name}"
        )
    first.check_texts(second.texts)
    where = {group: index for index, group in enumerate(second.ids)}
    shared = [index for index, group in enumerate(first.ids) if group in where]
    if not shared:
        raise CritperiodError(
            f"these scores share no id: they begin {quote(first.ids[0])} and {quote(second.ids[0])}"
        )
    ids, others = [first.ids[i] for i in shared], [where[first.ids[i]] for i in shared]
    notes = [] if _belong_together(first, second, ids) else [_ASSUMED]
    if notes and not same_pairs:
        raise AmbiguousInput(
            "Were both scored on the same pairs? Their ids only count rows, and the two "
            "share no set, texts or images that would show it.",
            "same_pairs",
        )
    units = [first.units[i] for i in shared] if first.units else None
    units = units or (second.units and [second.units[i] for i in others])
    ours, theirs = metrics_of(first.scores[shared], units), metrics_of(second.scores[others], units)
    metrics = {}
    for metric in (metric for metric in ours if metric in theirs and metric != "margin"):
        gaps = ours[metric] - theirs[metric]
        found = accuracy(gaps, None if metric == EVERY_FOIL else units)
        delta, low, high = (2 * share - 1 for share in found[:3])
        metrics[metric] = (
            {"first": float(ours[metric].mean()), "second": float(theirs[metric].mean())}
            | {"delta": delta, "low": low, "high": high, "p": found.p}
            | {"only_first": int((gaps > 0).sum()), "only_second": int((gaps < 0).sum())}
        )
    unmatched = len(first.ids) + len(second.ids) - 2 * len(shared)
    return {"notes": notes, "groups": len(shared), "unmatched": unmatched, "metrics": metrics}


def _belong_together(first: Scored, second: Scored, ids: list[str]) -> bool:
    """By their set, their texts, their images, or ids that no two files would count out alike."""
    if (first.set_name and second.set_name) or (first.texts and second.texts):
        return True
    if all(first.images.get(key) and first.images[key] == second.images.get(key) for key in ids):
        return True
    most = 10 * max(100, len(first.ids), len(second.ids))
    counted = [re.fullmatch(r"(\D*)(\d{1,9})(\D\d+)?\D*", key) for key in ids]
    beginnings = {found[1] for found in counted if found}
    return len(beginnings) > 1 or not all(found and int(found[2]) <= most for found in counted)


def scores_summary(scored: Scored) -> dict[str, Any]:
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
