"""Parses JSON and JSON Lines, with rows in a list, by id, column by column, or in a wrapper."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from critperiod.errors import CritperiodError
from critperiod.tables.table import (
    MAX_FIELDS,
    FieldPath,
    Layout,
    OpenFile,
    Rows,
    Sheet,
    check_limit,
    quote,
)

_OBJECT_START = re.compile(r'\{\s*["}]')
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_OBJECTS_PER_ROW = 5  # allowed, since a row may have objects within it
_MAX_DEPTH = 3  # the most wrappers around a table


def open_json(text: str, layout: Layout) -> OpenFile:
    """Parses one JSON document with the tables in it, or several documents as a row each."""
    # Counting is far quicker than parsing, so a file past the limits is refused at once.
    max_objects = _OBJECTS_PER_ROW * layout.max_rows
    objects = islice(_OBJECT_START.finditer(text), max_objects + 1)
    check_limit(sum(1 for _ in objects), max_objects, "JSON objects")
    check_limit(text.count(",") + text.count("["), MAX_FIELDS, "values")
    lines = dict(islice(_documents(text), layout.max_rows + 2))
    first, *others = lines.values()
    if not others and (sheets := list(_find_sheets(first, (), layout))):
        return OpenFile(".json", {".".join(map(str, sheet.path)): sheet for sheet in sheets}, first)
    return OpenFile(".jsonl", {"": Sheet(lines, "line")})


def _documents(text: str) -> Iterator[tuple[int | str, Any]]:
    """Yields each JSON document in the text, with the line on which it starts."""
    decoder = json.JSONDecoder(object_pairs_hook=_object_with_unique_keys)
    line, start, end = 1, 0, 0
    while following := _NOT_SPACE.search(text, end):
        breaks = text.count("\n", start, following.start())
        line += max(breaks, 1) if end else breaks  # two documents on a line need two numbers
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise CritperiodError(f"line {error.lineno} is not valid JSON: {error.msg}") from None
        except RecursionError:
            raise CritperiodError(f"line {line} is nested too deeply") from None
        except ValueError as error:  # a repeated key, or a number that is too long
            raise CritperiodError(f"line {line}: {str(error).partition(';')[0]}") from None
        yield line, value


def _object_with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Builds an object, and refuses a repeated key. `json` would silently keep the last value."""
    if len(record := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the id or key {quote(key)} is repeated")
    return record


def _find_sheets(value: Any, path: FieldPath, layout: Layout) -> Iterator[Sheet]:
    """Yields every table in a JSON value. One is chosen later, as among a workbook's sheets."""
    match value:
        case [list() | dict(), *_]:  # [{"a": 1, "b": 2}] or [[1, 2]]
            check_limit(len(value), _OBJECTS_PER_ROW * layout.max_rows, "JSON objects")
            yield Sheet(dict(enumerate(value, 1)), "item", path)
        case _ if not isinstance(value, dict) or len(path) > _MAX_DEPTH:
            return
        case {"columns": _, "data": [list() | dict(), *_]} if _all_are(list, value):
            yield _sheet_of_split_frame(value, path)
        case _ if _is_column_wise(value, layout):  # {"a": [1], "b": [2]} or {"a": {"0": 1}, ...}
            yield _sheet_of_columns(value, path)
        case _ if _all_are(dict, value) and not any(_all_are(dict, row) for row in value.values()):
            yield Sheet(value, "item", path, dict)  # {"id": {"a": 1, "b": 2}}
        case _ if not layout.fits(value):  # a wrapper, since it is not one row
            for key, inside in value.items():
                yield from _find_sheets(inside, (*path, key), layout)
        case _:  # one row, unless it holds the table, as a trainer's state holds its log
            for key, inside in value.items():
                if _is_table(inside, layout):
                    yield from _find_sheets(inside, (*path, key), layout)


def _is_table(value: Any, layout: Layout) -> bool:
    """Returns whether it is a list of objects that have the layout's essential column."""
    first = next(iter(value), None) if isinstance(value, list) else None
    return isinstance(first, dict) and layout.essential in filter(None, map(layout.role_of, first))


def _all_are(kind: type, record: dict[str, Any]) -> bool:
    return {type(value) for value in record.values()} == {kind}


def _is_column_wise(record: dict[str, Any], layout: Layout) -> bool:
    """Returns whether each entry of an object is one column of a table.

    Lists of equal length may also be several tables, and objects may be rows by their ids.
    """
    has_usual_names = bool(layout.fits(islice(record, 100)))
    match list(record.values()):
        case [first, _, *_] as columns if _all_are(list, record):
            holds_rows = any(isinstance(item, dict | list) for item in first[:1])
            return len(set(map(len, columns))) == 1 and (has_usual_names or not holds_rows)
        case [first, second, *_] if _all_are(dict, record) and not _all_are(dict, first):
            counts_rows = all(map(str.isdigit, first)) and first.keys() == second.keys()
            return counts_rows or (has_usual_names and not layout.fits(first))
    return False


def _sheet_of_columns(columns: dict[str, Any], path: FieldPath) -> Sheet:
    """Turns columns into rows. Each column is a list, or an object with an entry for each row."""
    is_keyed = _all_are(dict, columns)
    keyed = (
        columns
        if is_keyed
        else {name: dict(enumerate(fields, 1)) for name, fields in columns.items()}
    )
    keys = dict.fromkeys(chain.from_iterable(keyed.values()))
    check_limit(len(keys) * len(columns), MAX_FIELDS, "values")

    def pack(rows: Rows) -> dict[str, Any]:
        found = {name: {key: row[name] for key, row in rows.items()} for name in columns}
        return (
            found if is_keyed else {name: list(fields.values()) for name, fields in found.items()}
        )

    rows = {key: {name: fields.get(key) for name, fields in keyed.items()} for key in keys}
    return Sheet(rows, "item", path, pack)


def _sheet_of_split_frame(frame: dict[str, Any], path: FieldPath) -> Sheet:
    """Reads what pandas writes with orient="split". Its index gives the rows their ids."""
    names, data = list(map(str, frame["columns"])), frame["data"]
    ids = {str(key): key for key in frame.get("index", range(len(data)))}
    if len(ids) != len(data) or any(type(r) is not list or len(r) != len({*names}) for r in data):
        raise CritperiodError(
            "each row of its data needs its own index, and a value for each column"
        )

    def pack(rows: Rows) -> dict[str, Any]:
        fields = [list(row.values()) for row in rows.values()]
        return frame | {"index": [ids[str(key)] for key in rows], "data": fields}

    rows = (dict(zip(names, fields, strict=True)) for fields in data)
    return Sheet(dict(zip(ids, rows, strict=True)), "item", path, pack)
