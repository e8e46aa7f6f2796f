"""What pandas reads: Excel workbooks, Parquet files, and data frames themselves."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from critperiod.errors import CritperiodError
from critperiod.tables.grids import HEADER_WITHIN, Hints, Rows, find_start, grid_rows
from critperiod.tables.table import MAX_COLUMNS, quote

MAX_UNPACKED_MEGABYTES = 500
_MAX_CELLS = 20_000_000  # a sheet is read as a whole rectangle, however empty
_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')


def workbook_rows(data: bytes, hints: Hints) -> Rows:
    """Those of the first sheet with a known header, or else of the first that is not empty."""
    with _reading("an .xlsx workbook"):
        _check_workbook(data)
        sheets = pd.read_excel(
            io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    grids = {name: sheet.to_numpy() for name, sheet in sheets.items() if not sheet.empty}
    if not grids:
        return iter(())
    starts = {name: find_start(list(grid[:HEADER_WITHIN]), hints) for name, grid in grids.items()}
    name = max(starts, key=lambda name: starts[name].evidence[0])
    if others := [quote(other) for other in grids if other != name]:
        hints.notes.append(f"Read the sheet {quote(name)}, and not {', '.join(others)}.")
    if start := starts[name].row:
        hints.notes.append(f"Left out what is above row {start + 1}, where the table starts.")
    numbered = enumerate(grids[name][start:], start + 1)
    return grid_rows(((f"row {number}", _plain(cells)) for number, cells in numbered), hints)


def parquet_rows(data: bytes, hints: Hints) -> Rows:
    from pyarrow.parquet import read_metadata

    with _reading("a Parquet file"):
        about = read_metadata(io.BytesIO(data))
        if about.num_rows > hints.max_rows:
            raise CritperiodError(f"the limit is {hints.max_rows:,} rows; split the file")
        _check_size(sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)))
        return frame_rows(pd.read_parquet(io.BytesIO(data), dtype_backend="numpy_nullable"))


def frame_rows(frame: pd.DataFrame) -> Rows:
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        raise CritperiodError(f"two columns are named {max(names, key=names.count)}; rename one")
    for number, cells in enumerate(frame.itertuples(index=False, name=None), 1):
        yield f"row {number}", dict(zip(names, map(_plain, cells), strict=True))


def _plain(cell: Any) -> Any:
    """As JSON would have it."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, dict):
        return {str(key): _plain(item) for key, item in cell.items()}
    if isinstance(cell, list | tuple | np.ndarray):
        return [_plain(item) for item in cell]
    if isinstance(cell, bytes) or pd.isna(cell):
        return None
    return cell if isinstance(cell, str | int | float) else str(cell)


def _check_workbook(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as part:
                extent = _EXTENT.search(part.read(4096))
            if extent:
                width = sum((c - 64) * 26**place for place, c in enumerate(extent[1][::-1]))
                if width > MAX_COLUMNS or width * int(extent[2]) > _MAX_CELLS:
                    corner = (extent[1] + extent[2]).decode()
                    raise CritperiodError(
                        f"a sheet reaches to cell {corner}; delete what is unused"
                    )


def _check_size(size: int) -> None:
    if size > MAX_UNPACKED_MEGABYTES * 2**20:
        raise CritperiodError(f"the limit is {MAX_UNPACKED_MEGABYTES} MB unpacked; split the file")


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except CritperiodError:
        raise
    except Exception as error:  # each engine has errors of its own
        cause = str(error).partition("\n")[0][:100]
        raise CritperiodError(f"it is damaged, or is not {kind} ({cause})") from None
