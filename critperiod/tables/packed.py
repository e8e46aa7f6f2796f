"""Opens Excel workbooks and Parquet files. Both are compressed, so each is measured first."""

import io
import re
import zipfile
from collections import Counter

from python_calamine import CalamineWorkbook, SheetTypeEnum

from critperiod.errors import CritperiodError
from critperiod.tables.grids import HEADER_WITHIN, width
from critperiod.tables.hidden import FILLED_CELL, column_number, find_hidden
from critperiod.tables.table import MAX_COLUMNS, MAX_FIELDS, Layout, OpenFile, Sheet, check_limit

MAX_UNPACKED_MEGABYTES = 250

_SHARED_TEXT = re.compile(rb' t="s"[^>]*>\s*<(?:\w+:)?v>(\d{1,9})')


def open_packed(data: bytes, layout: Layout) -> OpenFile:
    """Opens a workbook or a Parquet file, whichever its first bytes show."""
    is_parquet = data.startswith(b"PAR1")
    try:
        return _open_parquet(data, layout) if is_parquet else _open_workbook(data, layout)
    except CritperiodError:
        raise
    except Exception as error:  # each engine has errors of its own
        kind = "a Parquet file" if is_parquet else "an .xlsx workbook"
        cause = str(error)[:100]
        raise CritperiodError(f"it is damaged, or is not {kind} ({cause!r})") from None


def _open_workbook(data: bytes, layout: Layout) -> OpenFile:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_workbook_size(archive, layout.max_rows)
        hidden = find_hidden(archive)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {}
    for name in (s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet):
        grid = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        # A workbook has only floats, and an id of 7 is not 7.0.
        rows = ([int(c) if type(c) is float and c.is_integer() else c for c in row] for row in grid)
        sheets[name] = Sheet({n: row for n, row in enumerate(rows, 1) if width(row)}, "row")
    return OpenFile(".xlsx", sheets, hidden)


def _open_parquet(data: bytes, layout: Layout) -> OpenFile:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(io.BytesIO(data))
    metadata = file.metadata
    check_limit(metadata.num_rows, layout.max_rows, "rows")
    check_limit(metadata.num_columns, MAX_COLUMNS, "columns")
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(n) for group in groups for n in range(metadata.num_columns)]
    _check_unpacked(sum(max(c.total_uncompressed_size, 4 * c.num_values) for c in chunks))
    # No text is longer than its chunk, so a batch of this many rows is within the limit.
    texts = sum(c.total_uncompressed_size for c in chunks if c.physical_type == "BYTE_ARRAY")
    size = 0
    for batch in file.iter_batches(max(1, MAX_UNPACKED_MEGABYTES * 2**20 // (texts + 4096))):
        size += batch.nbytes
        _check_unpacked(size)
    return OpenFile(".parquet", None, file.read())


def _check_workbook_size(archive: zipfile.ZipFile, max_rows: int) -> None:
    """Refuses a workbook that would be too large in memory.

    A sheet is read as a whole rectangle, with a copy of a shared text in each field that uses it.
    """
    _check_unpacked(sum(member.file_size for member in archive.infolist()))
    text_lengths = []
    text_uses = Counter[bytes]()
    fields = 0
    for name in archive.namelist():
        part = archive.read(name)
        if name.lower().endswith("sharedstrings.xml"):
            text_lengths = list(map(len, re.split(rb"<(?:\w+:)?si\b", part)[1:]))
        columns = {b""}
        height = 0
        for found in FILLED_CELL.finditer(part):
            columns.add(found[1])
            height = max(height, int(found[2]))
            check_limit(height - HEADER_WITHIN, max_rows, "rows")
        sheet_width = max(map(column_number, columns))
        check_limit(sheet_width, MAX_COLUMNS, "columns")
        fields += sheet_width * height
        check_limit(fields, MAX_FIELDS, "values")
        text_uses.update(found[1] for found in _SHARED_TEXT.finditer(part))
    _check_unpacked(sum(length * text_uses[b"%d" % n] for n, length in enumerate(text_lengths)))


def _check_unpacked(size: int) -> None:
    check_limit(size / 2**20, MAX_UNPACKED_MEGABYTES, "MB unpacked")
