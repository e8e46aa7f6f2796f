"""The one reader of users' tables: `table_of`, which is `open_table` and then `read_table`."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice, product
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from critperiod.errors import AmbiguousInput, CritperiodError, about
from critperiod.store.files import attempt_to
from critperiod.tables.choices import TableChoices
from critperiod.tables.delimited import open_delimited
from critperiod.tables.grids import blocks_of, find_start
from critperiod.tables.joining import join_files
from critperiod.tables.nested import open_json
from critperiod.tables.packed import open_packed
from critperiod.tables.plain_csv import open_plain_csv
from critperiod.tables.table import (
    MAX_COLUMNS,
    MAX_FIELDS,
    Block,
    Key,
    Layout,
    OpenFile,
    Sheet,
    Table,
    check_limit,
    label,
    plain,
    quote,
    quote_all,
    tidy,
)

MAX_MEGABYTES = 50
FORMATS = "CSV, JSON, JSON Lines, .xlsx or Parquet"

PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")  # how .xlsx, .xls and Parquet files begin
_GZIP = b"\x1f\x8b"
# After comments too, which then get JSON's own message.
_JSON = re.compile(r'\s*+((//|#).*\s*+)*+(\{|\[\s*[\[\]{"\d])')
_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # those that Excel writes in the West
_FOREIGN_WORD = re.compile("[À-ÿ]{4}")  # as cp1252 shows Cyrillic, Greek, Hebrew or Arabic letters
_BEYOND_ASCII = re.compile(r"[a-zA-Z]{0,9}[^\0-\x7f][^\r\n]{0,30}")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)\w*[ \t]*(?=\r|$)", re.MULTILINE)
_SUMMARY_WORDS = r"totals?|sum|mean|average|avg\.?|median|overall|std"
SUMMARY = re.compile(rf"\s*(grand |sub-?|overall )?({_SUMMARY_WORDS}):?\s*", re.IGNORECASE)
_NUMBER_OR_NOTHING = re.compile(r"[-−+\d.,%e ]*", re.IGNORECASE)


def read_bytes(path: Path) -> bytes:
    """Stops just past the size limit, so that a huge file is refused at once."""
    with attempt_to(f"read {path}"), path.open("rb") as file:
        return file.read(MAX_MEGABYTES * 2**20 + 1)


def unpacked(data: bytes, megabytes: int = MAX_MEGABYTES) -> bytes:
    """The content of a gzip file, or any other file as it is. Refuses one past the size limit."""
    check_limit(len(data) / 2**20, megabytes, "MB")
    if not data.startswith(_GZIP):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(megabytes * 2**20 + 1)
    except (OSError, EOFError, zlib.error):
        raise CritperiodError("it is a damaged or unfinished gzip file") from None
    check_limit(len(data) / 2**20, megabytes, "MB unpacked")
    if data.startswith(_GZIP):
        raise CritperiodError("it is gzipped twice; unpack it once")
    return data


def table_of(data: bytes | pd.DataFrame, layout: Layout, choices: TableChoices) -> Table:
    layout = layout.naming(choices.named_columns())
    return read_table(open_table(data, layout, choices), layout, choices)


def open_table(data: bytes | pd.DataFrame, layout: Layout, choices: TableChoices) -> OpenFile:
    if isinstance(data, pd.DataFrame):
        return OpenFile(".csv", None, data)
    data = unpacked(data)
    if data.startswith(PACKED):
        return open_packed(data, layout)
    encoding = choices.encoding or _usual_encoding(data)
    try:
        text = _unfenced(data.decode(encoding).removeprefix("\ufeff"))
    except (LookupError, UnicodeError):
        raise AmbiguousInput(f"it cannot be read as {quote(encoding)} text.", "encoding") from None
    if not text.strip():
        raise CritperiodError("the file is empty")
    if _JSON.match(text):
        source = open_json(text, layout)
    else:
        source = open_plain_csv(text, layout, choices) or open_delimited(text, layout, choices)
    sample = None if encoding.startswith("utf") else _BEYOND_ASCII.search(text)
    said = [f"Read as {encoding} text, as in {quote(sample[0])}."] if sample else []
    return source._replace(encoding=encoding, notes=(*said, *source.notes))


def read_table(source: OpenFile, layout: Layout, choices: TableChoices) -> Table:
    if source.files:
        return join_files(_read_each(source, layout, choices), source, layout)
    if source.sheets is None:
        table = _of_frame(source, layout)
    else:
        filled = {name: sheet for name, sheet in source.sheets.items() if sheet.rows}
        table = _of_sheets(source, filled, layout, choices)
    check_limit(len(table.columns), MAX_COLUMNS, "columns")
    if choices.totals is not False:
        table = _without_summaries(table, layout, is_sure=bool(choices.totals))
    if table.frame.empty:
        raise CritperiodError(f"there are no rows. {layout.advice}")
    return table


def _read_each(
    source: OpenFile, layout: Layout, choices: TableChoices
) -> Iterator[tuple[str, Table]]:
    for path, file in source.files.items():
        with about(quote(path)):
            yield path, read_table(file, layout, choices)


def _usual_encoding(data: bytes) -> str:
    """The first that fits. The library's own ranking can put cp1252 before sound UTF-8."""
    fitting = from_bytes(data, cp_isolation=_USUAL_ENCODINGS, preemptive_behaviour=False)
    found = min(fitting, key=lambda each: _USUAL_ENCODINGS.index(each.encoding), default=None)
    is_foreign = found and found.encoding == "cp1252" and _FOREIGN_WORD.search(str(found))
    if not found or is_foreign or "\0" in str(found)[:9]:  # no table starts so
        raise AmbiguousInput(
            f"it is not {FORMATS}, or its encoding is not clear. Western text is often cp1252, "
            "Russian cp1251 and Chinese gb18030.",
            "encoding",
        )
    return "utf_8_sig" if found.bom and found.encoding == "utf_8" else found.encoding


