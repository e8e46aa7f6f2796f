"""CSV and its relatives: any of four delimiters, and Markdown's tables."""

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
_RULE = re.compile(r"[:+\s]*(-{3,}|={3,}|:-+|-+:)[-=:+\s]*")  # as under a Markdown header

_Numbered = Iterator[tuple[int, list[str]]]  # rows, each with the line on which it starts


def open_delimited(text: str, layout: Layout, choices: TableChoices) -> OpenFile:
    """Unless a delimiter is chosen, it is the one that gives the best table."""
    offered = [each for name, each in DELIMITERS.items() if choices.delimiter in ("", name, each)]
    if not offered:
        raise AmbiguousInput(f"a delimiter is one of {', '.join(DELIMITERS)}.", "delimiter")
    check_limit(count := max(text.count("\n"), text.count("\r")), MAX_FIELDS, "values")
    lines, given = list(io.StringIO(text, newline="")), max(0, choices.header_row or 0)
    head = lines[max(0, given - 1) :][:HEADER_WITHIN]
    starts = {each: find_start(dict(_split(head, each)), layout) for each in offered}
    delimiter = max(starts, key=lambda each: starts[each].evidence)
    check_limit(text.count(delimiter) + count, MAX_FIELDS, "values")
    start = given or starts[delimiter].named or starts[delimiter].full
    first = "".join(lines[start - 1 : start])
    [(_, names)] = _split([first], delimiter)
    # A space is data, unless the header shows that one follows every delimiter.
    spaced = all(name.startswith(" ") for name in names[1:] if name)
    dialect = {"delimiter": delimiter, "skipinitialspace": spaced}

    def source(table: _Numbered, *notes: str) -> OpenFile:
        filled = (
            row
            for row in chain(_split(lines[: start - 1], delimiter), table)
            if (joined := "".join(row[1]).strip())
            and (joined[0].isalnum() or not _RULE.fullmatch(joined))
        )
        rows: Rows = dict(islice(filled, start + layout.max_rows + 1))
        check_limit(len(rows) - start, layout.max_rows, "rows")
        saved = dialect | {"lineterminator": "\r\n" if first.endswith("\r\n") else "\n"}
        suffix = ".tsv" if delimiter == "\t" else ".csv"
        return OpenFile(suffix, {"": Sheet(rows, "line")}, saved, notes)

    if delimiter == "|" and re.search(r"^\s*\||\S \| \S", first):
        return source(enumerate(map(_between_bars, lines[start - 1 :]), start))
    try:
        return source(_parsed(lines, start, len(names), dialect))
    except CritperiodError:
        if delimiter != "\t":
            raise
    # Spreadsheets quote fields between tabs, but most programs write the marks as they come.
    dialect |= {"quoting": csv.QUOTE_NONE, "quotechar": None}
    return source(_parsed(lines, start, len(names), dialect), "Quotation marks were read as text.")


def _split(lines: Iterable[str], delimiter: str) -> _Numbered:
    """Each on its own, so that a title's quotation mark does no harm."""
    for number, line in enumerate(lines, 1):
        yield number, next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])


def _between_bars(line: str) -> list[str]:
    fields = _BAR.split(line.strip().removeprefix("|"))
    return [field.strip().replace("\\|", "|") for field in fields]


def _parsed(lines: list[str], start: int, columns: int, dialect: dict[str, Any]) -> _Numbered:
    # The commas and semicolons of prose have a space after them.
    in_prose = dialect["delimiter"] in ",;" and not dialect["skipinitialspace"]
    between = re.compile(re.escape(dialect["delimiter"]) + (r"(?!\s)" if in_prose else ""))
    reader, first = csv.reader(lines[start - 1 :], strict=True, **dialect), start
    try:
        for fields in reader:
            if (last := start - 1 + reader.line_num) > first:
                joined = [line.strip("\r\n") for line in lines[first - 1 : last] if line.strip()]
                if (
                    joined[1:]
                    and min(len(between.split(joined[n])) for n in (0, -1)) >= columns > 1
                ):
                    raise CritperiodError(
                        f"a quotation mark joins lines {first} to {last}, which look like rows of "
                        "their own; remove it, or save the table as JSON or .xlsx"
                    )
            yield first, fields
            first = last + 1
    except csv.Error as error:
        raise CritperiodError(f"line {first}: {error}; check its quotation marks") from None
