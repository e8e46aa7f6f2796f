"""Compares two models' scores on the groups that both have scored."""

import re
from typing import Any

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.foils.accuracy import accuracy
from critperiod.foils.scores.metrics import EVERY_FOIL, metrics_of
from critperiod.foils.scores.reading import GroupScores
from critperiod.tables.table import quote

_ASSUMED = "Nothing in the two files shows that they are for the same pairs; this assumes it."


def compare(first: GroupScores, second: GroupScores, same_pairs: bool = False) -> dict[str, Any]:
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
            "Were both scored on the same pairs? Their ids are only row numbers, and the two "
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


def _belong_together(first: GroupScores, second: GroupScores, ids: list[str]) -> bool:
    """By their set, their texts, their images, or ids that no two files would count out alike."""
    if (first.set_name and second.set_name) or (first.texts and second.texts):
        return True
    if all(first.images.get(key) and first.images[key] == second.images.get(key) for key in ids):
        return True
    most = 10 * max(100, len(first.ids), len(second.ids))
    counted = [re.fullmatch(r"(\D*)(\d{1,9})(\D\d+)?\D*", key) for key in ids]
    beginnings = {found[1] for found in counted if found}
    return len(beginnings) > 1 or not all(found and int(found[2]) <= most for found in counted)
