"""Chooses among a file's sheets, and turns their rows into one table."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.choices import TableChoices
from critperiod.tables.grids import blocks_of, find_start
from critperiod.tables.lines import TextRows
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
    quote_all,
    tidy,
)

_Keys = NDArray[Any]  # of the rows of one block


def _choose_sheets(sheets: dict[str, Sheet], layout: Layout, asked: Sequence[str]) -> list[str]:
    """Returns the sheets that were asked for, or else those that have the usual names.

    Asks if those differ in their names, or repeat each other's rows.
    """
    asked = () if "" in sheets else asked  # a file without sheets
    if (asked or len(sheets) < 2) and sheets.keys() >= set(asked):
        return list(dict.fromkeys(asked or sheets))
    telling_names = {}
    first_rows: list[str] = []
    for name, sheet in sheets.items():
        head = [row for row in islice(sheet.rows.values(), 99) if isinstance(row, list | dict)]
        if start := find_start(dict(enumerate(map(list, head), 1)), layout).named:
            telling_names[name] = layout.fits(head[start - 1])
            if sheet.unit == "row":  # a workbook may hold a draft beside its copy
                first_rows += set(map(repr, head[start:]))
    if asked or len(set(telling_names.values())) != 1 or len(set(first_rows)) < len(first_rows):
        raise AmbiguousInput(
            f"which sheets hold the table? It has {quote_all([*sheets])}.", "sheet"
        )
    return list(telling_names)


def table_of_sheets(
    source: OpenFile, sheets: dict[str, Sheet], layout: Layout, choices: TableChoices
) -> Table:
    """Makes a table of the chosen sheets. If there are several, a column names each row's sheet."""
    chosen = _choose_sheets(sheets, layout, choices.sheet)
    notes = list(source.notes)
    column = sheet_column(source)
    if len(sheets) > 1:
        others = sorted(sheets.keys() - set(chosen))
        left = f", and not {quote_all(others)}" if others else ""
        noun = f"{column}s" if len(chosen) > 1 else column
        notes.append(f"Read the {noun} {quote_all(chosen)}{left}.")
    parts: list[tuple[Block, _Keys]] = []
    keys: list[Key] = []
    blocks: list[Block] = []
    for name in chosen:
        for header, block_keys in _row_blocks(sheets[name], layout, choices, notes):
            block = Block(sheets[name], name, header)
            if len(block_keys):
                parts.append((block, block_keys))
            keys += block_keys.tolist()
            blocks += [block] * len(block_keys)
        check_limit(len(keys), layout.max_rows, "rows")
    if parts and isinstance(rows := parts[0][0].sheet.rows, TextRows):
        frame = _frame_of_text(rows, parts)
    else:
        frame = _frame_of_values(parts, [column] if len(chosen) > 1 else [])
    return Table(frame, keys, blocks, notes, source)


def _frame_of_text(rows: TextRows, parts: list[tuple[Block, _Keys]]) -> pd.DataFrame:
    """Joins the blocks of a text file, which have the same columns in any order."""
    headers = [block.header for block, _ in parts]
    counts = [len(keys) for _, keys in parts]
    check_limit(len(headers[0]) * sum(counts), MAX_FIELDS, "values")
    positions = {
        name: np.repeat([header.index(name) for header in headers], counts) for name in headers[0]
    }
    return rows.frame(np.concatenate([keys for _, keys in parts]), positions)


def _frame_of_values(parts: list[tuple[Block, _Keys]], added: list[str]) -> pd.DataFrame:
    """Joins blocks of Python's values. A column that is `added` names each row's sheet."""
    filled = [(block, _rows_of_block(block, keys)) for block, keys in parts]
    names: dict[str, None] = {}  # all columns, as an ordered set
    for block, rows in filled:
        names |= dict.fromkeys(chain(block.header or chain.from_iterable(rows), added))
    fields: dict[str, list[Any]] = {name: [] for name in names}
    check_limit(len(fields), MAX_COLUMNS, "columns")
    check_limit(len(fields) * sum(len(keys) for _, keys in parts), MAX_FIELDS, "values")
    for (block, rows), name in product(filled, names):
        missing = block.name if name in added else None
        fields[name] += _column_of_block(rows, block.header, name, missing)
    return pd.DataFrame(fields, dtype=object)


def _rows_of_block(block: Block, keys: _Keys) -> list[Any]:
    """Returns a block's rows. One that a JSON object holds by a key has that as its id."""
    if block.header:
        return [block.sheet.rows[key] for key in keys.tolist()]
    return [
        row | {"id": key} if isinstance(key, str) and "id" not in map(tidy, row) else row
        for key, row in block.sheet.rows.items()
    ]


def _column_of_block(rows: list[Any], header: Sequence[str], name: str, missing: Any) -> list[Any]:
    """Returns one column of a block's rows, with `missing` where a row has no such field."""
    if not header:
        return [row.get(name, missing) for row in rows]
    if name not in header:
        return [missing] * len(rows)
    position = header.index(name)
    return [row[position] if position < len(row) else missing for row in rows]


def sheet_column(source: OpenFile) -> str:
    """Returns the name of the column that says which sheet a row is from."""
    return "sheet" if source.suffix == ".xlsx" else "part"


def _row_blocks(
    sheet: Sheet, layout: Layout, choices: TableChoices, notes: list[str]
) -> Iterator[tuple[list[str], _Keys]]:
    """Yields each block of a sheet as its header and its rows' keys."""
    if isinstance(sheet.rows, TextRows) or _kind_of_rows(sheet) is list:
        yield from blocks_of(sheet, layout, choices, notes)
    else:
        yield [], np.array(list(sheet.rows), object)


def _kind_of_rows(sheet: Sheet) -> type:
    """Returns list or dict. Refuses a sheet whose rows are not all the one or all the other."""
    kind = list if isinstance(next(iter(sheet.rows.values())), list) else dict
    for key, row in sheet.rows.items():
        if not isinstance(row, kind):
            wanted = "array" if kind is list else "object"
            raise CritperiodError(f"{sheet.place(key)} is not a JSON {wanted}")
    return kind
