"""Finds what a workbook hides. It is read like the rest, but no export may show it."""

import re
from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from critperiod.errors import CritperiodError
from critperiod.tables.table import MAX_COLUMNS, Table

FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')

_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})"')
_WORKBOOK = "xl/workbook.xml"
_ATTRIBUTE = re.compile(rb"""([\w:]+)\s*=\s*["']([^"']*)""")
_BLANK_FORMAT = re.compile('("")?(;("")?){2,3}')  # a number format that shows nothing
_HIDDEN_IN_ODS = re.compile(rb'table:(visibility="(collapse|filter)|display="false)"')


class HiddenParts(NamedTuple):
    """What one sheet hides."""

    state: str = "visible"  # of the whole sheet: also "hidden" or "veryHidden"
    rows: frozenset[int] = frozenset()  # from 1
    columns: frozenset[int] = frozenset()  # from 0; also those with a value that cannot be seen


def find_hidden(archive: ZipFile) -> dict[str, HiddenParts]:
    """Returns what each sheet hides, by its name. The library that reads values does not tell."""
    parts = {name.lower(): name for name in archive.namelist()}
    if _WORKBOOK not in parts:
        if "content.xml" not in parts or _HIDDEN_IN_ODS.search(archive.read("content.xml")):
            raise CritperiodError("it is not an .xlsx workbook; save it as one")
        return {}

    def read(name: str) -> bytes:
        return archive.read(parts[name.lower()]) if name.lower() in parts else b"<none/>"

    links = fromstring(read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): PurePosixPath("/xl", link.get("Target", "")) for link in links}
    blank_styles = _blank_styles(fromstring(read("xl/styles.xml")))
    found = {}
    for sheet in fromstring(read(_WORKBOOK)).iterfind("{*}sheets/{*}sheet"):
        link = next(value for name, value in sheet.items() if name.endswith("}id"))
        xml = read(str(paths[link]).removeprefix("/")) if link in paths else b""
        found[sheet.attrib["name"]] = HiddenParts(
            state=sheet.get("state", "visible"),
            rows=frozenset(_hidden_rows(xml)),
            columns=frozenset(_hidden_columns(xml, blank_styles)),
        )
    return found


def column_number(letters: bytes) -> int:
    """Converts a column's letters to its number: A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _blank_styles(styles: Element) -> set[bytes]:
    """Returns the numbers of the cell styles whose format shows nothing."""
    formats = {
        each.get("numFmtId")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
        if _BLANK_FORMAT.fullmatch(each.get("formatCode", ""))
    }
    numbered = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % number for number, style in numbered if style.get("numFmtId") in formats}


def _hidden_rows(xml: bytes) -> Iterator[int]:
    number = 0
    for row in _tags(xml, b"row"):
        number = int(row.get(b"r", number + 1))
        if _is_hidden(row, size=b"ht"):
            yield number


def _hidden_columns(xml: bytes, blank_styles: set[bytes]) -> Iterator[int]:
    for span in _tags(xml, b"col"):
        if _is_hidden(span, size=b"width"):
            yield from range(max(0, int(span[b"min"]) - 1), min(int(span[b"max"]), MAX_COLUMNS))
    for cell in _tags(xml, b"c") if blank_styles else ():
        if cell.get(b"s") in blank_styles and b"r" in cell:
            yield column_number(cell[b"r"].rstrip(b"0123456789")) - 1
    yield from _columns_under_merges(xml)


def _columns_under_merges(xml: bytes) -> Iterator[int]:
    """Yields each column in which a merged cell covers a value, as LibreOffice can leave one."""
    if not (merges := _MERGE.findall(xml)):
        return
    rows_by_column = defaultdict(list)
    for letters, row in FILLED_CELL.findall(xml):
        rows_by_column[column_number(letters)].append(int(row))
    for rows in rows_by_column.values():
        rows.sort()
    widest = max(rows_by_column, default=0)
    for left, top, right, bottom in merges:
        first = column_number(left)
        for column in range(first, min(column_number(right), widest) + 1):
            rows = rows_by_column[column]
            covered_from = int(top) + 1 if column == first else int(top)  # the corner is shown
            if bisect_left(rows, covered_from) < bisect(rows, int(bottom)):
                yield column - 1


def _tags(xml: bytes, name: bytes) -> Iterator[dict[bytes, bytes]]:
    """Yields the attributes of each tag with this name. A parser would build every cell."""
    for tag in re.finditer(rb"<(?:\w+:)?%b\b([^<>]*)>" % name, xml):
        yield dict(_ATTRIBUTE.findall(tag[1]))


def _is_hidden(attributes: dict[bytes, bytes], size: bytes) -> bool:
    return attributes.get(b"hidden") in (b"1", b"true") or float(attributes.get(size, 1)) == 0


def hidden_in(table: Table, sheet: str) -> HiddenParts:
    """Returns what a sheet hides, which is nothing unless the table is from a workbook."""
    by_sheet = table.source.content if table.source.suffix == ".xlsx" else {}
    return HiddenParts(*by_sheet.get(sheet, ()))


def hides_anything(table: Table) -> bool:
    """Whether any sheet of the table's workbook is hidden, or has hidden rows or columns."""
    return any(hidden_in(table, sheet) != HiddenParts() for sheet in table.source.sheets or ())


def hidden_columns(table: Table) -> list[str]:
    """Returns the table's columns that are hidden in any of the sheets that were read."""
    if table.source.suffix != ".xlsx":
        return []
    found = {
        header[position]
        for sheet, header in {(block.name, tuple(block.header)) for block in table.blocks}
        for position in hidden_in(table, sheet).columns
        if position < len(header)
    }
    return [column for column in table.columns if column in found]
