"""Compares two models' scores on the groups that both have scored."""

import re
from typing import Any

from critperiod.analysis.scores import Floats
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.foils.accuracy import accuracy
from critperiod.foils.scores.metrics import EVERY_FOIL, Units, metrics_of
from critperiod.foils.scores.reading import GroupScores
from critperiod.tables.table import quote

_ASSUMPTION_NOTE = (
    "Nothing in the two files shows that they are for the same pairs; this assumes it."
)


def compare(first: GroupScores, second: GroupScores, same_pairs: bool = False) -> dict[str, Any]:
    """Compares two models group by group, joined by id.

    Margins are left out, since each model has a scale of its own. `same_pairs` says that equal ids
    mean equal pairs, where nothing in the files shows that.
    """
    if first.set_name and second.set_name and first.set_name != second.set_name:
        raise CritperiodError(
            f"these scores are for different sets, {first.set_name} and {second.set_name}"
        )
    first.check_texts(second.texts)
    second_row_of = {key: row for row, key in enumerate(second.ids)}
    first_rows = [row for row, key in enumerate(first.ids) if key in second_row_of]
    if not first_rows:
        raise CritperiodError(
            f"these scores share no id: they begin {quote(first.ids[0])} and {quote(second.ids[0])}"
        )
    ids = [first.ids[row] for row in first_rows]
    second_rows = [second_row_of[key] for key in ids]
    notes = [] if _belong_together(first, second, ids) else [_ASSUMPTION_NOTE]
    if notes and not same_pairs:
        raise AmbiguousInput(
            "Were both scored on the same pairs? Their ids are only row numbers, and the two "
            "share no set, texts or images that would show it.",
            "same_pairs",
        )
    units = first.units_at(first_rows) or second.units_at(second_rows)
    first_metrics = metrics_of(first.scores[first_rows], units)
    second_metrics = metrics_of(second.scores[second_rows], units)
    metrics = {
        metric: _difference(values, second_metrics[metric], None if metric == EVERY_FOIL else units)
        for metric, values in first_metrics.items()
        if metric in second_metrics and metric != "margin"
    }
    unmatched = len(first.ids) + len(second.ids) - 2 * len(ids)
    return {"notes": notes, "groups": len(ids), "unmatched": unmatched, "metrics": metrics}


def _difference(first: Floats, second: Floats, units: Units) -> dict[str, float]:
    """Returns the paired difference of two models' passes, with its interval and a sign test."""
    gaps = first - second
    wins = accuracy(gaps, units)  # how often the first does better, with ties counting half
    return {
        "first": float(first.mean()),
        "second": float(second.mean()),
        "delta": 2 * wins.value - 1,
        "low": 2 * wins.low - 1,
        "high": 2 * wins.high - 1,
        "p": wins.p,
        "only_first": int((gaps > 0).sum()),
        "only_second": int((gaps < 0).sum()),
    }


def _belong_together(first: GroupScores, second: GroupScores, ids: list[str]) -> bool:
    """Whether the sets, texts, images or ids show that both scores are for the same pairs."""
    if (first.set_name and second.set_name) or (first.texts and second.texts):
        return True
    if all(first.images.get(key) and first.images[key] == second.images.get(key) for key in ids):
        return True
    # Ids such as 7, item7 or 7_1 only number the rows, so unrelated files may share them.
    matches = [re.fullmatch(r"(\D*)(\d{1,9})(\D\d+)?\D*", key) for key in ids]
    prefixes = {match[1] for match in matches if match}
    largest_row_number = 10 * max(100, len(first.ids), len(second.ids))
    are_row_numbers = all(match and int(match[2]) <= largest_row_number for match in matches)
    return len(prefixes) > 1 or not are_row_numbers
