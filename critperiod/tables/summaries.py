"""Finds the rows that sum up others, such as a total or a mean, which are no data."""

import re
from itertools import islice

import pandas as pd
import pyarrow as pa

from critperiod.errors import AmbiguousInput
from critperiod.tables.lines import words_in
from critperiod.tables.sheets import sheet_column
from critperiod.tables.table import (
    Layout,
    Table,
    label,
    plain,
    quote,
    tidy,
)

_SUMMARY_WORDS = r"totals?|sum|mean|average|avg\.?|median|overall|std"
SUMMARY = re.compile(rf"\s*(grand |sub-?|overall )?({_SUMMARY_WORDS}):?\s*", re.IGNORECASE)
NUMBER_OR_EMPTY = re.compile(r"[-−+\d.,%e ]*", re.IGNORECASE)


def without_summaries(table: Table, layout: Layout, is_sure: bool) -> Table:
    """Leaves out the rows that are labeled as totals or means, and notes each.

    Above a row of data, a word such as average may as well be an id or a category. Then it asks,
    unless `is_sure`.
    """
    if not (totals := _summary_rows(table, layout)):
        return table
    rows = [row for row in range(len(table.frame)) if row not in totals]
    last_rows = {table.blocks[row].name: row for row in rows}
    for row, name in totals.items():
        is_amid_data = row < last_rows.get(table.blocks[row].name, 0)
        if is_amid_data and not is_sure and "total" not in name.casefold():
            asked = f"does {table.place(row)} sum up other rows? It is labeled {quote(name)}."
            raise AmbiguousInput(asked, "totals", "no_totals")
    keys = [table.keys[row] for row in (*rows, *totals)]
    blocks = [table.blocks[row] for row in (*rows, *totals)]
    notes = [*table.notes, *(describe_summary(table.place(r), name) for r, name in totals.items())]
    return Table(table.frame.iloc[rows], keys, blocks, notes, table.source)


def _summary_rows(table: Table, layout: Layout) -> dict[int, str]:
    """Returns the rows of numbers that have a summary's label as their id or in a first column."""
    frame = table.frame
    if len(table.sheets) > 1:
        frame = frame.drop(columns=sheet_column(table.source))
    ids = [name for name in frame if tidy(str(name)) == "id"][:1]
    # The type of an Arrow column of lists or objects is written with a "<".
    first = [name for name, kind in islice(frame.dtypes.items(), 3) if "<" not in str(kind)]
    labeled: dict[int, str] = {}
    for name in (*ids, *first):
        labeled |= _summary_labels(frame[name])
    if not (rows := sorted(labeled)):
        return {}
    found = {}
    for row, record in zip(rows, frame.iloc[rows].to_dict("records"), strict=True):
        fields = {name: label(plain(field)) for name, field in record.items()}
        texts = [text for text in fields.values() if not NUMBER_OR_EMPTY.fullmatch(text)]
        numbered = {layout.role_of(name) for name, text in fields.items() if text[-1:].isdigit()}
        if layout.numbered and numbered >= set(layout.numbered):
            continue
        if len(texts) == 1 and all(fields[name] in ("", *texts) for name in ids):
            found[row] = labeled[row]
    return found


def _summary_labels(column: pd.Series) -> dict[int, str]:
    """Returns a column's fields that are words such as Total or Mean, by their rows."""
    if column.dtype.kind in "fiub":
        return {}
    # Most columns have only numbers or a few names, and so need no look at each field.
    candidates = words_in(pa.array(column.array)) if column.dtype == "str" else column.tolist()
    texts = {field for field in candidates if isinstance(field, str)}
    if not (words := set(filter(SUMMARY.fullmatch, texts))):
        return {}
    fields = enumerate(column.tolist())
    return {row: text for row, text in fields if isinstance(text, str) and text in words}


def describe_summary(place: str, name: str) -> str:
    """Returns the note on a row that was left out as a summary."""
    return f"Left out {place}, which is a summary: {quote(name)}."
