"""Opening an uploaded table, if the server has the memory that the work on it will take."""

from typing import Any

from critperiod.foils.layouts import PAIRS, SCORES
from critperiod.tables.choices import TableChoices
from critperiod.tables.lines import TextRows
from critperiod.tables.reading import open_table, unpacked
from critperiod.tables.table import Layout, OpenFile
from critperiod.ui.server.hosting import is_hosted
from critperiod.ui.workspace.storage import Upload, current_workspace
from critperiod.ui.workspace.uploads import max_table_megabytes


def open_upload(file: Upload, layout: Layout, choices: TableChoices) -> OpenFile:
    """Opens an uploaded table, within this visitor's limit on what it may unpack to."""
    return open_table(unpacked(file.data, max_table_megabytes()), layout, choices)


def within_memory(name: str, source: OpenFile, layout: Layout) -> OpenFile:
    """Reserves memory for a hosted visitor's table and returns `source`, or refuses the table."""
    if is_hosted():
        current_workspace().cache.reserve(name, _peak_bytes(source, layout))
    return source


def _peak_bytes(source: OpenFile, layout: Layout) -> int:
    """Estimates the most memory that the work on a table takes.

    It goes by characters or rows, and not by the file's size, as some formats are compressed.
    """
    if source.files:
        return sum(_peak_bytes(each, layout) for each in source.files.values())
    if source.sheets is None:  # Parquet
        characters, rows = source.content.nbytes, source.content.num_rows
    else:
        sheets = [sheet.rows for sheet in source.sheets.values()]
        characters, rows = sum(map(_characters, sheets)), sum(map(len, sheets))
    per_character, per_row = _costs(layout)
    return int(max(per_character * characters, per_row * rows))


def _costs(layout: Layout) -> tuple[int, int]:
    """Returns the peak bytes per character and per row, as measured on tables of 3 to 10 MB."""
    if layout is PAIRS:  # whose audit splits each text into words
        return 70, 3500
    return (60, 1300) if layout is SCORES else (40, 600)


def _characters(field: Any) -> int:
    """Returns about as many characters as a value would have in a CSV file."""
    if isinstance(field, TextRows):  # as Python's lists, its rows would fill the memory first
        return field.count_characters()
    if isinstance(field, list | dict):
        return sum(map(_characters, field.values() if isinstance(field, dict) else field))
    return len(str(field)) + 1
