"""JSON and JSON Lines: rows in a list, by id, column by column, or wrapped in an object."""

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

_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_OBJECTS_A_ROW, _DEEPEST = 5, 3


def open_json(text: str, layout: Layout) -> OpenFile:
    most = _OBJECTS_A_ROW * layout.max_rows  # counting is far quicker than parsing
    check_limit(len([*islice(re.finditer(r'\{\s*["}]', text), most + 1)]), most, "JSON objects")
    check_limit(text.count(",") + text.count("["), MAX_FIELDS, "values")
    lines = dict(islice(_documents(text), layout.max_rows + 2))
    first, *others = lines.values()
    if not others and (sheets := list(_sheets(first, (), layout))):
        return OpenFile(".json", {".".join(map(str, sheet.path)): sheet for sheet in sheets}, first)
    return OpenFile(".jsonl", {"": Sheet(lines, "line")})


def _documents(text: str) -> Iterator[tuple[int | str, Any]]:
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    line, start, end = 1, 0, 0
    while following := _NOT_SPACE.search(text, end):
        line += max(text.count("\n", start, following.start()), bool(end))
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


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The standard reader would silently keep only the last of two equal keys."""
    if len(record := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the id or key {quote(key)} is repeated")
    return record


def _sheets(value: Any, path: FieldPath, layout: Layout) -> Iterator[Sheet]:
    """Every table in it. Which of them is meant is decided as for a workbook's sheets."""
    match value:
        case [list() | dict(), *_]:  # [{"a": 1, "b": 2}] or [[1, 2]]
            check_limit(len(value), _OBJECTS_A_ROW * layout.max_rows, "JSON objects")
            yield Sheet(dict(enumerate(value, 1)), "item", path)
        case _ if not isinstance(value, dict) or len(path) > _DEEPEST:
            return
        case {"columns": _, "data": [list() | dict(), *_]} if _all_are(list, value):
            yield _split_frame(value, path)
        case _ if _is_column_wise(value, layout):  # {"a": [1], "b": [2]} or {"a": {"0": 1}, ...}
            yield _by_column(value, path)
        case _ if _all_are(dict, value) and not any(_all_are(dict, row) for row in value.values()):
            yield Sheet(value, "item", path, dict)  # {"id": {"a": 1, "b": 2}}
        case _ if not layout.fits(value):  # a wrapper, since it is not one row
            for key, inside in value.items():
                yield from _sheets(inside, (*path, key), layout)
        case _:  # one row, unless it holds the table, as a trainer's state holds its log
            for key, inside in value.items():
                if _is_table(inside, layout):
                    yield from _sheets(inside, (*path, key), layout)


def _is_table(value: Any, layout: Layout) -> bool:
    """Whether it is a list of objects that have the layout's essential column."""
    first = next(iter(value), None) if isinstance(value, list) else None
    return isinstance(first, dict) and layout.essential in filter(None, map(layout.role_of, first))


def _all_are(kind: type, record: dict[str, Any]) -> bool:
    return {type(value) for value in record.values()} == {kind}


def _is_column_wise(record: dict[str, Any], layout: Layout) -> bool:
    """Equal lists may also be tables side by side, and objects may be rows by their ids."""
    has_usual_names = bool(layout.fits(islice(record, 100)))
    match list(record.values()):
        case [first, _, *_] as columns if _all_are(list, record):
            holds_rows = any(isinstance(item, dict | list) for item in first[:1])
            return len(set(map(len, columns))) == 1 and (has_usual_names or not holds_rows)
        case [first, second, *_] if _all_are(dict, record) and not _all_are(dict, first):
            counts_rows = all(map(str.isdigit, first)) and first.keys() == second.keys()
            return counts_rows or (has_usual_names and not layout.fits(first))
    return False


def _by_column(columns: dict[str, Any], path: FieldPath) -> Sheet:
    is_keyed = _all_are(dict, columns)
    keyed = (
        columns if is_keyed else {name: dict(enumerate(its, 1)) for name, its in columns.items()}
    )
    keys = dict.fromkeys(chain.from_iterable(keyed.values()))
    check_limit(len(keys) * len(columns), MAX_FIELDS, "values")

    def pack(rows: Rows) -> dict[str, Any]:
        found = {name: {key: row[name] for key, row in rows.items()} for name in columns}
        return found if is_keyed else {name: list(its.values()) for name, its in found.items()}

    rows = {key: {name: its.get(key) for name, its in keyed.items()} for key in keys}
    return Sheet(rows, "item", path, pack)


def _split_frame(frame: dict[str, Any], path: FieldPath) -> Sheet:
    """As pandas writes with orient="split". Its index gives the rows their ids."""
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
