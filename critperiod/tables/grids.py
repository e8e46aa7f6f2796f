"""Rows of fields, as in a CSV file or a sheet: which is the header, and which are no data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.choices import TableChoices
from critperiod.tables.table import MAX_COLUMNS, Key, Layout, Sheet, check_limit, label, quote, tidy

HEADER_WITHIN = 30  # rows

# Numbers, dates and images' names are no names of columns.
_DATA = re.compile(r"[-+.,]?\d[-\d.,:/ T]*|.*\.(png|jpe?g|webp|avif|hei[cf])", re.IGNORECASE)

Fields = Sequence[Any]


class Start(NamedTuple):
    """Where a table may start. Of two delimiters, the one with more evidence is right."""

    evidence: tuple[int, ...]
    full: int  # the first row that is as wide as most are
    named: int = 0  # the first with the usual names, if there is one


def find_start(rows: dict[Any, Fields], layout: Layout) -> Start:
    widths = {key: width(fields) for key, fields in islice(rows.items(), HEADER_WITHIN)}
    [(wide, count)] = Counter(n for n in widths.values() if n > 1).most_common(1) or [(0, 0)]
    full = next((key for key, found in widths.items() if found >= wide), 1)
    for key in widths:
        if layout.fits(rows[key]) and (key <= full or not any(map(_is_data, rows[key]))):
            return Start((1, -key, len(layout.known(rows[key]))), full, key)
    return Start((0, count, wide), full)


def blocks_of(
    sheet: Sheet, layout: Layout, choices: TableChoices, notes: list[str]
) -> Iterator[tuple[list[str], list[Key]]]:
    """Each header's names, and the keys of the rows of data under it."""
    start, has_header = _find_header(sheet, layout, choices)
    keys = [key for key in sheet.rows if int(key) >= start]
    if len(keys) < len(sheet.rows):
        notes.append(f"Left out what is above {sheet.place(start)}, where the table starts.")
    rows = map(sheet.rows.__getitem__, keys)
    digits_name = has_header and any(label(name)[:1].isdigit() for name in sheet.rows[keys[0]])
    header = sheet.rows[keys.pop(0)] if has_header else range(max(map(width, rows)))
    names, remarks = _names(header), []
    own = {tidy(name): name for name in names}
    is_name = cache(lambda text: (has_header and tidy(text[:80]) in own) or layout.role_of(text))
    under: list[Key] = []
    for key in keys:
        fields = sheet.rows[key]
        if len(names) < len(fields) == len(header) and (remark := _remark(fields[len(names) :])):
            remarks.append(f"{quote(remark)} in {sheet.place(key)}")
            fields = fields[: len(names)]
        first = _first(fields)
        may_name = digits_name or not first[:1].isdigit()
        again = _names(fields) if may_name and is_name(first) else []  # as where files were joined
        if again and sorted(map(tidy, again)) == sorted(map(tidy, names)):
            notes.append(f"Left out {sheet.place(key)}, which repeats the header.")
            yield names, under
            under = []
            names = [own[tidy(name)] for name in again] if len(own) == len(names) else names
        elif again and has_header and len(layout.known(again)) >= max(2, len(again) - 1):
            place, shown = sheet.place(key), quote(", ".join(again))
            raise CritperiodError(f"{place} is another header, {shown}; split the file there")
        elif len(fields) > len(names) and width(fields) > len(names):
            raise CritperiodError(
                f"{sheet.place(key)} has {width(fields)} values but the header has {len(names)}. "
                f"If {quote(_first(fields[len(names) :]))} is a remark, give its column a name. In "
                "CSV, put quotes round a value that has the delimiter"
            )
        elif first:
            under.append(key)
    if remarks:
        notes.append(f"Left out what stands beside the table under no name, such as {remarks[0]}.")
    yield names, under


def _remark(beside: Fields) -> str:
    """What stands to the right of a table. With no gap, it may be a value that has slipped."""
    return "" if label(beside[0]) else _first(beside)


def _first(fields: Fields) -> str:
    """The first field that is not empty."""
    return next(filter(None, map(label, fields)), "")


def width(fields: Fields) -> int:
    return next((count for count in range(len(fields), 0, -1) if label(fields[count - 1])), 0)


def _find_header(sheet: Sheet, layout: Layout, choices: TableChoices) -> tuple[int, bool]:
    """The table's first row, and whether it names the columns. Any doubt is a question."""
    _, full, named = find_start(sheet.rows, layout)
    if (row := choices.header_row) is not None:
        if choices.header is False:
            raise CritperiodError("a table with no header has no header row")
        if row not in sheet.rows:
            raise AmbiguousInput(f"{sheet.place(row)} is empty, so it is no header.", "header_row")
        return row, True
    if choices.header is not None:
        return (choices.header and named) or full, choices.header
    start = named or full
    first, *below = (fields for key, fields in islice(sheet.rows.items(), 99) if int(key) >= start)
    if named and (named <= full or 2 * len(layout.known(first)) > width(first)):
        return named, True
    if not named and any(map(_is_data, first)):
        return full, [*filter(None, map(label, first))][:2] == ["0", "1"]  # as pandas names them
    if not named and below and any(map(_are_true_or_false, zip(first, *below, strict=False))):
        return full, False
    has_numbers_below = any(all(map(_is_data, fields)) for fields in zip(*below, strict=False))
    if not named and (layout.known(first) or has_numbers_below):
        return full, True
    asked = f"does {sheet.place(start)} name the columns? It has {quote(label(list(first)))}."
    raise AmbiguousInput(asked, "header", "no_header", "header_row")


def _names(header: Fields) -> list[str]:
    check_limit(width(header), MAX_COLUMNS, "columns")
    names, seen = [], Counter[str]()
    for position, field in enumerate(header[: width(header)]):
        name = label(field).strip('\ufeff"').strip() or str(position)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _are_true_or_false(fields: Fields) -> bool:
    return all(label(field).casefold() in ("true", "false") for field in fields)


def _is_data(field: Any) -> bool:
    return bool(_DATA.fullmatch(label(field)[:200]))
