"""Rows of cells, as in a CSV file or a sheet: which is the header, and which are no data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from critperiod.errors import CritperiodError
from critperiod.tables.table import Record, is_among, label, quote, tidy

HEADER_WITHIN = 30  # rows

_RULE = re.compile(r"[:+\s]*(-{3,}|={3,}|:-+|-+:)[-=:+\s]*")
_NO_NAME = re.compile(r"[\d.,+-]+|.*\.(png|jpe?g|webp)", re.IGNORECASE)

Cells = Sequence[Any]
Rows = Iterator[tuple[str, Record]]  # each with its place in the file


class Hints(NamedTuple):
    """What is known of a file before it is read, and a list for notes on the reading."""

    names: frozenset[str]  # tidy ones that its columns may have
    header: bool | None
    max_rows: int
    notes: list[str]

    def count_known(self, cells: Iterable[Any]) -> int:
        return len({tidy(c) for c in cells if isinstance(c, str) and is_among(c, self.names)})


class Start(NamedTuple):
    """Where a table starts. Of two readings of a file, the one with more evidence is right."""

    evidence: tuple[int, ...]
    row: int


def find_start(rows: Sequence[Cells], hints: Hints) -> Start:
    """At the first row with two known names, or else at the first as wide as most are."""
    for number, cells in enumerate(rows):
        if (known := hints.count_known(cells)) >= 2:
            return Start((1, -number, known), number)
    widths = [_width(cells) for cells in rows]
    usual = Counter(width for width in widths if width > 1).most_common(1)
    width, count = usual[0] if usual else (1, 0)
    first = next((number for number, found in enumerate(widths) if found >= width), 0)
    return Start((0, count, width), first)


def grid_rows(rows: Iterator[tuple[str, Cells]], hints: Hints, delimiter: str = "") -> Rows:
    """`rows` begin where the table does."""
    rows = (row for row in rows if any(map(_is_filled, row[1])) and not _is_rule(*row, hints))
    head = list(islice(rows, HEADER_WITHIN))
    if not head:
        return
    if _has_header(head, hints):
        _, first = head.pop(0)
        names = _names(first[: _width(first)])
    else:
        names = [str(position) for position in range(max(len(cells) for _, cells in head))]
    known = hints.names | {tidy(name) for name in names if not name.isdigit()}
    for place, cells in chain(head, rows):
        first = next(filter(_is_filled, cells))
        may_be_header = isinstance(first, str) and len(first) < 60 and tidy(first) in known
        if may_be_header and (order := _as_header(place, cells, names, hints)):
            hints.notes.append(f"Left out {place}, which repeats the header.")
            names = order
        elif len(cells) > len(names) and _width(cells) > len(names):
            advice = f"; put quotes round any value that contains {delimiter!r}" * bool(delimiter)
            raise CritperiodError(
                f"{place} has {len(cells)} cells but the header has {len(names)}{advice}"
            )
        else:
            yield place, dict(zip(names, chain(cells, [None] * len(names)), strict=False))


def _is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _width(cells: Cells) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if _is_filled(cell)), default=0)


def _is_rule(place: str, cells: Cells, hints: Hints) -> bool:
    """Such as Markdown's line of dashes under a header."""
    found = all(isinstance(c, str) and _RULE.fullmatch(c) for c in filter(_is_filled, cells))
    if found:
        hints.notes.append(f"Left out {place}, which is only a rule.")
    return found


def _has_header(head: list[tuple[str, Cells]], hints: Hints) -> bool:
    """With no known name in it, a header still has fewer words than the rows below."""
    place, first = head[0]
    if hints.header is not None:
        return hints.header
    words, *below = (max(len(label(cell).split()) for cell in cells) for _, cells in head)
    is_data = words >= max(2, min([4, *below])) or any(_NO_NAME.fullmatch(label(c)) for c in first)
    if hints.count_known(first) >= 1 + is_data:
        return True
    if [label(cell) for cell in first if _is_filled(cell)][:2] == ["0", "1"]:  # as pandas counts
        is_data = False
    guess = "data; --header changes that" if is_data else "the header; --no-header changes that"
    hints.notes.append(f"{place.capitalize()} has no known column name, and was read as {guess}.")
    return not is_data


def _names(header: Cells) -> list[str]:
    names, seen = [], Counter[str]()
    for position, cell in enumerate(header):
        name = label(cell).strip('\ufeff"').strip() or str(position)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _as_header(place: str, cells: Cells, names: list[str], hints: Hints) -> list[str] | None:
    """Where files were joined, a header comes again, and sets the order of the rows after it."""
    again = _names(cells[: _width(cells)])
    if list(map(tidy, again)) == list(map(tidy, names)):
        return names
    by_tidy_name = {tidy(name): name for name in names}
    if len(again) == len(names) and {*map(tidy, again)} == by_tidy_name.keys():
        return [by_tidy_name[tidy(name)] for name in again]
    if hints.count_known(cells) >= max(2, len(again) - 1):
        raise CritperiodError(
            f"{place} is another header, {quote(', '.join(again))}; split the file there"
        )
    return None
