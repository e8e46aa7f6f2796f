"""Writes tables: ours as CSV that is safe in a spreadsheet, and a user's with fewer rows."""

import csv
import io
import json
import re
from collections.abc import Collection, Mapping
from datetime import date, datetime, time, timedelta
from types import SimpleNamespace
from typing import Any

import pandas as pd

from critperiod.tables.hidden import hidden_in
from critperiod.tables.table import FieldPath, Rows, Sheet, Table

# Some programs start a new row at any line break, even inside quotes.
_BEFORE_FORMULA = re.compile(r"^(?=[-=+@\t\r])|(?<=[\r\n])(?=[-=+@])")
_SIGNED_NUMBER = re.compile(r"[-+][0-9]*[.,]?[0-9]+(e[-+]?[0-9]+|%)?", re.IGNORECASE)
_DATE_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm",
}


def never_formula(value: object) -> object:
    """Puts an apostrophe before any text that a spreadsheet would run as a formula."""
    if not isinstance(value, str) or _SIGNED_NUMBER.fullmatch(value):
        return value  # the numbers of a user's CSV file are texts here, and must stay numbers
    return _BEFORE_FORMULA.sub("'", value)


def to_csv(table: pd.DataFrame) -> str:
    """Returns a table as CSV in which no text can run as a formula."""
    safe = table.rename(columns=never_formula)
    for column in safe.select_dtypes(exclude="number"):
        safe[column] = pd.Series([*map(never_formula, safe[column])], safe.index, object)
    # The writer quotes only the line breaks that it ends rows with, so it is given both.
    pieces = safe.to_csv(index=False, lineterminator="\r\n").split('"')
    pieces[::2] = [unquoted.replace("\r\n", "\n") for unquoted in pieces[::2]]
    return '"'.join(pieces)


def write_table(table: Table, kept: Collection[int], edits: Mapping[tuple[int, str], Any]) -> bytes:
    """Returns the table's file with only the `kept` rows, and with `edits` by row and column.

    Titles, headers and other sheets stay. Total rows go, since they would be wrong.
    """
    source = table.source
    if source.sheets is None:
        return _write_parquet(table, sorted(kept), edits)
    sheets = {name: dict(sheet.rows) for name, sheet in source.sheets.items()}
    for (row, column), field in edits.items():
        block, key = table.blocks[row], table.keys[row]
        first, *inner = table.path(column)
        path = (block.header.index(first) if block.header else first, *inner)
        sheets[block.name][key] = _replaced(sheets[block.name][key], path, field)
    for row, key in enumerate(table.keys):
        if row not in kept:
            del sheets[table.blocks[row].name][key]
    if source.suffix == ".xlsx":
        return _write_workbook(table, source.sheets, sheets)
    if source.suffix == ".json":
        document = source.content
        for name, sheet in source.sheets.items():
            document = _replaced(document, sheet.path, sheet.pack(sheets[name]))
        text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    elif source.suffix == ".jsonl":
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in sheets[""].values())
    else:
        text = _write_delimited(sheets[""], source.content)
    return text.encode(source.encoding, "backslashreplace")  # half characters stay escapes


def _replaced(whole: Any, path: FieldPath, part: Any) -> Any:
    """Returns a copy of a nested value with `part` at `path`. The original stays in use."""
    if not path:
        return part
    copy = whole.copy()
    copy[path[0]] = _replaced(whole[path[0]], path[1:], part)
    return copy


def _write_delimited(rows: Rows, dialect: dict[str, Any]) -> str:
    lines: list[str] = []
    # The writer quotes only the line breaks that it ends rows with, so it is given both.
    both: dict[str, Any] = dialect | {"lineterminator": "\r\n"}
    safe = ([str(never_formula(field)) for field in fields] for fields in rows.values())
    csv.writer(SimpleNamespace(write=lines.append), **both).writerows(safe)
    return "".join(line.removesuffix("\r\n") + dialect["lineterminator"] for line in lines)


def _write_workbook(table: Table, before: dict[str, Sheet], sheets: dict[str, Rows]) -> bytes:
    """Writes a workbook of values, with a formula as its result. What was hidden stays hidden."""
    from xlsxwriter import Workbook

    file = io.BytesIO()
    hide = {"hidden": True}
    with Workbook(file, {"in_memory": True}) as book:
        formats = {
            kind: book.add_format({"num_format": pattern})
            for kind, pattern in _DATE_FORMATS.items()
        }
        visible = []
        for name, rows in sheets.items():
            worksheet = book.add_worksheet(name[:31])  # Excel's limit
            hidden = hidden_in(table, name)
            removed = 0
            for key in before[name].rows:
                if key not in rows:
                    removed += 1
                    continue
                row = int(key) - 1 - removed
                if key in hidden.rows:
                    worksheet.set_row(row, options=hide)
                for column, field in enumerate(rows[key]):
                    write = (
                        worksheet.write_string
                        if field and isinstance(field, str)
                        else worksheet.write
                    )
                    write(row, column, field, formats.get(type(field)))
            worksheet.autofit(400)
            for column in hidden.columns:
                worksheet.set_column(column, column, options=hide)
            if hidden.state == "visible":
                visible.append(worksheet)
            elif hidden.state == "veryHidden":
                worksheet.very_hidden()
            else:
                worksheet.hide()
        # Excel shows the active sheet even if it is hidden.
        active = visible[0] if visible else book.add_worksheet()
        active.activate()
    return file.getvalue()


def _write_parquet(table: Table, kept: list[int], edits: Mapping[tuple[int, str], Any]) -> bytes:
    """Writes the kept rows with their edits, in the types that the columns had."""
    import pyarrow as pa
    from pyarrow.parquet import write_table

    positions = [int(table.keys[row]) - 1 for row in kept]  # keys count rows from 1
    content = table.source.content.take(pa.array(positions, "i8"))
    edited = {table.path(column)[0] for _, column in edits}
    columns = {name: dict(zip(kept, content[name].to_pylist(), strict=True)) for name in edited}
    for (row, column), field in edits.items():
        name, *inner = table.path(column)
        columns[name][row] = _replaced(columns[name][row], tuple(inner), field)
    for name, fields in columns.items():
        index, kind = content.column_names.index(name), content.field(name)
        content = content.set_column(index, kind, pa.array(fields.values(), kind.type))
    file = io.BytesIO()
    write_table(content, file)
    return file.getvalue()
