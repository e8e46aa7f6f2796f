"""Joins the tables of several files into one, with a column that names each row's file."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from critperiod.tables.table import (
    MAX_COLUMNS,
    MAX_FIELDS,
    Block,
    Key,
    Layout,
    OpenFile,
    Table,
    check_limit,
    quote,
)


def join_files(tables: Iterable[tuple[str, Table]], source: OpenFile, layout: Layout) -> Table:
    """Joins tables, each given with its file's path. The size limits hold for them together."""
    frames: dict[str, pd.DataFrame] = {}
    keys: list[Key] = []
    blocks: list[Block] = []
    names: dict[str, None] = {}  # all columns, as an ordered set
    notes = list(source.notes)
    for path, table in tables:
        frames[path] = _spelled_as(table.frame, names)
        count = len(table.frame)
        keys += table.keys[:count]
        for block, same in groupby(table.blocks[:count]):
            name = f"{path}, {block.name}" if len(table.sheets) > 1 else path
            blocks += [replace(block, name=name)] * len(list(same))
        notes += [f"In {quote(path)}: {note}" for note in table.notes]
        names |= dict.fromkeys(frames[path].columns)
        check_limit(len(keys), layout.max_rows, "rows")
        check_limit(len(names), MAX_COLUMNS, "columns")
        check_limit(len(names) * len(keys), MAX_FIELDS, "values")
    column = "file"
    while column in names:
        column += " path"
    joined = pd.concat([_completed(frame, names) for frame in frames.values()], ignore_index=True)
    files = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames.values()])
    paths = pd.array(list(frames), "str").take(files)
    joined = joined[list(names)].assign(**{column: paths})
    return Table(joined, keys, blocks, notes, source, column)


def _completed(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Adds None for the columns that a file lacks. Pandas would add NaN, as a diverged run logs."""
    # As objects, whole numbers stay whole beside another file's fractions.
    if typed := [name for name, kind in frame.dtypes.items() if kind not in ("str", object)]:
        frame = frame.astype(dict.fromkeys(typed, object))
    missing = [name for name in names if name not in frame]
    return frame.assign(**dict.fromkeys(missing)) if missing else frame


def _spelled_as(frame: pd.DataFrame, earlier: Iterable[str]) -> pd.DataFrame:
    """Renames a column such as Step to an earlier file's step."""
    spellings = {name.casefold(): name for name in earlier if name not in frame}
    names = [spellings.pop(name.casefold(), name) for name in frame.columns]
    return frame if names == list(frame) else frame.set_axis(names, axis=1)
