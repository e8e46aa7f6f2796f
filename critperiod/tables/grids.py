"""Rows of cells, as in a CSV file or a sheet: which is the header, and which are no data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from critperiod.errors import CritperiodError, Question
from critperiod.tables.table import MAX_COLUMNS, Key, Layout, Sheet, check_limit, label, quote, tidy

HEADER_WITHIN = 30  # rows

# Numbers, dates and images' names are no names of columns.
_DATA = re.compile(r"[-+.,]?\d[-\d.,:/ T]*|.*\.(png|jpe?g|webp)", re.IGNORECASE)

Cells = Sequence[Any]
Header = bool | int | None  # whether the table's first row is one, or the line or row that is


class Start(NamedTuple):
    """Where a table may start. Of two delimiters, the one with more evidence is right."""

    evidence: tuple[int, ...]
    full: int  # the first row that is as wide as most are
    named: int = 0  # the first with the usual names, if there is one


def find_start(rows: dict[Any, Cells], layout: Layout) -> Start:
    widths = {key: width(cells) for key, cells in islice(rows.items(), HEADER_WITHIN)}
    [(wide, count)] = Counter(n for n in widths.values() if n > 1).most_common(1) or [(0, 0)]
    full = next((key for key, found in widths.items() if found >= wide), 1)
    for key in widths:
        if layout.fits(rows[key]) and (key <= full or not any(map(_is_data, rows[key]))):
            return Start((1, -key, len(layout.known(rows[key]))), full, key)
    return Start((0, count, wide), full)


def named_rows(
    sheet: Sheet, layout: Layout, header: Header, notes: list[str]
) -> Iterator[tuple[Key, list[str], Cells]]:
    """The rows of data, each with the names of its cells."""
    start, has_header = _find_header(sheet, layout, header)
    rows = [(key, cells) for key, cells in sheet.rows.items() if int(key) >= start]
    if len(rows) < len(sheet.rows):
        notes.append(f"Left out what is above {sheet.place(start)}, where the table starts.")
    names = _names(rows.pop(0)[1] if has_header else range(max(width(row) for _, row in rows)))
    own = {tidy(name): name for name in names}
    for key, cells in rows:
        first, place = next(filter(None, map(label, cells)), ""), sheet.place(key)
        may_be_header = (has_header and tidy(first[:80]) in own) or layout.role_of(first)
        again = _names(cells) if may_be_header else []  # as where files were joined
        if again and sorted(map(tidy, again)) == sorted(map(tidy, names)):
            notes.append(f"Left out {place}, which repeats the header.")
            names = [own[tidy(name)] for name in again] if len(own) == len(names) else names
        elif has_header and len(layout.known(again)) >= max(2, len(again) - 1):
            shown = quote(", ".join(again))
            raise CritperiodError(f"{place} is another header, {shown}; split the file there")
        elif len(cells) > len(names) and width(cells) > len(names):
            raise CritperiodError(
                f"{place} has {len(cells)} cells but the header has {len(names)}; name every "
                "column, and in CSV put quotes round a value that contains the delimiter"
            )
        elif first:
            yield key, names, cells


def width(cells: Cells) -> int:
    return next((count for count in range(len(cells), 0, -1) if label(cells[count - 1])), 0)


def _find_header(sheet: Sheet, layout: Layout, header: Header) -> tuple[int, bool]:
    """The table's first row, and whether it names the columns. Any doubt is a question."""
    _, full, named = find_start(sheet.rows, layout)
    if isinstance(header, bool):
        return (header and named) or full, header
    if header is not None:
        if header not in sheet.rows:
            raise Question(f"{sheet.place(header)} is empty, so it is no header.", "header_row")
        return header, True
    start = named or full
    first, *below = (cells for key, cells in islice(sheet.rows.items(), 99) if int(key) >= start)
    if named and (named <= full or 2 * len(layout.known(first)) > width(first)):
        return named, True
    if not named and any(map(_is_data, first)):
        return full, [*filter(None, map(label, first))][:2] == ["0", "1"]  # as pandas names them
    has_numbers_below = any(all(map(_is_data, cells)) for cells in zip(*below, strict=False))
    if not named and (layout.known(first) or has_numbers_below):
        return full, True
    asked = f"does {sheet.place(start)} name the columns? It has {quote(label(list(first)))}."
    raise Question(asked, "header", "no_header", "header_row")


def _names(header: Cells) -> list[str]:
    check_limit(width(header), MAX_COLUMNS, "columns")
    names, seen = [], Counter[str]()
    for position, cell in enumerate(header[: width(header)]):
        name = label(cell).strip('\ufeff"').strip() or str(position)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _is_data(cell: Any) -> bool:
    return bool(_DATA.fullmatch(label(cell)[:200]))
