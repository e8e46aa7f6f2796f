"""Pairs as files again: the user's own file with fewer rows, or one record for each pair."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePath
from typing import Any

import pandas as pd

from critperiod.errors import CritperiodError
from critperiod.foils.layouts import PAIRS
from critperiod.foils.pairs.fields import fields_of
from critperiod.foils.pairs.images import file_name
from critperiod.foils.pairs.reading import Pair, PairFile, TextPosition
from critperiod.tables.hidden import hidden_columns, hides_anything
from critperiod.tables.table import quote_all
from critperiod.tables.writing import write_table


def fitting_pairs(file: PairFile, kept: Iterable[int]) -> set[int]:
    """Returns as many of the `kept` pairs as the layout of the user's file can hold.

    A row pairs each of its captions with each of its foils. So where it has several of both, a
    rejected pair takes others with it.
    """
    # The index of each kept pair: by its row, then by its caption, then by its foil.
    rows = defaultdict[int, dict[TextPosition, dict[TextPosition, int]]](dict)
    for index in kept:
        caption, foil = file.positions[index]
        rows[file.rows[index]].setdefault(caption, {})[foil] = index
    fitting = set[int]()
    for captions in rows.values():
        # Tries the foils of each caption, together with every caption that has kept them all.
        candidates = []
        for foils in dict.fromkeys(map(frozenset, captions.values())):
            complete = [by_foil for by_foil in captions.values() if by_foil.keys() >= foils]
            candidates.append({by_foil[foil] for by_foil in complete for foil in foils})
        fitting |= max(candidates, key=len)
    return fitting


def kept_file(file: PairFile, kept: Collection[int]) -> bytes:
    """Returns the user's file, in its own format, with only the `kept` pairs.

    Column names, order, ids and dates stay, and text never becomes a formula. A row with no kept
    pair is left out, and a row with several pairs loses only its rejected texts.
    """
    if len(fitting_pairs(file, kept)) < len(kept):
        raise CritperiodError(
            "rows with several captions and several foils cannot hold just these pairs; save "
            "them as .json or .csv"
        )
    rows = {file.rows[index] for index in kept}
    return write_table(file.table, rows, _removals(file, kept))


def _removals(file: PairFile, kept: Collection[int]) -> dict[tuple[int, str], Any]:
    """Returns, by row and column, the new fields of kept rows that lose a rejected text."""
    rows = {file.rows[index] for index in kept}
    staying = {(file.rows[index], position) for index in kept for position in file.positions[index]}
    removed = defaultdict[tuple[int, str], set[int | None]](set)
    for row, positions in zip(file.rows, file.positions, strict=True):
        for column, item in positions:
            if row in rows and (row, (column, item)) not in staying:
                removed[row, column].add(item)

    columns = {column for _, column in removed}
    as_lists = {column: fields_of(file.table, column) for column in columns}
    as_stored = {column: file.table.values(column) for column in columns}
    edits: dict[tuple[int, str], Any] = {}
    for (row, column), items in removed.items():
        if None in items:  # the field is a single text
            edits[row, column] = ""
            continue
        texts = as_lists[column][row]
        if file.columns.taken.get("answer"):  # the answer counts the options, so none may move
            texts = ["" if item in items else text for item, text in enumerate(texts)]
        else:
            texts = [text for item, text in enumerate(texts) if item not in items]
        is_text = isinstance(as_stored[column][row], str)
        edits[row, column] = json.dumps(texts, ensure_ascii=False) if is_text else texts
    return edits


def kept_name(file: PairFile, name: str, kind: str = "kept") -> str:
    """Names an export: `mine.xlsx` gives `mine-kept.xlsx`, or `mine-balanced.xlsx`."""
    return f"{PurePath(name).stem}-{kind}{file.table.source.suffix}"


def export_warnings(file: PairFile) -> list[str]:
    """Says what the exports of a workbook keep hidden, and what they lose."""
    if file.table.source.suffix != ".xlsx":
        return []
    warnings = [
        "An export has only the workbook's values. Link addresses, pictures, charts, comments, "
        "formulas and formats are lost."
    ]
    if hides_anything(file.table):
        warnings.append(
            "An .xlsx export still contains the hidden sheets, rows and columns of your workbook, "
            "and anyone can unhide them. Delete them before you share it."
        )
    if hidden := [name for name in hidden_columns(file.table) if name in file.other_columns]:
        warnings.append(f"Other exports leave out the hidden columns: {quote_all(hidden)}.")
    return warnings


def pairs_json(file: PairFile, indices: Iterable[int]) -> str:
    """Returns the pairs at these indices as JSON in SugarCrepe's layout."""
    records = {}
    for pair, others in _with_other_fields(file, indices):
        record: dict[str, Any] = {
            "filename": pair.image,
            "caption": pair.caption,
            "negative_caption": pair.foil,
        }
        for (*parents, name), field in others.items():
            nested = record
            for parent in parents:
                nested = nested.setdefault(parent, {})
            nested[name] = field
        records[pair.id] = record
    text = json.dumps(records, indent=4, ensure_ascii=False, default=str)
    # A lone surrogate cannot be encoded, so it stays an escape.
    return text.encode(errors="backslashreplace").decode()


def pairs_table(file: PairFile, indices: Iterable[int]) -> pd.DataFrame:
    """Returns a row for each pair. Nested objects become dotted columns, and lists JSON."""
    pair_columns = ["id", "caption", "foil", "filename"]
    rows = []
    for pair, others in _with_other_fields(file, indices):
        row = dict(zip(pair_columns, pair, strict=False))
        for path, field in others.items():
            if isinstance(field, list | dict):
                field = json.dumps(field, ensure_ascii=False, default=str)
            row[".".join(path)] = field
        rows.append(row)
    return pd.DataFrame(rows, columns=None if rows else pair_columns, dtype=object)


def _with_other_fields(
    file: PairFile, indices: Iterable[int]
) -> Iterator[tuple[Pair, dict[tuple[str, ...], Any]]]:
    """Yields each pair, and the visible rest of its row by each field's path.

    A box leaves the image's name, and goes back into its columns.
    """
    table = file.table
    box = file.columns.taken.get("box", [])
    columns = {}
    wanted = set(file.other_columns).difference(hidden_columns(table)).union(box)
    for column in table.columns:
        if column not in wanted:
            continue
        # An unused column with a usual name is renamed, or reading the export would take it.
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
