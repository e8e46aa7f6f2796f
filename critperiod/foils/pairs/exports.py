"""Pairs as files again: the user's own file with fewer rows, or one record for each pair."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from pathlib import PurePath
from typing import Any, cast

import pandas as pd

from critperiod.errors import CritperiodError
from critperiod.foils.layouts import PAIRS
from critperiod.foils.pairs.fields import fields_of
from critperiod.foils.pairs.images import file_name
from critperiod.foils.pairs.reading import Pair, PairFile, TextPosition
from critperiod.tables.hidden import hidden_columns
from critperiod.tables.table import quote_all
from critperiod.tables.writing import write_table


def fitting_pairs(file: PairFile, kept: Iterable[int]) -> set[int]:
    """As many of the pairs at these indices of `file.pairs` as her own file can hold.

    A row pairs each of its captions with each of its foils, so where it has several of both, a
    rejected pair takes others with it.
    """
    rows = defaultdict[int, dict[TextPosition, dict[TextPosition, int]]](
        dict
    )  # by caption, then foil
    for index in kept:
        caption, foil = file.spots[index]
        rows[file.rows[index]].setdefault(caption, {})[foil] = index
    fitting = set[int]()
    for captions in rows.values():
        ways = (
            {its[foil] for its in captions.values() if its.keys() >= foils for foil in foils}
            for foils in dict.fromkeys(map(frozenset, captions.values()))
        )
        fitting |= max(ways, key=len)
    return fitting


def kept_file(file: PairFile, kept: Collection[int]) -> bytes:
    """Her own file, in its own format, with only these pairs.

    Column names, order, ids and dates stay, and text never becomes a formula. A row with no kept
    pair is left out, and a row with several pairs loses only its rejected texts.
    """
    if len(fitting_pairs(file, kept)) < len(kept):
        raise CritperiodError(
            "rows with several captions and several foils cannot hold just these pairs; save "
            "them as .json or .csv"
        )
    rows = {file.rows[index] for index in kept}
    staying = {(file.rows[index], spot) for index in kept for spot in file.spots[index]}
    gone = defaultdict[tuple[int, str], set[int | None]](set)
    for row, spots in zip(file.rows, file.spots, strict=True):
        for column, item in (spot for spot in spots if row in rows and (row, spot) not in staying):
            gone[row, column].add(item)
    columns = {column for _, column in gone}
    fields = {name: (fields_of(file.table, name), file.table.values(name)) for name in columns}
    edits: dict[tuple[int, str], Any] = {}
    for (row, column), items in gone.items():
        texts, written = (each[row] for each in fields[column])
        if None in items:
            edits[row, column] = ""
            continue
        if file.columns.taken.get("answer"):  # the answer counts the options, so none may move
            texts = ["" if item in items else text for item, text in enumerate(texts)]
        else:
            texts = [text for item, text in enumerate(texts) if item not in items]
        is_text = isinstance(written, str)
        edits[row, column] = json.dumps(texts, ensure_ascii=False) if is_text else texts
    return write_table(file.table, rows, edits)


def kept_name(file: PairFile, name: str, kind: str = "kept") -> str:
    """What to call that file: `mine.xlsx` gives `mine-kept.xlsx`, or `mine-balanced.xlsx`."""
    return f"{PurePath(name).stem}-{kind}{file.table.source.suffix}"


def describe_losses(file: PairFile) -> list[str]:
    """What the exports of a workbook lack. Other files lose nothing."""
    if file.table.source.suffix != ".xlsx":
        return []
    said = [
        "An .xlsx export still contains any hidden sheets and columns of your workbook, and anyone "
        "can unhide them. Delete them before you share it.",
        "An export has only the workbook's values. Link addresses, pictures, charts, comments, "
        "formulas and formats are lost.",
    ]
    if hidden := [name for name in hidden_columns(file.table) if name in file.other_columns]:
        said.append(f"Other exports leave out the hidden columns: {quote_all(hidden)}.")
    return said


def pairs_json(file: PairFile, indices: Iterable[int]) -> str:
    """In SugarCrepe's layout."""
    records = {}
    for pair, others in _with_others(file, indices):
        record = {"filename": pair.image, "caption": pair.caption, "negative_caption": pair.foil}
        for (*above, name), field in others.items():
            reduce(lambda outer, key: outer.setdefault(key, {}), above, cast(Any, record))[name] = (
                field
            )
        records[pair.id] = record
    text = json.dumps(records, indent=4, ensure_ascii=False, default=str)
    return text.encode(errors="backslashreplace").decode()  # half characters stay escapes


def pairs_table(file: PairFile, indices: Iterable[int]) -> pd.DataFrame:
    """Nested objects become dotted columns, and lists become JSON."""
    own, rows = ["id", "caption", "foil", "filename"], []
    for pair, others in _with_others(file, indices):
        rows.append(row := dict(zip(own, pair, strict=False)))
        for path, field in others.items():
            is_json = isinstance(field, list | dict)
            row[".".join(path)] = (
                json.dumps(field, ensure_ascii=False, default=str) if is_json else field
            )
    return pd.DataFrame(rows, columns=None if rows else own, dtype=object)


def _with_others(
    file: PairFile, indices: Iterable[int]
) -> Iterator[tuple[Pair, dict[tuple[str, ...], Any]]]:
    """Each pair with the visible rest of its row, by path. The box goes back into its columns."""
    table, box, columns = file.table, file.columns.taken.get("box", []), {}
    wanted = set(file.other_columns).difference(hidden_columns(table)).union(box)
    for column in filter(wanted.__contains__, table.columns):
        # Under a usual name, a column that was left would be taken when the export is read.
        is_rival = PAIRS.role_of(column) not in ("", "answer", "box", "text", "options")
        first, *inner = map(str, table.path(column))
        fields = [None if isinstance(field, bytes) else field for field in table.values(column)]
        columns[f"original {first}" if is_rival else first, *inner] = fields
    for index in indices:
        pair, row = file.pairs[index], file.rows[index]
        others: dict[tuple[str, ...], Any] = (
            {("foil_image",): pair.foil_image} if pair.foil_image else {}
        )
        others |= {path: fields[row] for path, fields in columns.items()}
        yield pair._replace(image=file_name(pair.image) if box else pair.image), others
