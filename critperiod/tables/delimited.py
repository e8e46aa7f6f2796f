"""CSV and its relatives: any of four delimiters, and Markdown's tables."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import Any

from critperiod.errors import CritperiodError, Question
from critperiod.tables.grids import HEADER_WITHIN, Header, find_start
from critperiod.tables.table import MAX_CELLS, Layout, Rows, Sheet, Source, check_limit

# A tie goes to the one that is least likely to be part of a text.
DELIMITERS = {"tab": "\t", "bar": "|", "semicolon": ";", "comma": ","}

_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[:+\s]*(-{3,}|={3,}|:-+|-+:)[-=:+\s]*")  # as under a Markdown header

_Lines = Iterator[tuple[int, list[str]]]


def open_delimited(text: str, layout: Layout, header: Header, chosen: str) -> Source:
    """`chosen` is a delimiter or its name. Without one, it is the one that gives the best table."""
    offered = [each for name, each in DELIMITERS.items() if chosen in ("", name, each)]
    if not offered:
        raise Question(f"a delimiter is one of {', '.join(DELIMITERS)}.", "delimiter")
    given = header if type(header) is int and header > 0 else 0
    head = list(islice(_lines(text, given or 1), HEADER_WITHIN))
    starts = {each: find_start(dict(_split(head, each)), layout) for each in offered}
    delimiter = max(starts, key=lambda each: starts[each].evidence)
    start = given or starts[delimiter].named or starts[delimiter].full
    check_limit(text.count(delimiter) + text.count("\n"), MAX_CELLS, "cells")
    first = next(_lines(text, start), "")
    [(_, names)] = _split([first], delimiter)
    # A space is data, unless the header shows that one follows every delimiter.
    spaced = all(name.startswith(" ") for name in names[1:] if name)
    dialect = {"delimiter": delimiter, "skipinitialspace": spaced}

    def source(lines: _Lines, *notes: str) -> Source:
        rows: Rows = {}
        for number, cells in chain(_split(islice(_lines(text), start - 1), delimiter), lines):
            if (joined := "".join(cells).strip()) and not _RULE.fullmatch(joined):
                rows[number] = cells
                check_limit(len(rows) - start, layout.max_rows, "rows")
        saved = dialect | {"lineterminator": "\r\n" if first.endswith("\r\n") else "\n"}
        return Source(
            ".tsv" if delimiter == "\t" else ".csv", {"": Sheet(rows, "line")}, saved, notes
        )

    if delimiter == "|" and re.search(r"^\s*\||\S \| \S", first):
        bars = (_BAR.split(line.strip().removeprefix("|")) for line in _lines(text, start))
        return source(
            enumerate(([c.strip().replace("\\|", "|") for c in row] for row in bars), start)
        )
    try:
        return source(_parsed(text, start, len(names), dialect))
    except CritperiodError:
        if delimiter != "\t":
            raise
    # Spreadsheets quote cells between tabs, but most programs write the marks as they come.
    dialect |= {"quoting": csv.QUOTE_NONE, "quotechar": None}
    return source(_parsed(text, start, len(names), dialect), "Quotation marks were read as text.")


def _lines(text: str, start: int = 1) -> Iterator[str]:
    return islice(io.StringIO(text, newline=""), start - 1, None)


def _split(lines: Iterable[str], delimiter: str) -> _Lines:
    """Each on its own, so that a title's quotation mark does no harm."""
    for number, line in enumerate(lines, 1):
        yield number, next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])


def _parsed(text: str, start: int, columns: int, dialect: dict[str, Any]) -> _Lines:
    # The commas and semicolons of prose have a space after them.
    in_prose = dialect["delimiter"] in ",;" and not dialect["skipinitialspace"]
    between = re.compile(re.escape(dialect["delimiter"]) + (r"(?!\s)" if in_prose else ""))
    (lines, copies), line = tee(_lines(text, start)), start
    reader = csv.reader(lines, strict=True, **dialect)
    try:
        for cells in reader:
            following = start + reader.line_num
            taken = [
                each.strip("\r\n") for each in islice(copies, following - line) if each.strip()
            ]
            if taken[1:] and min(len(between.split(taken[n])) for n in (0, -1)) >= columns > 1:
                raise CritperiodError(
                    f"a quotation mark joins lines {line} to {following - 1}, which look like "
                    "rows of their own; remove it, or save the table as JSON or .xlsx"
                )
            yield line, cells
            line = following
    except csv.Error as error:
        raise CritperiodError(f"line {line}: {error}; check its quotation marks") from None
