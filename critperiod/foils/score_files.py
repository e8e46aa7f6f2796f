"""Files of 2 × 2 scores from another model, in wide or long rows."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.errors import CritperiodError
from critperiod.foils.rows import Layout, Row, quote, read_rows

# Files name the caption first, and score tables the image: this order is a table's, flattened.
CELLS = ("c0_i0", "c1_i0", "c0_i1", "c1_i1")

SCORES = Layout(
    {name: [name] for name in ("id", *CELLS, "label", "score")},
    needs=[{"id", *CELLS}, {"label", "score"}],
    advice="Scores need id, c0_i0, c0_i1, c1_i0 and c1_i1, or label (such as 7_c0_i1) and score.",
    max_rows=400_000,
)

_LARGEST = 1e100  # beyond it, sums of squares overflow
_LABEL = re.compile(r"(.+)_(c[01]_i[01])", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SUMMARIES = {"total", "sum", "mean", "average"}


class Scored(NamedTuple):
    ids: list[str]
    scores: NDArray[np.float64]  # (group, image, caption)

    def table(self) -> pd.DataFrame:
        """As wide rows."""
        cells = dict(zip(CELLS, self.scores.reshape(-1, 4).T, strict=True))
        return pd.DataFrame({"id": self.ids} | dict(sorted(cells.items())))


class _Entry(NamedTuple):
    place: str
    id: str
    cell: str
    text: str


def read_scores(data: bytes, name: str) -> Scored:
    try:
        rows = read_rows(data, SCORES)
        entries = list(_entries(rows))
        _check_commas(entries, rows[0].delimiter)
        return _join(entries)
    except CritperiodError as error:
        raise CritperiodError(f"{name}: {error}") from None


def _entries(rows: list[Row]) -> Iterator[_Entry]:
    for place, cells, _ in rows:
        if all(name in cells for name in ("id", *CELLS)):
            group = _group_id(cells["id"], place)
            yield from (_Entry(place, group, cell, cells[cell].strip()) for cell in CELLS)
        elif label := _LABEL.fullmatch(cells["label"].strip()):
            yield _Entry(
                place, _group_id(label[1], place), label[2].lower(), cells["score"].strip()
            )
        else:
            raise CritperiodError(f"{place}: the label {quote(cells['label'])} is not like 7_c0_i1")


def _group_id(text: str, place: str) -> str:
    group = text.strip()
    if not group:
        raise CritperiodError(f"{place} has no id")
    if group.casefold() in _SUMMARIES:
        raise CritperiodError(f"{place} is a summary, {quote(group)}, and no group; delete it")
    whole = re.fullmatch(r"(\d+)[.,]0+", group)  # a table of floats writes id 7 as 7.0
    return whole[1] if whole else group


def _join(entries: list[_Entry]) -> Scored:
    groups: dict[str, dict[str, _Entry]] = {}
    for entry in entries:
        first = groups.setdefault(entry.id, {}).setdefault(entry.cell, entry)
        if first is not entry:
            raise CritperiodError(
                f"id {quote(entry.id)} is repeated: {first.place} and {entry.place} "
                f"both give its {entry.cell}"
            )
    for group, cells in groups.items():
        if len(cells) < len(CELLS):
            missing = ", ".join(sorted(set(CELLS) - cells.keys()))
            raise CritperiodError(f"id {quote(group)} is missing {missing}")
    scores = [_number(cells[cell]) for cells in groups.values() for cell in CELLS]
    return Scored(list(groups), np.array(scores).reshape(-1, 2, 2))


def _check_commas(entries: Sequence[_Entry], delimiter: str) -> None:
    """A comma marks decimals between semicolons, and wherever it cannot be marking thousands."""
    commas = [entry for entry in entries if "," in entry.text]
    if commas and delimiter != ";" and all(_MAYBE_THOUSANDS.fullmatch(e.text) for e in commas):
        raise CritperiodError(
            f"{commas[0].place}: the comma in {quote(commas[0].text)} may mark decimals or "
            "thousands; write numbers as 1234.5"
        )
    if commas and (point := next((entry for entry in entries if "." in entry.text), None)):
        raise CritperiodError(
            f"numbers have both commas ({quote(commas[0].text)}, {commas[0].place}) and points "
            f"({quote(point.text)}, {point.place}); write them all as 1234.5"
        )


def _number(entry: _Entry) -> float:
    text = entry.text.replace("−", "-")
    value = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan
    if not abs(value) <= _LARGEST:
        problem = f"is {quote(entry.text)}, not a finite number" if text else "is missing"
        raise CritperiodError(f"{entry.place}: {entry.cell} of id {quote(entry.id)} {problem}")
    return value
