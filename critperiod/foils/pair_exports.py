"""Pairs as files again, with every other column that their rows had."""

import json
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

import pandas as pd

from critperiod.foils.pair_columns import PAIRS
from critperiod.foils.pair_files import Pair, PairFile
from critperiod.tables.spreadsheet import to_csv
from critperiod.tables.table import Record, is_among

_ANNOTATIONS = ("where", "by")  # roles whose columns are no part of a pair


def kept_file(file: PairFile, kept: Iterable[int]) -> bytes:
    """Her own file, in its own format, with only the pairs at these indices of `file.pairs`.

    Column names, order, ids and dates stay, and text never becomes a formula. A row with no kept
    pair is left out, and a row with several pairs loses only its rejected texts.
    """
    return to_csv(pairs_table(file, kept)).encode()


def kept_name(file: PairFile, name: str, kind: str = "kept") -> str:
    """What to call that file: `mine.xlsx` gives `mine-kept.xlsx`, or `mine-balanced.xlsx`."""
    return f"{PurePath(name).stem}-{kind}.csv"


def pairs_json(file: PairFile, indices: Iterable[int]) -> str:
    """In SugarCrepe's layout."""
    records = {
        pair.id: {"filename": pair.image, "caption": pair.caption, "negative_caption": pair.foil}
        | others
        for pair, others in _with_others(file, indices)
    }
    text = json.dumps(records, indent=4, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()  # half characters stay escapes


def pairs_table(file: PairFile, indices: Iterable[int]) -> pd.DataFrame:
    """Nested objects become dotted columns, and lists become JSON."""
    own = ["id", "caption", "foil", "filename"]
    rows = [
        dict(zip(own, pair, strict=False)) | dict(_flat(others))
        for pair, others in _with_others(file, indices)
    ]
    return pd.DataFrame(rows, columns=None if rows else own, dtype=object)


def _with_others(file: PairFile, indices: Iterable[int]) -> Iterator[tuple[Pair, Record]]:
    taken = file.columns.taken
    used = {name for role, names in taken.items() if role not in _ANNOTATIONS for name in names}
    known = PAIRS._replace(roles={**PAIRS.roles, "answer": [], "id": ["id"]}).names
    for index in indices:
        pair = file.pairs[index]
        others = {
            # Under a usual name, a column that was left would be taken when the export is read.
            f"original {key}" if is_among(key, known) else key: cell
            for key, cell in file.table.records[file.rows[index]].items()
            if key not in used
        }
        yield pair, ({"foil_image": pair.foil_image} if pair.foil_image else {}) | others


def _flat(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, cell in record.items():
        if isinstance(cell, dict):
            yield from _flat(cell, f"{prefix}{key}.")
        else:
            is_list = isinstance(cell, list)
            yield prefix + key, json.dumps(cell, ensure_ascii=False) if is_list else cell
