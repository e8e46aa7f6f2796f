"""CSV and its relatives: any of four delimiters, and Markdown's tables."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from critperiod.errors import CritperiodError
from critperiod.tables.grids import HEADER_WITHIN, Hints, Rows, find_start, grid_rows

_DELIMITERS = "\t|;,"  # a tie goes to the one that is least likely to be part of a text
_BAR = re.compile(r"(?<!\\)\|")

_Lines = Iterator[tuple[str, list[str]]]


def delimited_rows(text: str, hints: Hints) -> tuple[Rows, str]:
    """The rows, and the delimiter between their cells."""
    head = [line[: csv.field_size_limit()] for line in islice(_lines(text), HEADER_WITHIN)]
    starts = {
        delimiter: find_start([_split(line, delimiter) for line in head], hints)
        for delimiter in _DELIMITERS
    }
    delimiter = max(starts, key=lambda delimiter: starts[delimiter].evidence)
    start = starts[delimiter].row
    if any(line.strip(f"{delimiter} \r\n") for line in head[:start]):
        hints.notes.append(f"Left out what is above line {start + 1}, where the table starts.")
    if delimiter == "|" and re.search(r"^\s*\||\S \| \S", head[start]):
        lines = _markdown(text, start)
    elif delimiter == "\t" and not _quotes_are_markup(text, start, head[start]):
        hints.notes.append("Quotation marks were read as part of the text.")
        lines = _parsed(text, start, head[start], delimiter, literal=True)
    else:
        lines = _parsed(text, start, head[start], delimiter)
    return grid_rows(lines, hints, delimiter), delimiter


def _lines(text: str, start: int = 0) -> Iterator[str]:
    return islice(io.StringIO(text, newline=""), start, None)


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter), [])


def _markdown(text: str, start: int) -> _Lines:
    for number, line in enumerate(_lines(text, start), start + 1):
        cells = _BAR.split(line.strip().removeprefix("|"))
        yield f"line {number}", [cell.strip().replace("\\|", "|") for cell in cells]


def _quotes_are_markup(text: str, start: int, header: str) -> bool:
    """Spreadsheets quote cells between tabs, but most programs write the marks as they come."""
    try:
        for _ in _parsed(text, start, header, "\t") if '"' in text else ():
            pass
    except CritperiodError:
        return False
    return True


def _parsed(text: str, start: int, header: str, delimiter: str, literal: bool = False) -> _Lines:
    taken: list[str] = []

    def source() -> Iterator[str]:
        for line in _lines(text, start):
            taken.append(line)
            yield line

    names = _split(header, delimiter)
    # A space is data, unless the header shows that one follows every delimiter.
    spaced = all(name.startswith(" ") for name in names[1:] if name)
    # The commas and semicolons of prose have a space after them.
    between = re.compile(re.escape(delimiter) + r"(?!\s)" * (delimiter in ",;" and not spaced))
    reader = csv.reader(
        source(),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
        skipinitialspace=spaced,
        strict=True,
    )
    line = start + 1
    try:
        for cells in reader:
            widths = [len(between.split(each.strip("\r\n"))) for each in taken if each.strip()]
            if len(widths) > 1 and widths[0] >= len(names) and widths[-1] >= len(names) > 1:
                raise CritperiodError(
                    f"a quotation mark joins lines {line} to {line + len(taken) - 1}, which look "
                    "like rows of their own; remove it, or save the table as JSON or .xlsx"
                )
            yield f"line {line}", cells
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise CritperiodError(f"line {line}: {error}; check its quotation marks") from None
