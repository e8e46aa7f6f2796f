"""Parses a large CSV file with nothing odd in it in one call, and not row by row."""

import io
import re

from critperiod.tables.choices import TableChoices
from critperiod.tables.table import MAX_COLUMNS, MAX_FIELDS, Layout, OpenFile, check_limit

LARGE = 2**20  # characters; below that, going row by row is quick too

_HEADER = re.compile(r"([^\W\d][\w./-]*(?:,[^\W\d][\w./-]*)+)\r?\n")


def open_plain_csv(text: str, layout: Layout, choices: TableChoices) -> OpenFile | None:
    """Returns the fields as texts in an Arrow table, or None if the file needs `open_delimited`.

    The first line must have the usual names, and each other line must be one whole row with digits
    in the layout's essential column. That rules out titles, blank lines and joined files. The
    result cannot be saved again.
    """
    import pyarrow as pa
    from pyarrow import compute, csv

    if choices.delimiter or choices.header_row is not None or choices.header is False:
        return None
    if not layout.essential or len(text) < LARGE or '"' in text:
        return None
    header = _HEADER.match(text)
    names = header[1].split(",") if header else []
    essential = [name for name in names if layout.role_of(name) == layout.essential]
    if not essential or not layout.fits(names) or len(set(names)) < len(names):
        return None
    check_limit(len(names), MAX_COLUMNS, "columns")
    check_limit(text.count("\n") - 1, MAX_FIELDS // len(names), "rows of this width")
    try:
        table = csv.read_csv(
            io.BytesIO(text.encode()),
            parse_options=csv.ParseOptions(ignore_empty_lines=False),
            convert_options=csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    is_data = compute.all(compute.match_substring_regex(table[essential[0]], r"^\d")).as_py()
    return OpenFile(".csv", None, table) if is_data else None
