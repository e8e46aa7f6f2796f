"""Finds the header and the rows of data among rows of fields, as in a CSV file or a sheet."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.choices import TableChoices
from critperiod.tables.lines import Integers, Mask, TextRows
from critperiod.tables.table import MAX_COLUMNS, Layout, Sheet, check_limit, label, quote, tidy

HEADER_WITHIN = 30  # rows

# What cannot be the name of a column: a number, a date or an image's file name.
_DATA = re.compile(r"[-+.,]?\d[-\d.,:/ T]*|.*\.(png|jpe?g|webp|avif|hei[cf])", re.IGNORECASE)

Fields = Sequence[Any]


class TableStart(NamedTuple):
    """Where a table may start. Of two delimiters, the one with more evidence is right."""

    evidence: tuple[int, ...]  # the greater, the more this looks like a table
    full: int  # the first row that is as wide as most are
    named: int = 0  # the first with the usual names, if there is one


def find_start(rows: Mapping[Any, Fields], layout: Layout) -> TableStart:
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
) -> Iterator[tuple[list[str], Integers]]:
    """Yields each header's names, with the keys of the rows of data under it."""
    start, has_header = _find_header(sheet, layout, choices)
    rows = sheet.rows
    keys = rows.numbers if isinstance(rows, TextRows) else np.array(list(rows), np.int64)
    is_data = keys >= start
    if not is_data.all():
        notes.append(f"Left out what is above {sheet.place(start)}, where the table starts.")
    header: Fields = rows.get(start, ())
    if has_header:
        is_data &= keys != start
    else:
        wider = keys[is_data & _may_be_wider(rows, width(header))].tolist()
        header = range(max(map(width, [header, *map(rows.__getitem__, wider)])))
    header_has_digits = has_header and any(label(name)[:1].isdigit() for name in header)
    names = _column_names(header)
    name_by_tidy = {tidy(name): name for name in names}

    @cache
    def may_start_header(text: str) -> bool:
        return (has_header and tidy(text[:80]) in name_by_tidy) or bool(layout.role_of(text))

    remarks = []
    block_start = 0
    is_doubtful = _may_be_wider(rows, len(names)) | _may_be_no_data(
        rows, may_start_header, header_has_digits
    )
    for position in np.flatnonzero(is_data & is_doubtful).tolist():
        key = int(keys[position])
        fields = rows[key]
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
            yield names, keys[block_start:position][is_data[block_start:position]]
            block_start = position + 1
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
        elif not first:
            is_data[position] = False
    if remarks:
        notes.append(f"Left out what stands beside the table under no name, such as {remarks[0]}.")
    yield names, keys[block_start:][is_data[block_start:]]


def _may_be_wider(rows: Mapping[Any, Fields], count: int) -> Mask:
    """Returns which rows need a look for fields after the first `count`."""
    return rows.wider_than(count) if isinstance(rows, TextRows) else np.ones(len(rows), bool)


def _may_be_no_data(
    rows: Mapping[Any, Fields], may_start_header: Callable[[str], bool], header_has_digits: bool
) -> Mask:
    """Returns which rows need a look, as they start like a header or with an empty field."""
    if not isinstance(rows, TextRows):
        return np.ones(len(rows), bool)
    return rows.starting_with(
        lambda field: not label(field) or may_start_header(label(field)), header_has_digits
    )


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
