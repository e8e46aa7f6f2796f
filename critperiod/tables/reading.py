"""The one reader of users' tables."""

import math
import re
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from charset_normalizer import from_bytes

from critperiod.errors import CritperiodError
from critperiod.store.access import attempt_to
from critperiod.tables.delimited import delimited_rows
from critperiod.tables.grids import Hints, Rows
from critperiod.tables.nested import json_rows
from critperiod.tables.table import (
    MAX_COLUMNS,
    ORDINARY_SPACES,
    Choices,
    Layout,
    Record,
    Table,
    label,
    quote,
    tidy,
)

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_MEGABYTES = 50
FORMATS = "CSV, JSON, JSON Lines, .xlsx or Parquet"

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .xls files begin
# After comments too, which then get JSON's own message.
_JSON = re.compile(r'\s*+((//|#).*\s*+)*+(\{|\[\s*[\[\]{"\d])')
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)\w*[ \t]*(?=\r|$)", re.MULTILINE)
_SUMMARY = re.compile(
    r"(grand |sub-?|overall )?(totals?|sum|mean|average|avg\.?|median|overall|std):?", re.IGNORECASE
)
_NUMBER_OR_NOTHING = re.compile(r"[-−+\d.,%e ]*", re.IGNORECASE)


def read_bytes(path: Path) -> bytes:
    """Stops just past the size limit, so that a huge file is refused at once."""
    with attempt_to(f"read {path}"), path.open("rb") as file:
        return file.read(MAX_MEGABYTES * 2**20 + 1)


def read_table(data: "bytes | DataFrame", layout: Layout, choices: Choices) -> Table:
    """`layout` and `choices` only help to find the header."""
    chosen = (*choices.caption, *choices.foil, choices.image, choices.id, choices.answer)
    names = layout.names | {tidy(name) for name in chosen if tidy(name) and not name.isdigit()}
    hints = Hints(names, choices.header, layout.max_rows, [])
    rows, delimiter = _rows(data, hints)
    places, records = [], []
    for place, record in islice(rows, layout.max_rows + 1):
        places.append(place)
        records.append(record)
    if len(records) > layout.max_rows:
        raise CritperiodError(f"the limit is {layout.max_rows:,} rows; split the file")
    table = _without_summaries(Table(_unified(records, layout), places, hints.notes, delimiter))
    if not table.records or not table.columns:
        raise CritperiodError(f"there are no rows. {layout.advice}")
    if len(table.columns) > MAX_COLUMNS:
        raise CritperiodError(f"the limit is {MAX_COLUMNS:,} columns")
    return table


def _rows(data: "bytes | DataFrame", hints: Hints) -> tuple[Rows, str]:
    if isinstance(data, bytes):
        if len(data) > MAX_MEGABYTES * 2**20:
            raise CritperiodError(f"the limit is {MAX_MEGABYTES} MB; split the file")
        if not data.startswith((*_WORKBOOKS, b"PAR1")):
            text = _unfenced(_decoded(data).translate(ORDINARY_SPACES))
            if not text.strip():
                raise CritperiodError("the file is empty")
            return (
                (json_rows(text, hints), "") if _JSON.match(text) else delimited_rows(text, hints)
            )
    from critperiod.tables import frames  # only now: pandas loads slowly

    if not isinstance(data, bytes):
        return frames.frame_rows(data), ""
    read = frames.workbook_rows if data.startswith(_WORKBOOKS) else frames.parquet_rows
    return read(data, hints), ""


def _decoded(data: bytes) -> str:
    # Sampling one byte leaves the choice to what decodes; "messy" text would be misjudged.
    found = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if found is None or "\0" in str(found)[:9]:
        raise CritperiodError(f"it is not {FORMATS}; text must be UTF-8, UTF-16 or Windows-1252")
    return str(found)


def _unfenced(text: str) -> str:
    """What is inside a Markdown code fence, on the same lines as before."""
    fences = list(islice(_FENCE.finditer(text), 3))
    before = text[: fences[0].start()] if fences else ""
    if not fences or '"' in before:  # then it may be inside a quoted cell
        return text
    if len(fences) > 2:
        raise CritperiodError("it has several Markdown code blocks; keep only the table")
    end = fences[1].start() if len(fences) == 2 else None
    return "\n" * before.count("\n") + text[fences[0].end() : end]


def _unified(records: list[Record], layout: Layout) -> list[Record]:
    """Joined JSON files may have different names for one column. The first is kept."""
    shapes = set(map(tuple, records))
    if len(shapes) == 1:
        return records
    role_of = {tidy(name): role for role, names in layout.roles.items() for name in names}
    first_of: dict[str, str] = {}
    renamed = {}
    for key in dict.fromkeys(chain.from_iterable(records)):
        first = first_of.setdefault(role_of.get(tidy(key), tidy(key)), key)
        if first != key and not any(first in shape and key in shape for shape in shapes):
            renamed[key] = first
    if any(len({renamed.get(key, key) for key in shape}) < len(shape) for shape in shapes):
        return records
    return [{renamed.get(key, key): cell for key, cell in record.items()} for record in records]


def _without_summaries(table: Table) -> Table:
    """A total or a mean is a row of numbers that is labeled as one."""
    id_column = next((key for row in table.records[:1] for key in row if tidy(key) == "id"), "")
    kept = Table([], [], table.notes, table.delimiter)
    for place, record in zip(table.places, table.records, strict=True):
        name = record.get(id_column) or next(filter(None, record.values()), "")
        if (
            isinstance(name, str)
            and _SUMMARY.fullmatch(name.strip())
            and record.get(id_column) != 0
            and sum(not _NUMBER_OR_NOTHING.fullmatch(label(c)) for c in record.values()) == 1
        ):
            kept.notes.append(f"Left out {place}, which is a summary: {quote(name.strip())}.")
        else:
            kept.places.append(place)
            kept.records.append(record)
    return kept