def _unfenced(text: str) -> str:
    """What is inside a Markdown code fence, on the same lines as before."""
    fences = list(islice(_FENCE.finditer(text), 3))
    before = text[: fences[0].start()] if fences else ""
    if not fences or '"' in before:  # then it may be inside a quoted field
        return text
    if len(fences) > 2:
        raise CritperiodError("it has several Markdown code blocks; keep only the table")
    end = fences[1].start() if len(fences) == 2 else None
    return "\n" * before.count("\n") + text[fences[0].end() : end]


def _of_frame(source: OpenFile, layout: Layout) -> Table:
    frame, unit, first = source.content, "row", 1
    if source.suffix == ".parquet":
        frame = frame.to_pandas(types_mapper=pd.ArrowDtype)
    elif not isinstance(frame, pd.DataFrame):  # a plain CSV file, whose first line is the header
        frame, unit, first = frame.to_pandas(), "line", 2
    check_limit(len(frame), layout.max_rows, "rows")
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
    for name in frame.columns[frame.columns.duplicated()]:
        raise CritperiodError(f"two columns are named {name}; rename one")
    keys: list[Key] = list(range(first, first + len(frame)))
    return Table(frame, keys, [Block(Sheet({}, unit))] * len(frame), list(source.notes), source)


def _chosen(sheets: dict[str, Sheet], layout: Layout, asked: Sequence[str]) -> list[str]:
    """Unasked, those with the usual names, if they have the same ones and repeat no row."""
    asked = () if "" in sheets else asked  # a file without sheets
    if (asked or len(sheets) < 2) and sheets.keys() >= set(asked):
        return list(dict.fromkeys(asked or sheets))
    kinds, seen = {}, list[str]()
    for name, sheet in sheets.items():
        head = [row for row in islice(sheet.rows.values(), 99) if isinstance(row, list | dict)]
        if start := find_start(dict(enumerate(map(list, head), 1)), layout).named:
            kinds[name] = layout.fits(head[start - 1])
            seen += set(map(repr, head[start:])) if sheet.unit == "row" else ()  # a draft's copy
    if asked or len(set(kinds.values())) != 1 or len(set(seen)) < len(seen):
        raise AmbiguousInput(
            f"which sheets hold the table? It has {quote_all([*sheets])}.", "sheet"
        )
    return list(kinds)


def _of_sheets(
    source: OpenFile, sheets: dict[str, Sheet], layout: Layout, choices: TableChoices
) -> Table:
    """Several are joined, with a column that names each row's."""
    chosen, notes = _chosen(sheets, layout, choices.sheet), list(source.notes)
    parts, keys, blocks = list[tuple[Block, list[Any]]](), list[Key](), list[Block]()
    column = _part_column(source)
    if len(sheets) > 1:
        others = sorted(sheets.keys() - set(chosen))
        left = f", and not {quote_all(others)}" if others else ""
        notes.append(f"Read the {column}{'s' if chosen[1:] else ''} {quote_all(chosen)}{left}.")
    for name in chosen:
        for header, its_keys, rows in _records(sheets[name], layout, choices, notes):
            block = Block(sheets[name], name, header)
            parts += [(block, rows)] if rows else []
            keys += its_keys
            blocks += [block] * len(rows)
        check_limit(len(keys), layout.max_rows, "rows")
    joined = [column] if chosen[1:] else []
    names = (chain(block.header or chain.from_iterable(rows), joined) for block, rows in parts)
    fields: dict[str, list[Any]] = {name: [] for name in dict.fromkeys(chain.from_iterable(names))}
    check_limit(len(fields), MAX_COLUMNS, "columns")
    check_limit(len(fields) * len(keys), MAX_FIELDS, "values")
    for (block, rows), (name, its) in product(parts, fields.items()):
        its += _fields(rows, block.header, name, block.name if name in joined else None)
    return Table(pd.DataFrame(fields, dtype=object), keys, blocks, notes, source)


