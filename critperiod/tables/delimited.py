"""Parses CSV and its relatives: text with any of four delimiters, and Markdown's tables."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.choices import TableChoices
from critperiod.tables.grids import HEADER_WITHIN, find_start
from critperiod.tables.lines import Lines, Mask, TextRows
from critperiod.tables.table import MAX_FIELDS, Layout, OpenFile, Sheet, check_limit

# A tie goes to the one that is least likely to be part of a text.
DELIMITERS = {"tab": "\t", "bar": "|", "semicolon": ";", "comma": ","}

_BAR = re.compile(r"(?<!\\)\|")
_MARKDOWN_ROW = re.compile(r"^\s*\||\S \| \S")
_RULE = re.compile(r"[:+\s]*(-{3,}|={3,}|:-+|-+:)[-=:+\s]*")  # as under a Markdown header

_NumberedRows = Iterator[tuple[int, list[str]]]  # rows, each with the line on which it starts


def open_delimited(text: str, layout: Layout, choices: TableChoices) -> OpenFile:
    """Parses text with the chosen delimiter, or else with the one that gives the best table."""
    line_count = max((text.count(end) for end in "\n\r" if end in text), default=0)
    check_limit(line_count, MAX_FIELDS, "values")
    lines = Lines(text)
    delimiter, start = _delimiter_and_start(lines, layout, choices)
    check_limit(text.count(delimiter) + line_count, MAX_FIELDS, "values")
    first_line = "".join(lines.between(start - 1, start))
    [(_, names)] = _split_each_line([first_line], delimiter)
    # A space is data, unless the header shows that one follows every delimiter.
    is_spaced = all(name.startswith(" ") for name in names[1:] if name)
    dialect = {"delimiter": delimiter, "skipinitialspace": is_spaced}

    above = _split_each_line(lines.between(0, start - 1), delimiter)
    titles = {number: fields for number, fields in above if _has_content(fields)}
    is_markdown = delimiter == "|" and bool(_MARKDOWN_ROW.search(first_line))

    def as_file(*notes: str) -> OpenFile:
        splitter = _Splitter(lines, start, len(names), dialect, is_markdown)
        sheets = {"": Sheet(splitter.rows(titles, layout.max_rows), "line")}
        line_end = "\r\n" if first_line.endswith("\r\n") else "\n"
        suffix = ".tsv" if delimiter == "\t" else ".csv"
        return OpenFile(suffix, sheets, dialect | {"lineterminator": line_end}, notes)

    try:
        return as_file()
    except CritperiodError:
        if delimiter != "\t":
            raise
    # Spreadsheets quote fields between tabs, but most programs write the marks as they come.
    dialect |= {"quoting": csv.QUOTE_NONE, "quotechar": None}
    return as_file("Quotation marks were read as text.")


def _delimiter_and_start(lines: Lines, layout: Layout, choices: TableChoices) -> tuple[str, int]:
    """Returns the delimiter, and the line on which the table starts, counted from 1."""
    candidates = [
        mark for name, mark in DELIMITERS.items() if choices.delimiter in ("", name, mark)
    ]
    if not candidates:
        raise AmbiguousInput(f"a delimiter is one of {', '.join(DELIMITERS)}.", "delimiter")
    header_row = max(0, choices.header_row or 0)
    skipped = max(0, header_row - 1)
    head = list(lines.between(skipped, skipped + HEADER_WITHIN))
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


@dataclass(frozen=True)
class _Splitter:
    """Splits a table's lines into fields.

    Arrow splits all simple lines in one call: those that are a whole row, and whose quotation marks
    are sound. Python's `csv` parses the others, and refuses a stray mark.
    """

    lines: Lines
    start: int  # the table's first line, from 1
    columns: int
    dialect: dict[str, Any]
    is_markdown: bool

    def rows(self, titles: dict[int, list[str]], max_rows: int) -> TextRows:
        """Returns the rows that have content, after the `titles` that stand above the table."""
        lengths = compute.binary_length(self.lines.texts).to_numpy()
        in_table = (np.arange(1, len(lengths) + 1) >= self.start) & (lengths > 0)
        has_word = in_table & self.lines.have_word()  # so it is neither blank nor ruled
        self._check_line_count(has_word, max_rows)
        is_simple = has_word & (lengths < csv.field_size_limit()) & self._has_sound_quotes()
        parsed = dict(titles)
        for first, last, fields in self._parse_each(in_table & ~is_simple):
            is_simple[first:last] = False  # these lines are the rest of a quoted field
            if _has_content(fields):
                parsed[first] = fields
                check_limit(len(parsed) - self.start, max_rows, "rows")
        numbers = np.flatnonzero(is_simple) + 1
        check_limit(len(numbers) + len(parsed) - self.start, max_rows, "rows")
        split = self._split_all(is_simple)
        if not parsed:
            return TextRows(numbers, split)
        numbers = np.append(numbers, list(parsed))
        order = numbers.argsort(kind="stable")
        both = pa.concat_arrays([split, pa.array(parsed.values(), split.type)])
        return TextRows(numbers[order], both.take(order))

    @cached_property
    def _has_quotes(self) -> bool:
        return "quoting" not in self.dialect and self.lines.contains('"')

    def _check_line_count(self, has_word: Mask, max_rows: int) -> None:
        """Refuses too many rows before any is parsed. A line is a row until a quote stays open."""
        if has_word.sum() - 1 <= max_rows:
            return
        if self._has_quotes:
            quotes = compute.count_substring(self.lines.texts, '"').to_numpy()
            has_word = has_word & ~np.logical_or.accumulate(quotes % 2 == 1)
        check_limit(has_word.sum() - self.start, max_rows, "rows")

    def _has_sound_quotes(self) -> Mask | bool:
        """Returns which lines have quotation marks only round whole fields, or doubled within."""
        if self.is_markdown or not self._has_quotes:
            return not self.is_markdown
        delimiter = self.dialect["delimiter"]
        spaces = " *" if self.dialect["skipinitialspace"] else ""
        field = f'(?:[^"{delimiter}]*|{spaces}(?:"[^"]*")+)'
        return self.lines.match(f"^{field}(?:[{delimiter}]{field})*$")

    def _split_all(self, is_simple: Mask) -> pa.ListArray:
        texts, delimiter = self.lines.texts.filter(is_simple), self.dialect["delimiter"]
        if self._has_quotes:
            texts, delimiter = _with_breaks_between_fields(texts, delimiter), "\n"
        split = compute.split_pattern(texts, delimiter)
        fields = split.values
        if self.dialect["skipinitialspace"]:
            fields = compute.ascii_ltrim(fields, " ")
        if self._has_quotes:
            fields = _unquoted(fields)
        return pa.ListArray.from_arrays(split.offsets, fields)

    def _parse_each(self, is_wanted: Mask) -> Iterator[tuple[int, int, list[str]]]:
        """Yields each row that starts on one of these lines, after its first and its last line."""
        last = 0
        rows = None
        for first in (np.flatnonzero(is_wanted) + 1).tolist():
            if first <= last:
                continue
            if rows is None or first > last + 1:
                rows = self._parse_from(first)
            last, fields = next(rows)
            yield first, last, fields

    def _parse_from(self, start: int) -> Iterator[tuple[int, list[str]]]:
        """Yields the rows from line `start` on, each after its last line."""
        following = self.lines.between(start - 1, len(self.lines))
        if self.is_markdown:
            yield from enumerate(map(_markdown_fields, following), start)
            return
        reader = csv.reader(following, strict=True, **self.dialect)
        first = start
        try:
            for fields in reader:
                if (last := start - 1 + reader.line_num) > first:
                    self._check_one_row(first, last)
                yield last, fields
                first = last + 1
        except csv.Error as error:
            raise CritperiodError(f"line {first}: {error}; check its quotation marks") from None

    @cached_property
    def _between_fields(self) -> re.Pattern[str]:
        delimiter = self.dialect["delimiter"]
        # The commas and semicolons of prose have a space after them.
        in_prose = delimiter in ",;" and not self.dialect["skipinitialspace"]
        return re.compile(re.escape(delimiter) + (r"(?!\s)" if in_prose else ""))

    def _looks_like_row(self, line: str) -> bool:
        return len(self._between_fields.split(line)) >= self.columns > 1

    def _check_one_row(self, first: int, last: int) -> None:
        """Refuses a stray quotation mark that joins lines which are rows of their own."""
        joined = [
            line.strip("\r\n") for line in self.lines.between(first - 1, last) if line.strip()
        ]
        if len(joined) > 1 and self._looks_like_row(joined[0]) and self._looks_like_row(joined[-1]):
            raise CritperiodError(
                f"a quotation mark joins lines {first} to {last}, which look like rows of their "
                "own; remove it, or save the table as JSON or .xlsx"
            )


def _unquoted(fields: pa.Array) -> pa.Array:
    """Removes the quotation marks round a field, and makes each doubled one within it single."""
    inner = compute.utf8_slice_codeunits(fields, 1, -1)
    fields = compute.if_else(compute.starts_with(fields, '"'), inner, fields)
    return compute.replace_substring(fields, '""', '"')


def _with_breaks_between_fields(texts: pa.Array, delimiter: str) -> pa.Array:
    """Turns each delimiter outside quotes into a line break. Each line must close its quotes."""
    _, offsets, data = texts.buffers()
    codes = np.frombuffer(data, np.uint8).copy()
    is_quoted = np.logical_xor.accumulate(codes == ord('"'))
    marks = np.flatnonzero(codes == ord(delimiter))
    codes[marks[~is_quoted[marks]]] = ord("\n")
    return pa.StringArray.from_buffers(len(texts), offsets, pa.py_buffer(codes))
