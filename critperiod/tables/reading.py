"""Reads any table of a user's: `open_table` parses the file, and `read_table` finds its rows."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from critperiod.errors import CritperiodError, about
from critperiod.store.files import attempt_to
from critperiod.tables.choices import TableChoices
from critperiod.tables.delimited import open_delimited
from critperiod.tables.joining import join_files
from critperiod.tables.nested import open_json
from critperiod.tables.packed import open_packed
from critperiod.tables.sheets import table_of_sheets
from critperiod.tables.summaries import (
    without_summaries,
)
from critperiod.tables.table import (
    MAX_COLUMNS,
    Block,
    Key,
    Layout,
    OpenFile,
    Sheet,
    Table,
    check_limit,
    quote,
)
from critperiod.tables.text import decode

MAX_MEGABYTES = 50

PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")  # how .xlsx, .xls and Parquet files begin
_GZIP = b"\x1f\x8b"
# How JSON begins. Comments may come first, so that they get the JSON parser's own message.
_JSON = re.compile(r'\s*+((//|#).*\s*+)*+(\{|\[\s*[\[\]{"\d])')
_BEYOND_ASCII = re.compile(r"[a-zA-Z]{0,9}[^\0-\x7f][^\r\n]{0,30}")


def read_bytes(path: Path) -> bytes:
    """Reads a file up to just past the size limit, so that a huge one is refused at once."""
    with attempt_to(f"read {path}"), path.open("rb") as file:
        return file.read(MAX_MEGABYTES * 2**20 + 1)


def unpacked(data: bytes, megabytes: int = MAX_MEGABYTES) -> bytes:
    """Unpacks a gzip file, and returns any other as it is. Refuses one past the size limit."""
    check_limit(len(data) / 2**20, megabytes, "MB")
    if not data.startswith(_GZIP):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(megabytes * 2**20 + 1)
    except (OSError, EOFError, zlib.error):
        raise CritperiodError("it is a damaged or unfinished gzip file") from None
    check_limit(len(data) / 2**20, megabytes, "MB unpacked")
    if data.startswith(_GZIP):
        raise CritperiodError("it is gzipped twice; unpack it once")
    return data


def table_of(data: bytes | pd.DataFrame, layout: Layout, choices: TableChoices) -> Table:
    """Reads a file's content, or a data frame, as a table."""
    layout = layout.naming(choices.named_columns())
    return read_table(open_table(data, layout, choices), layout, choices)


def open_table(data: bytes | pd.DataFrame, layout: Layout, choices: TableChoices) -> OpenFile:
    """Parses a file in the format that its content shows, whatever its name."""
    if isinstance(data, pd.DataFrame):
        return OpenFile(".csv", None, data)
    data = unpacked(data)
    if data.startswith(PACKED):
        return open_packed(data, layout)
    text, encoding = decode(data, choices.encoding)
    if not text or text.isspace():
        raise CritperiodError("the file is empty")
    source = open_json(text, layout) if _JSON.match(text) else open_delimited(text, layout, choices)
    notes = source.notes
    if not encoding.startswith("utf") and (sample := _BEYOND_ASCII.search(text)):
        notes = (f"Read as {encoding} text, as in {quote(sample[0])}.", *notes)
    return source._replace(encoding=encoding, notes=notes)


def read_table(source: OpenFile, layout: Layout, choices: TableChoices) -> Table:
    """Finds the header and the rows of data in a parsed file, or joins those of several."""
    if source.files:
        return join_files(_read_each(source, layout, choices), source, layout)
    if source.sheets is None:
        table = _table_of_frame(source, layout)
    else:
        filled = {name: sheet for name, sheet in source.sheets.items() if sheet.rows}
        table = table_of_sheets(source, filled, layout, choices)
    check_limit(len(table.columns), MAX_COLUMNS, "columns")
    if choices.totals is not False:
        table = without_summaries(table, layout, is_sure=bool(choices.totals))
    if table.frame.empty:
        raise CritperiodError(f"there are no rows. {layout.advice}")
    return table


def _read_each(
    source: OpenFile, layout: Layout, choices: TableChoices
) -> Iterator[tuple[str, Table]]:
    for path, file in source.files.items():
        with about(quote(path)):
            yield path, read_table(file, layout, choices)


def _table_of_frame(source: OpenFile, layout: Layout) -> Table:
    """Makes a table of a source that has its columns already: a data frame or an Arrow table."""
    frame = source.content
    if source.suffix == ".parquet":
        frame = frame.to_pandas(types_mapper=pd.ArrowDtype)
    check_limit(len(frame), layout.max_rows, "rows")
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise CritperiodError(f"two columns are named {repeated[0]}; rename one")
    keys: list[Key] = list(range(1, len(frame) + 1))
    return Table(frame, keys, [Block(Sheet({}, "row"))] * len(frame), list(source.notes), source)
