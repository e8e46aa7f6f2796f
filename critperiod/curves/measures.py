"""Finds a table's measures, reads their numbers, and says which way is better."""

import re

from critperiod.analysis.scores import Floats
from critperiod.curves.choices import CurveChoices
from critperiod.curves.columns import free_columns, has_numbers
from critperiod.curves.runs import columns_of_runs
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.numbers import numbers_in
from critperiod.tables.table import Table, quote, quote_all, tidy

NOT_FINITE = {
    *(sign + word for sign in ("", "-", "+") for word in ("nan", "inf", "infinity")),
    *("#num!", "#zahl!", "#div/0!"),
}
NOT_LOGGED = {"na", "<na>", "n/a", "null", "none", "#n/a", "#nv"}

_TAG_COLUMNS = ("tag", "key", "metric", "measure", "variable")  # each says what a row's value is
# Whole names only: inaccuracy, wer_score and accuracy_drop all fall with success.
_HIGHER_IS_BETTER = {
    *("accuracy", "acc", "top1", "top5", "f1", "auc", "auroc", "precision", "recall"),
    *("bleu", "iou", "miou", "reward", "return", "successrate"),
    *("margin", "text", "image", "group", "onesided", "groupmatch", "exact"),  # a study's export
}
_SPLIT = r"(train|val|valid|validation|dev|eval|test)"
_SPLIT_OF_NAME = re.compile(rf"^{_SPLIT}[-_/. ]|[-_/. ]{_SPLIT}$", re.IGNORECASE)


def stacked_columns(table: Table) -> tuple[str, str] | None:
    """Returns the column of values and that of their tags, if a tracker stacked its measures."""
    named = {tidy(column): column for column in table.columns}
    tag = next(filter(None, map(named.get, _TAG_COLUMNS)), "")
    return (named["value"], tag) if tag and "value" in named else None


def offered_measures(table: Table, taken: dict[str, str], pattern: str) -> list[str]:
    """Returns the names that the option `metric` can have for this table."""
    if runs := columns_of_runs(table, taken, pattern):
        return list(dict.fromkeys(run.rest for run in runs.values()))
    if stacked := stacked_columns(table):
        return sorted(table.categories(stacked[1]).categories, key=lambda tag: not tag)
    return [column for column in free_columns(table, taken) if has_numbers(table, column)]


def only_measure(fitting: list[str], offered: list[str]) -> str:
    """Returns the one measure that fits. Asks if there are none or several."""
    if not offered:
        raise CritperiodError("no column has the numbers of a measure")
    if len(fitting) != 1:
        raise AmbiguousInput(f"which is the measure? It has {quote_all(offered)}.", "metric")
    return fitting[0]


def read_numbers(table: Table, columns: list[str], unit: str = "") -> Floats:
    """Returns an array of shape (rows, columns), with NaN for what is not finite or not logged."""
    return numbers_in(table, columns, blank=NOT_FINITE | NOT_LOGGED, unit=unit)


def read_scores(table: Table, columns: list[str], notes: list[str]) -> Floats:
    """Reads numbers that may be percentages. Then 72% becomes 72, as on the user's screen."""
    first_texts = (text for column in columns for text in table.labels(column, slice(999)))
    if sample := next((text for text in first_texts if text.endswith("%")), ""):
        notes.append(
            f"Read percentages such as {quote(sample)} in points: a gap of 1 is one point."
        )
    return read_numbers(table, columns, "%" if sample else "")


def is_lower_better(metric: str, choices: CurveChoices) -> bool | None:
    """Returns what the user said, else False for a well-known score, and else None: unknown."""
    if choices.lower_is_better is not None:
        return choices.lower_is_better
    return False if tidy(_SPLIT_OF_NAME.sub("", metric)) in _HIGHER_IS_BETTER else None
