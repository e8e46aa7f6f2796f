"""Tables as files: ours as CSV that is safe in a spreadsheet, or a user's own with fewer rows."""

import csv
import io
import json
import re
from collections.abc import Collection, Mapping
from copy import deepcopy
from datetime import date, datetime, time, timedelta
from functools import reduce
from operator import getitem
from types import SimpleNamespace
from typing import Any

import pandas as pd

from critperiod.tables.hidden import hidden_in
from critperiod.tables.table import FieldPath, Rows, Sheet, Table

# Some programs start a new row at any line break, even inside quotes.
_BEFORE_FORMULA = re.compile(r"^(?=[-=+@\t\r])|(?<=[\r\n])(?=[-=+@])")
_SIGNED_NUMBER = re.compile(r"[-+][0-9]*[.,]?[0-9]+(e[-+]?[0-9]+|%)?", re.IGNORECASE)
_DATES = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm",
}


def never_formula(value: object) -> object:
    if not isinstance(value, str) or _SIGNED_NUMBER.fullmatch(value):
        return value  # the numbers of a user's CSV file are texts here, and must stay numbers
    return _BEFORE_FORMULA.sub("'", value)


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.rename(columns=never_formula)
    for column in safe.select_dtypes(exclude="number"):
        safe[column] = pd.Series([*map(never_formula, safe[column])], safe.index, object)
    # The writer quotes only the line breaks that it ends rows with, so it is given both.
    pieces = safe.to_csv(index=False, lineterminator="\r\n").split('"')
    pieces[::2] = [unquoted.replace("\r\n", "\n") for unquoted in pieces[::2]]
    return '"'.join(pieces)


def write_table(table: Table, kept: Collection[int], edits: Mapping[tuple[int, str], Any]) -> bytes:
    """Only these of the table's rows, with `edits` by row and column. Titles, headers and other
    sheets stay. Total rows go, since they would be wrong.
    """
    source = table.source
    if source.sheets is None:
        return _parquet(table, sorted(kept), edits)
    sheets = {name: dict(sheet.rows) for name, sheet in source.sheets.items()}
    for (row, column), field in edits.items():
        (_, name, names), key = table.blocks[row], table.keys[row]
        first, *inner = table.path(column)
        path = (names.index(first) if names else first, *inner)
        sheets[name][key] = _replaced(sheets[name][key], path, field)
    for row, key in enumerate(table.keys):
        if row not in kept:
            del sheets[table.blocks[row].name][key]
    if source.suffix == ".xlsx":
        return _workbook(table, source.sheets, sheets)
    if source.suffix == ".json":
        holder: Any = [deepcopy(source.content)]
        for name, sheet in source.sheets.items():
            *above, last = 0, *sheet.path
            reduce(getitem, above, holder)[last] = sheet.pack(sheets[name])
        text = json.dumps(holder[0], indent=2, ensure_ascii=False) + "\n"
    elif source.suffix == ".jsonl":
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in sheets[""].values())
    else:
        text = _delimited(sheets[""], source.content)
    return text.encode(source.encoding, "backslashreplace")  # half characters stay escapes


def _replaced(whole: Any, path: FieldPath, part: Any) -> Any:
    """A copy, since the table stays in use."""
    if not path:
        return part
    copy = whole.copy()
    copy[path[0]] = _replaced(whole[path[0]], path[1:], part)
    return copy


def _delimited(rows: Rows, dialect: dict[str, Any]) -> str:
    lines: list[str] = []
    # The writer quotes only the line breaks that it ends rows with, so it is given both.
    both: dict[str, Any] = dialect | {"lineterminator": "\r\n"}
    safe = ([str(never_formula(field)) for field in fields] for fields in rows.values())
    csv.writer(SimpleNamespace(write=lines.append), **both).writerows(safe)
    return "".join(line.removesuffix("\r\n") + dialect["lineterminator"] for line in lines)


def _workbook(table: Table, before: dict[str, Sheet], sheets: dict[str, Rows]) -> bytes:
    """Values only: a formula is saved as its result. What was hidden stays hidden."""
    from xlsxwriter import Workbook

    file, hide = io.BytesIO(), {"hidden": True}
    with Workbook(file, {"in_memory": True}) as book:
        formats = {kind: book.add_format({"num_format": shown}) for kind, shown in _DATES.items()}
        visible = []
        for name, rows in sheets.items():
            page, hidden, removed = book.add_worksheet(name[:31]), hidden_in(table, name), 0
            for key in before[name].rows:
                removed += key not in rows
                row = int(key) - 1 - removed
                if key in rows and key in hidden.rows:
                    page.set_row(row, options=hide)
                for column, field in enumerate(rows.get(key, ())):
                    write = page.write_string if field and isinstance(field, str) else page.write
                    write(row, column, field, formats.get(type(field)))
            page.autofit(400)
            for column in hidden.columns:
                page.set_column(column, column, options=hide)
            if hidden.state == "visible":
                visible.append(page)
            else:
                (page.very_hidden if hidden.state == "veryHidden" else page.hide)()
        (visible[0] if visible else book.add_worksheet()).activate()  # the active one is shown
    return file.getvalue()


def _parquet(table: Table, kept: list[int], edits: Mapping[tuple[int, str], Any]) -> bytes:
    import pyarrow as pa
    from pyarrow.parquet import write_table

    content = table.source.content.take(pa.array([int(table.keys[r]) - 1 for r in kept], "i8"))
    edited = {table.path(column)[0] for _, column in edits}
    columns = {name: dict(zip(kept, content[name].to_pylist(), strict=True)) for name in edited}
    for (row, column), field in edits.items():
        name, *inner = table.path(column)
        columns[name][row] = _replaced(columns[name][row], tuple(inner), field)
    for name, fields in columns.items():
        index, kind = content.column_names.index(name), content.field(name)
        content = content.set_column(index, kind, pa.array(fields.values(), kind.type))
    write_table(content, file := io.BytesIO())
    return file.getvalue()
