"""Joins the tables of several files into one, with a column that names each row's file."""

from collections.abc import Iterable
from itertools import groupby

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
        for _, same in groupby(table.blocks[:count], key=id):
            block, *others = same
            name = f"{path}, {block.name}" if len(table.sheets) > 1 else path
            blocks += [block._replace(name=name)] * (1 + len(others))
        notes += [f"In {quote(path)}: {note}" for note in table.notes]
        names |= dict.fromkeys(frames[path].columns)
        check_limit(len(keys), layout.max_rows, "rows")
        check_limit(len(names), MAX_COLUMNS, "columns")
        check_limit(len(names) * len(keys), MAX_FIELDS, "values")
    column = "file"
    while column in names:
        column += " path"
    # A column that a file lacks gets None. Pandas would fill in NaN, which a diverged run logs.
    completed = (
        frame.astype(object).assign(**dict.fromkeys(names.keys() - set(frame)), **{column: path})
        for path, frame in frames.items()
    )
    joined = pd.concat(completed, ignore_index=True)[[*names, column]]
    return Table(joined, keys, blocks, notes, source, column)


def _spelled_as(frame: pd.DataFrame, earlier: Iterable[str]) -> pd.DataFrame:
    """Renames a column such as Step to an earlier file's step."""
    spellings = {name.casefold(): name for name in earlier if name not in frame}
    names = [spellings.pop(name.casefold(), name) for name in frame.columns]
    return frame.set_axis(names, axis=1)
