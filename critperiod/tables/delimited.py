"""Parses CSV and its relatives: text with any of four delimiters, and Markdown's tables."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.choices import TableChoices
from critperiod.tables.grids import HEADER_WITHIN, find_start
from critperiod.tables.table import MAX_FIELDS, Layout, OpenFile, Rows, Sheet, check_limit

# A tie goes to the one that is least likely to be part of a text.
DELIMITERS = {"tab": "\t", "bar": "|", "semicolon": ";", "comma": ","}

_BAR = re.compile(r"(?<!\\)\|")
_MARKDOWN_ROW = re.compile(r"^\s*\||\S \| \S")
_RULE = re.compile(r"[:+\s]*(-{3,}|={3,}|:-+|-+:)[-=:+\s]*")  # as under a Markdown header

_NumberedRows = Iterator[tuple[int, list[str]]]  # rows, each with the line on which it starts


def open_delimited(text: str, layout: Layout, choices: TableChoices) -> OpenFile:
    """Parses text with the chosen delimiter, or else with the one that gives the best table."""
    line_count = max(text.count("\n"), text.count("\r"))
    check_limit(line_count, MAX_FIELDS, "values")
    lines = list(io.StringIO(text, newline=""))
    delimiter, start = _delimiter_and_start(lines, layout, choices)
    check_limit(text.count(delimiter) + line_count, MAX_FIELDS, "values")
    first_line = lines[start - 1] if start <= len(lines) else ""
    [(_, names)] = _split_each_line([first_line], delimiter)
    # A space is data, unless the header shows that one follows every delimiter.
    is_spaced = all(name.startswith(" ") for name in names[1:] if name)
    dialect = {"delimiter": delimiter, "skipinitialspace": is_spaced}

    def as_file(table_rows: _NumberedRows, *notes: str) -> OpenFile:
        all_rows = chain(_split_each_line(lines[: start - 1], delimiter), table_rows)
        filled = ((line, fields) for line, fields in all_rows if _has_content(fields))
        rows: Rows = dict(islice(filled, start + layout.max_rows + 1))
        check_limit(len(rows) - start, layout.max_rows, "rows")
        line_end = "\r\n" if first_line.endswith("\r\n") else "\n"
        suffix = ".tsv" if delimiter == "\t" else ".csv"
        sheets = {"": Sheet(rows, "line")}
        return OpenFile(suffix, sheets, dialect | {"lineterminator": line_end}, notes)

    if delimiter == "|" and _MARKDOWN_ROW.search(first_line):
        return as_file(enumerate(map(_markdown_fields, lines[start - 1 :]), start))
    try:
        return as_file(_parse_rows(lines, start, len(names), dialect))
    except CritperiodError:
        if delimiter != "\t":
            raise
    # Spreadsheets quote fields between tabs, but most programs write the marks as they come.
    dialect |= {"quoting": csv.QUOTE_NONE, "quotechar": None}
    note = "Quotation marks were read as text."
    return as_file(_parse_rows(lines, start, len(names), dialect), note)


def _delimiter_and_start(
    lines: list[str], layout: Layout, choices: TableChoices
) -> tuple[str, int]:
    """Returns the delimiter, and the line on which the table starts, counted from 1."""
    candidates = [
        mark for name, mark in DELIMITERS.items() if choices.delimiter in ("", name, mark)
    ]
    if not candidates:
        raise AmbiguousInput(f"a delimiter is one of {', '.join(DELIMITERS)}.", "delimiter")
    header_row = max(0, choices.header_row or 0)
    head = lines[max(0, header_row - 1) :][:HEADER_WITHIN]
    starts = {mark: find_start(dict(_split_each_line(head, mark)), layout) for mark in candidates}
    delimiter = max(starts, key=lambda mark: starts[mark].evidence)
    return delimiter, header_row or starts[delimiter].named or starts[delimiter].full


def _has_content(fields: list[str]) -> bool:
    """Returns whether a row is neither blank nor a ruled line."""
    text = "".join(fields).strip()
    return bool(text) and (text[0].isalnum() or not _RULE.fullmatch(text))


def _split_each_line(lines: Iterable[str], delimiter: str) -> _NumberedRows:
    """Splits each line on its own, so that a quotation mark in a title does no harm."""
    for number, line in enumerate(lines, 1):
        yield number, next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])


def _markdown_fields(line: str) -> list[str]:
    fields = _BAR.split(line.strip().removeprefix("|"))
    return [field.strip().replace("\\|", "|") for field in fields]


def _parse_rows(
    lines: list[str], start: int, columns: int, dialect: dict[str, Any]
) -> _NumberedRows:
    """Yields the rows from line `start` on. Refuses a stray quotation mark that joins rows."""
    # The commas and semicolons of prose have a space after them.
    in_prose = dialect["delimiter"] in ",;" and not dialect["skipinitialspace"]
    between = re.compile(re.escape(dialect["delimiter"]) + (r"(?!\s)" if in_prose else ""))
    reader = csv.reader(lines[start - 1 :], strict=True, **dialect)

    def looks_like_row(line: str) -> bool:
        return len(between.split(line)) >= columns > 1

    first = start
    try:
        for fields in reader:
            if (last := start - 1 + reader.line_num) > first:
                joined = [line.strip("\r\n") for line in lines[first - 1 : last] if line.strip()]
                if len(joined) > 1 and looks_like_row(joined[0]) and looks_like_row(joined[-1]):
                    raise CritperiodError(
                        f"a quotation mark joins lines {first} to {last}, which look like rows of "
                        "their own; remove it, or save the table as JSON or .xlsx"
                    )
            yield first, fields
            first = last + 1
    except csv.Error as error:
        raise CritperiodError(f"line {first}: {error}; check its quotation marks") from None
