"""JSON and JSON Lines: rows in a list, by id, column by column, or wrapped in an object."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from critperiod.errors import CritperiodError
from critperiod.tables.table import MAX_CELLS, Layout, Path, Rows, Sheet, Source, check_limit, quote

_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_OBJECTS_A_ROW, _DEEPEST = 5, 3


def open_json(text: str, layout: Layout) -> Source:
    most = _OBJECTS_A_ROW * layout.max_rows  # counting is far quicker than parsing
    check_limit(len([*islice(re.finditer(r'\{\s*["}]', text), most + 1)]), most, "JSON objects")
    check_limit(text.count(",") + text.count("["), MAX_CELLS, "cells")
    lines = dict(islice(_documents(text), layout.max_rows + 2))
    first, *others = lines.values()
    if not others and (sheets := list(_sheets(first, (), layout))):
        return Source(".json", {".".join(map(str, sheet.path)): sheet for sheet in sheets}, first)
    return Source(".jsonl", {"": Sheet(lines, "line")})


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


def _sheets(value: Any, path: Path, layout: Layout) -> Iterator[Sheet]:
    """Every table in it. Which of them is meant is decided as for a workbook's sheets."""
    if _holds_rows(value):
        check_limit(len(value), _OBJECTS_A_ROW * layout.max_rows, "JSON objects")
        yield Sheet(dict(enumerate(value, 1)), "item", path)
    elif not isinstance(value, dict) or len(path) > _DEEPEST:
        return
    elif {"columns", "data"} <= value.keys() and _are(list, value) and _holds_rows(value["data"]):
        yield _split_frame(value, path)
    elif _is_column_wise(value, layout):
        yield _by_column(value, path)
    elif _are(dict, value) and not any(_are(dict, item) for item in value.values()):
        yield Sheet(value, "item", path, dict)
    elif not layout.fits(value):  # or else it is one row
        for key, item in value.items():
            yield from _sheets(item, (*path, key), layout)


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict | list) for item in value[:1])


def _are(kind: type, value: Any) -> bool:
    """Whether it is an object, all of whose values are of this kind."""
    return isinstance(value, dict) and {type(item) for item in value.values()} == {kind}


def _is_column_wise(value: dict[str, Any], layout: Layout) -> bool:
    columns, is_named = list(value.values()), bool(layout.fits(islice(value, 100)))
    if columns[1:] and _are(list, value):
        return len(set(map(len, columns))) == 1 and (is_named or not _holds_rows(columns[0]))
    if not columns[1:] or not _are(dict, value) or _are(dict, columns[0]):
        return False
    counted = all(map(str.isdigit, columns[0])) and columns[0].keys() == columns[1].keys()
    return counted or (is_named and not layout.fits(columns[0]))


def _by_column(columns: dict[str, Any], path: Path) -> Sheet:
    is_keyed = _are(dict, columns)
    cells = {name: c if is_keyed else dict(enumerate(c, 1)) for name, c in columns.items()}
    keys = dict.fromkeys(chain.from_iterable(cells.values()))
    check_limit(len(keys) * len(cells), MAX_CELLS, "cells")

    def pack(rows: Rows) -> dict[str, Any]:
        found = {name: {key: row[name] for key, row in rows.items()} for name in columns}
        return found if is_keyed else {name: list(c.values()) for name, c in found.items()}

    return Sheet({k: {n: c.get(k) for n, c in cells.items()} for k in keys}, "item", path, pack)


def _split_frame(frame: dict[str, Any], path: Path) -> Sheet:
    """As pandas writes with orient="split". Its index gives the rows their ids."""
    names, data = list(map(str, frame["columns"])), frame["data"]
    ids = {str(key): key for key in frame.get("index", range(len(data)))}
    if len(ids) != len(data) or any(type(r) is not list or len(r) != len({*names}) for r in data):
        raise CritperiodError(
            "each row of its data needs its own index, and a cell for each column"
        )

    def pack(rows: Rows) -> dict[str, Any]:
        cells = [list(row.values()) for row in rows.values()]
        return frame | {"index": [ids[str(key)] for key in rows], "data": cells}

    rows = (dict(zip(names, cells, strict=True)) for cells in data)
    return Sheet(dict(zip(ids, rows, strict=True)), "item", path, pack)
