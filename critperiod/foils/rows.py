"""Rows of text from a user's CSV, JSON or JSON Lines file, each with its place in the file."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from critperiod.errors import CritperiodError
from critperiod.store.access import attempt_to

MAX_MEGABYTES = 50
_HEADER_WITHIN = 30  # lines
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_OBJECT = re.compile(r'\{(?=\s*")')
_NOT_SPACE = re.compile(r"\S")


class Row(NamedTuple):
    place: str  # such as "line 7"
    cells: dict[str, str]  # by the layout's own column names; an absent cell is empty
    delimiter: str = ""  # of a CSV file


class Layout(NamedTuple):
    """What a kind of file holds."""

    columns: Mapping[str, Sequence[str]]  # each column's name here, and its names in files
    needs: Sequence[set[str]]  # a file has all the columns of one of these sets
    advice: str
    max_rows: int

    def find(self, names: Iterable[str]) -> dict[str, int]:
        """Where each of the layout's columns is among these names, if it is there."""
        tidy = [_tidy(name) for name in names]
        found = {
            column: known[0]
            for column, aliases in self.columns.items()
            if (known := [alias for alias in map(_tidy, aliases) if alias in tidy])
        }
        if repeated := [column for column, name in found.items() if tidy.count(name) > 1]:
            raise CritperiodError(f"two columns are named {repeated[0]}; rename one")
        return {column: tidy.index(name) for column, name in found.items()}

    def lacks(self, columns: Collection[str]) -> list[str]:
        """What is missing from the set of needs that these columns come nearest to."""
        nearest = max(
            self.needs, key=lambda needed: len(needed.intersection(columns)) / len(needed)
        )
        return sorted(nearest.difference(columns))


def read_bytes(path: Path) -> bytes:
    """Stops just past the size limit, so that a huge file is refused at once."""
    with attempt_to(f"read {path}"), path.open("rb") as file:
        return file.read(MAX_MEGABYTES * 2**20 + 1)


def read_rows(data: bytes, layout: Layout) -> list[Row]:
    if len(data) > MAX_MEGABYTES * 2**20:
        raise CritperiodError(f"the limit is {MAX_MEGABYTES} MB; split the file")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise CritperiodError("not UTF-8 text; save it as CSV or JSON in UTF-8") from None
    is_json = re.match(r"\s*(\{|\[\s*[\[\]{\"\d])", text)
    rows = list(islice((_json_rows if is_json else _csv_rows)(text, layout), layout.max_rows + 1))
    if len(rows) > layout.max_rows:
        raise CritperiodError(f"the limit is {layout.max_rows:,} rows; split the file")
    if not rows:
        raise CritperiodError(f"there are no rows. {layout.advice}")
    return rows


def quote(value: str) -> str:
    """A user's text in a message: short, and with no control characters."""
    return repr(value if len(value) <= 60 else f"{value[:60]}…")


def _tidy(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def _csv_rows(text: str, layout: Layout) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    skipped, delimiter, header, columns = _find_header(lines, layout)
    # A space is data, unless the header shows that one follows every delimiter.
    spaced = all(name.startswith(" ") for name in header[1:] if name)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    width = max(index for index, name in enumerate(header) if name.strip()) + 1
    line = skipped + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells[width:])):
                raise CritperiodError(
                    f"line {line} has {len(cells)} cells but the header has {width}; "
                    f"put quotes round any value that contains {delimiter!r}"
                )
            if any(map(str.strip, cells)) and cells != header:
                cells += [""] * (width - len(cells))
                named = {name: cells[at] for name, at in columns.items()}
                yield Row(f"line {line}", named, delimiter)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise CritperiodError(f"line {line}: {error}; check its quotation marks") from None


def _find_header(
    lines: Iterator[str], layout: Layout
) -> tuple[int, str, list[str], dict[str, int]]:
    """The header is the first line that names the columns, which also settles the delimiter."""
    first, problem, most = "", "", 0
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
        first = first or line.strip()
        for delimiter in ",;\t|":
            header = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter))
            columns = layout.find(name.strip().strip('"') for name in header)
            if not (missing := layout.lacks(columns)):
                return number, delimiter, header, columns
            if len(columns) > most:
                problem, most = f"line {number} has no column {', '.join(missing)}", len(columns)
    if first and not problem:
        problem = f"found neither JSON nor a header; the file begins {quote(first)}"
    raise CritperiodError(f"{problem or 'the file is empty'}. {layout.advice}")


def _json_rows(text: str, layout: Layout) -> Iterator[Row]:
    @lru_cache(maxsize=16)
    def find(keys: tuple[str, ...]) -> tuple[dict[str, int], list[str]]:
        columns = layout.find(keys)
        return columns, layout.lacks(columns)

    # Counting is far quicker than parsing. One object may hold all the others.
    if len(_OBJECT.findall(text)) > layout.max_rows + 1:
        raise CritperiodError(f"the limit is {layout.max_rows:,} JSON objects; split the file")
    for place, key, record in _records(text):
        if not isinstance(record, dict):
            raise CritperiodError(f"{place} is not a JSON object. {layout.advice}")
        if key is not None and "id" not in find(tuple(record))[0]:
            record["id"] = key
        columns, missing = find(tuple(record))
        if missing:
            raise CritperiodError(f"{place} has no {', '.join(missing)}. {layout.advice}")
        values = list(record.values())
        cells = {}
        for name, at in columns.items():
            if not isinstance(values[at], str | None):
                raise CritperiodError(f"{place}: {name} must be one text or number")
            cells[name] = values[at] or ""
        if _HALF_CHARACTER.search("".join(cells.values())):
            raise CritperiodError(f"{place} has a \\u escape that is only half of a character")
        yield Row(place, cells)


def _records(text: str) -> Iterator[tuple[str, str | None, Any]]:
    """Each record's place, key and content, from a list, an object by id, or a record a line."""
    # Numbers stay text, so that one set of rules reads them in every format.
    decoder = json.JSONDecoder(
        object_pairs_hook=_without_repeats, parse_float=str, parse_int=str, parse_constant=str
    )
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
        if isinstance(value, list):
            yield from ((f"item {number}", None, item) for number, item in enumerate(value, 1))
        elif isinstance(value, dict) and all(isinstance(item, dict) for item in value.values()):
            yield from ((f"item {quote(key)}", key, item) for key, item in value.items())
        else:
            yield f"line {line}", None, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The standard reader would silently keep only the last of two equal keys."""
    record = dict(pairs)
    if len(record) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise CritperiodError(f"the id or key {quote(key)} is repeated")
    return record