def _fields(rows: list[Any], header: Sequence[str], name: str, missing: Any) -> list[Any]:
    """One column of a block."""
    if not header:
        return [row.get(name, missing) for row in rows]
    at = header.index(name) if name in header else math.inf
    return [row[at] if at < len(row) else missing for row in rows]


def _part_column(source: OpenFile) -> str:
    return "sheet" if source.suffix == ".xlsx" else "part"


def _records(
    sheet: Sheet, layout: Layout, choices: TableChoices, notes: list[str]
) -> Iterator[tuple[list[str], list[Key], list[Any]]]:
    """Block by block: its header, its rows' keys, and its rows."""
    kind = list if isinstance(next(iter(sheet.rows.values())), list) else dict
    for key, row in sheet.rows.items():
        if not isinstance(row, kind):
            wanted = "array" if kind is list else "object"
            raise CritperiodError(f"{sheet.place(key)} is not a JSON {wanted}")
    if kind is list:
        for names, keys in blocks_of(sheet, layout, choices, notes):
            yield names, keys, [sheet.rows[key] for key in keys]
    else:
        rows = [
            row | {"id": key} if isinstance(key, str) and "id" not in map(tidy, row) else row
            for key, row in sheet.rows.items()
        ]
        yield [], list(sheet.rows), rows


def _without_summaries(table: Table, layout: Layout, is_sure: bool) -> Table:
    """Above a row of data, a word such as average may as well be an id or a category."""
    if not (totals := _summaries(table, layout)):
        return table
    rows = [row for row in range(len(table.frame)) if row not in totals]
    last = {table.blocks[row].name: row for row in rows}
    for row, name in totals.items():
        is_amid_data = row < last.get(table.blocks[row].name, 0)
        if is_amid_data and not is_sure and "total" not in name.casefold():
            asked = f"does {table.place(row)} sum up other rows? It is labeled {quote(name)}."
            raise AmbiguousInput(asked, "totals", "no_totals")
    keys, blocks = zip(*((table.keys[r], table.blocks[r]) for r in [*rows, *totals]), strict=True)
    notes = [*table.notes, *(describe_summary(table.place(r), name) for r, name in totals.items())]
    return Table(table.frame.iloc[rows], [*keys], [*blocks], notes, table.source)


def _summaries(table: Table, layout: Layout) -> dict[int, str]:
    """The rows of numbers that are labeled as a total or a mean: in their id, or near the start."""
    frame = table.frame.drop(columns=[_part_column(table.source)] if table.sheets[1:] else [])
    ids = [name for name in frame if tidy(str(name)) == "id"][:1]
    first = [name for name, kind in frame.dtypes[:3].items() if "<" not in str(kind)]  # no lists
    labeled: dict[int, str] = {}
    for its in (frame[name].tolist() for name in (*ids, *first) if _may_sum_up(frame[name])):
        words = {field for field in its if isinstance(field, str) and not field[-1:].isdigit()}
        if words := set(filter(SUMMARY.fullmatch, words)):
            labeled |= {row: f for row, f in enumerate(its) if isinstance(f, str) and f in words}
    found, rows = {}, sorted(labeled)
    for row, record in zip(rows, frame.iloc[rows].to_dict("records"), strict=True):
        fields = {name: label(plain(field)) for name, field in record.items()}
        texts = [text for text in fields.values() if not _NUMBER_OR_NOTHING.fullmatch(text)]
        numbered = {layout.role_of(name) for name, text in fields.items() if text[-1:].isdigit()}
        if layout.numbered and numbered >= set(layout.numbered):
            continue
        if len(texts) == 1 and all(fields[name] in ("", *texts) for name in ids):
            found[row] = labeled[row]
    return found


def _may_sum_up(column: pd.Series) -> bool:
    """Rules out a column of numbers or of ordinary texts, without a look at each field."""
    if column.dtype == "str":
        return bool(column.str.contains(_SUMMARY_WORDS, case=False).any())
    return column.dtype.kind not in "fiub"


def describe_summary(place: str, name: str) -> str:
    return f"Left out {place}, which is a summary: {quote(name)}."
