"""JSON and JSON Lines: rows in a list, by id, column by column, or wrapped in an object."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from critperiod.errors import CritperiodError
from critperiod.tables.grids import Hints, Rows, grid_rows
from critperiod.tables.table import Record, quote, tidy

_OBJECT = re.compile(r'\{(?=\s*")')
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_OBJECTS_A_ROW = 5


def json_rows(text: str, hints: Hints) -> Rows:
    most = _OBJECTS_A_ROW * hints.max_rows
    if next(islice(_OBJECT.finditer(text), most, None), None):  # far quicker than parsing
        raise CritperiodError(f"the limit is {most:,} JSON objects; split the file")
    documents = _documents(text)
    head = list(islice(documents, 2))
    if _is_array(head[0][1]):
        return grid_rows(_arrays(chain(head, documents)), hints)
    return chain.from_iterable(
        _rows(place, value, hints, alone=len(head) == 1) for place, value in chain(head, documents)
    )


def _documents(text: str) -> Iterator[tuple[str, Any]]:
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    line, start, end = 1, 0, 0
    while following := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise CritperiodError(f"line {error.lineno} is not valid JSON: {error.msg}") from None
        except RecursionError:
            raise CritperiodError(f"line {line} is nested too deeply") from None
        except CritperiodError:
            raise
        except ValueError:
            raise CritperiodError(f"line {line} has a number that is too long") from None
        yield f"line {line}", value


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    """The standard reader would silently keep only the last of two equal keys."""
    record = dict(pairs)
    if len(record) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise CritperiodError(f"the id or key {quote(key)} is repeated")
    return record


def _is_array(value: Any) -> bool:
    """A row that has no names."""
    return isinstance(value, list) and any(not isinstance(item, dict | list) for item in value[:1])


def _arrays(items: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, list[Any]]]:
    for place, item in items:
        if not isinstance(item, list):
            raise CritperiodError(f"{place} is not an array, as the first row is")
        yield place, item


def _rows(place: str, value: Any, hints: Hints, alone: bool = True) -> Rows:
    """`alone` says that it is the whole file, and so more likely a table than a row."""
    if isinstance(value, list):
        return _listed(value, hints)
    if not isinstance(value, dict):
        raise CritperiodError(f"{place} is not a JSON object")
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return _split_frame(value, hints)
    known = hints.count_known(value)
    if alone and _is_column_wise(value, hints):
        return _by_column(value)
    if known < 2 and (parts := {key: item for key, item in value.items() if _is_table(item)}):
        first = next(iter(parts.values()))
        if len(parts) < len(value) or isinstance(first, list) or hints.count_known(first) < 2:
            return _unwrapped(parts, [key for key in value if key not in parts], hints)
    if all(isinstance(item, dict) for item in value.values()):
        return ((f"item {quote(key)}", _with_id(item, key)) for key, item in value.items())
    inner = [key for key, item in value.items() if alone and _is_column_wise(item, hints)]
    if known < 2 and len(inner) == 1:
        return _unwrapped({inner[0]: value[inner[0]]}, [k for k in value if k != inner[0]], hints)
    return iter([(place, value)])


def _listed(items: list[Any], hints: Hints) -> Rows:
    placed = ((f"item {number}", item) for number, item in enumerate(items, 1))
    if items and isinstance(items[0], list):
        yield from grid_rows(_arrays(placed), hints)
        return
    for place, item in placed:
        if not isinstance(item, dict):
            raise CritperiodError(f"{place} is not a JSON object")
        yield place, item


def _with_id(record: Record, key: Any) -> Record:
    return record if "id" in map(tidy, record) else record | {"id": key}


def _split_frame(frame: Record, hints: Hints) -> Rows:
    """As pandas writes with orient="split"."""
    rows = _listed([frame["columns"], *frame["data"]], hints._replace(header=True))
    index = frame.get("index")
    if not isinstance(index, list) or len(index) != len(frame["data"]):
        return rows
    return ((place, _with_id(row, index[int(place.split()[1]) - 2])) for place, row in rows)


def _is_column_wise(value: Any, hints: Hints) -> bool:
    if not isinstance(value, dict) or len(value) < 2:
        return False
    first, *others = value.values()
    if isinstance(first, list):
        alike = all(isinstance(other, list) and len(other) == len(first) for other in others)
        return alike and (hints.count_known(value) >= 2 or not _is_table(first))
    if not isinstance(first, dict) or not all(isinstance(other, dict) for other in others):
        return False
    outside, inside = hints.count_known(value), hints.count_known(islice(first, 100))
    counted = all(key.isdigit() for key in first) and not _is_table(first)
    return outside > max(1, inside) or (counted and first.keys() == others[0].keys())


def _by_column(columns: Record) -> Rows:
    if all(isinstance(column, list) for column in columns.values()):
        for number, cells in enumerate(zip(*columns.values(), strict=True), 1):
            yield f"item {number}", dict(zip(columns, cells, strict=True))
        return
    for key in dict.fromkeys(chain.from_iterable(columns.values())):
        record = {name: column.get(key) for name, column in columns.items()}
        yield f"item {quote(key)}", _with_id(record, key)


def _is_table(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value) and all(isinstance(item, dict) for item in value.values())
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _unwrapped(parts: Record, others: list[str], hints: Hints) -> Rows:
    """The rows of the part whose columns are best known, and of all parts with the same ones."""
    firsts = {
        key: next(_rows(key, part, hints._replace(notes=[])), ("", {}))[1]
        for key, part in parts.items()
    }
    best = max(firsts.values(), key=hints.count_known)
    known = {name for name in best if hints.count_known([name])} or best.keys()
    chosen = [key for key, first in firsts.items() if first.keys() >= known]
    left = [key for key in [*parts, *others] if key not in chosen]
    hints.notes.append(
        f"The rows are those under {', '.join(map(quote, chosen[:9]))}{', …' * (len(chosen) > 9)}"
        + f", and not {', '.join(map(quote, left[:9]))}" * bool(left)
        + "."
    )
    for key in chosen:
        for place, record in _rows(key, parts[key], hints):
            if len(chosen) == 1:
                yield place, record
            else:
                yield f"{place} of {quote(key)}", record | {"part": record.get("part", key)}
