"""Finds the header and the rows of data among rows of fields, as in a CSV file or a sheet."""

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

# What cannot be the name of a column: a number, a date or an image's file name.
_DATA = re.compile(r"[-+.,]?\d[-\d.,:/ T]*|.*\.(png|jpe?g|webp|avif|hei[cf])", re.IGNORECASE)

Fields = Sequence[Any]


class TableStart(NamedTuple):
    """Where a table may start. Of two delimiters, the one with more evidence is right."""

    evidence: tuple[int, ...]  # the greater, the more this looks like a table
    full: int  # the first row that is as wide as most are
    named: int = 0  # the first with the usual names, if there is one


def find_start(rows: dict[Any, Fields], layout: Layout) -> TableStart:
    """Finds where a table starts among the first rows, which may be titles or remarks."""
    widths = {key: width(fields) for key, fields in islice(rows.items(), HEADER_WITHIN)}
    counts = Counter(row_width for row_width in widths.values() if row_width > 1)
    usual_width, count = counts.most_common(1)[0] if counts else (0, 0)
    full = next((key for key, row_width in widths.items() if row_width >= usual_width), 1)
    for key in widths:
        if layout.fits(rows[key]) and (key <= full or not any(map(_is_data, rows[key]))):
            return TableStart((1, -key, len(layout.known(rows[key]))), full, key)
    return TableStart((0, count, usual_width), full)


def blocks_of(
    sheet: Sheet, layout: Layout, choices: TableChoices, notes: list[str]
) -> Iterator[tuple[list[str], list[Key]]]:
    """Yields each header's names, with the keys of the rows of data under it."""
    start, has_header = _find_header(sheet, layout, choices)
    keys = [key for key in sheet.rows if int(key) >= start]
    if len(keys) < len(sheet.rows):
        notes.append(f"Left out what is above {sheet.place(start)}, where the table starts.")
    if has_header:
        header = sheet.rows[keys.pop(0)]
    else:
        header = range(max(width(sheet.rows[key]) for key in keys))
    header_has_digits = has_header and any(label(name)[:1].isdigit() for name in header)
    names = _column_names(header)
    name_by_tidy = {tidy(name): name for name in names}

    @cache
    def may_start_header(text: str) -> bool:
        return (has_header and tidy(text[:80]) in name_by_tidy) or bool(layout.role_of(text))

    remarks = []
    data_keys: list[Key] = []
    for key in keys:
        fields = sheet.rows[key]
        if len(names) < len(fields) == len(header) and (
            remark := _remark_beside(fields[len(names) :])
        ):
            remarks.append(f"{quote(remark)} in {sheet.place(key)}")
            fields = fields[: len(names)]
        first = _first_filled(fields)
        # Files that were joined as text have a header in their midst. The quick test comes first.
        may_be_header = (header_has_digits or not first[:1].isdigit()) and may_start_header(first)
        header_again = _column_names(fields) if may_be_header else []
        if header_again and sorted(map(tidy, header_again)) == sorted(map(tidy, names)):
            notes.append(f"Left out {sheet.place(key)}, which repeats the header.")
            yield names, data_keys
            data_keys = []
            if len(name_by_tidy) == len(names):  # the columns may come in another order now
                names = [name_by_tidy[tidy(name)] for name in header_again]
        elif (
            header_again
            and has_header
            and len(layout.known(header_again)) >= max(2, len(header_again) - 1)
        ):
            place = sheet.place(key)
            quoted = quote(", ".join(header_again))
            raise CritperiodError(f"{place} is another header, {quoted}; split the file there")
        elif len(fields) > len(names) and width(fields) > len(names):
            extra = _first_filled(fields[len(names) :])
            raise CritperiodError(
                f"{sheet.place(key)} has {width(fields)} values but the header has {len(names)}. "
                f"If {quote(extra)} is a remark, give its column a name. In "
                "CSV, put quotes round a value that has the delimiter"
            )
        elif first:
            data_keys.append(key)
    if remarks:
        notes.append(f"Left out what stands beside the table under no name, such as {remarks[0]}.")
    yield names, data_keys


def _remark_beside(beside: Fields) -> str:
    """Returns a remark to the right of a table. Without a gap, it may be a value that slipped."""
    return "" if label(beside[0]) else _first_filled(beside)


def _first_filled(fields: Fields) -> str:
    """Returns the first field that is not empty."""
    return next(filter(None, map(label, fields)), "")


def width(fields: Fields) -> int:
    """Counts a row's fields up to the last one that is not empty."""
    return next((count for count in range(len(fields), 0, -1) if label(fields[count - 1])), 0)


def _find_header(sheet: Sheet, layout: Layout, choices: TableChoices) -> tuple[int, bool]:
    """Returns the table's first row, and whether it names the columns. Asks if that is unclear."""
    _, full, named = find_start(sheet.rows, layout)
    if (row := choices.header_row) is not None:
        if choices.header is False:
            raise CritperiodError("a table with no header has no header row")
        if row not in sheet.rows:
            raise AmbiguousInput(f"{sheet.place(row)} is empty, so it is no header.", "header_row")
        return row, True
    if choices.header is False:
        return full, False
    start = named or full
    if choices.header:
        return start, True
    first, *below = (fields for key, fields in islice(sheet.rows.items(), 99) if int(key) >= start)
    if named and (named <= full or 2 * len(layout.known(first)) > width(first)):
        return named, True
    if not named:
        if any(map(_is_data, first)):
            labels = list(filter(None, map(label, first)))
            return full, labels[:2] == ["0", "1"]  # pandas gives unnamed columns these names
        if below and any(map(_are_true_or_false, zip(first, *below, strict=False))):
            return full, False
        has_numbers_below = any(all(map(_is_data, fields)) for fields in zip(*below, strict=False))
        if layout.known(first) or has_numbers_below:
            return full, True
    question = f"does {sheet.place(start)} name the columns? It has {quote(label(list(first)))}."
    raise AmbiguousInput(question, "header", "no_header", "header_row")


def _column_names(header: Fields) -> list[str]:
    """Returns a header's names. An empty one gets its position, and a repeated one " (2)"."""
    check_limit(width(header), MAX_COLUMNS, "columns")
    names = []
    uses = Counter[str]()
    for position, field in enumerate(header[: width(header)]):
        name = label(field).strip('\ufeff"').strip() or str(position)
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return names


def _are_true_or_false(fields: Fields) -> bool:
    return all(label(field).casefold() in ("true", "false") for field in fields)


def _is_data(field: Any) -> bool:
    return bool(_DATA.fullmatch(label(field)[:200]))
