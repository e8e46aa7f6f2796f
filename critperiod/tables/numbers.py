"""Reads numbers as spreadsheets write them. All fields together show what a comma means."""

import math
import re
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from pyarrow import compute

from critperiod.errors import CritperiodError
from critperiod.tables.table import Table, quote

_LARGEST = 1e100  # beyond it, sums of squares overflow
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_SAMPLE = 1000  # texts, in which a decimal comma is looked for
_NUMERIC = {"floating", "integer", "mixed-integer-float"}  # as pandas infers a column's type
_WHOLE = re.compile(r"[+-]?\d+")
_SPACED = re.compile(r"[+-]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?")
# Numbers with groups of three digits, by the mark between the groups.
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}
_MARK_NAMES = {",": "comma", ".": "point"}


def numbers_in(
    table: Table,
    columns: Sequence[str],
    rows: list[int] | slice = slice(None),
    blank: Collection[str] = (),
    unit: str = "",
) -> NDArray[np.float64]:
    """Returns the numbers in these columns and rows, as an array of shape (rows, columns).

    An empty field gives NaN, as do the lower-case words in `blank`. Any other field must be a
    finite number, followed by the `unit` if there is one.
    """
    if not unit and (converted := _convert_at_once(table, columns, rows, blank)) is not None:
        return converted.reshape(len(columns), -1).T
    listed = list(range(len(table.frame))[rows]) if isinstance(rows, slice) else rows
    texts = [text for column in columns for text in table.texts(column, listed)]

    def place(index: int) -> str:
        return table.place(listed[index % len(listed)])

    without_unit = texts
    if unit:
        without_unit = [
            text.removesuffix(unit).rstrip() if text.endswith(unit) else "" for text in texts
        ]
    numbers = np.array(_parse_numbers(without_unit, place, table.source.delimiter))
    for index in np.flatnonzero(~(np.abs(numbers) <= _LARGEST)).tolist():
        if (text := texts[index]) and text.casefold() not in blank:
            column = columns[index // len(listed)]
            wanted = f"a number with {unit}, as others are" if unit else "a finite number"
            raise CritperiodError(f"{place(index)}: {column} is {quote(text)}, not {wanted}")
    return numbers.reshape(len(columns), -1).T


def _convert_at_once(
    table: Table, columns: Sequence[str], rows: list[int] | slice, blank: Collection[str]
) -> NDArray[np.float64] | None:
    """Converts columns of numbers, or of texts like 1234.5, end to end. Returns None for others."""
    if not columns or any(column not in table.frame for column in columns):
        return None
    fields = [table.frame[column].iloc[rows] for column in columns]
    kinds = set(map(pd.api.types.infer_dtype, fields))
    try:
        if kinds == {"string"}:
            texts = pa.array(pd.concat(fields), pa.large_string())
            return _parse_plain_numbers(texts, blank, table.source.delimiter)
        if not kinds <= _NUMERIC:
            return None
        numbers = np.concatenate([each.to_numpy(np.float64, na_value=math.nan) for each in fields])
    except (UnicodeError, OverflowError):  # half of a character, or a huge whole number
        return None
    return None if (np.abs(numbers) > _LARGEST).any() else numbers


def _parse_numbers(texts: list[str], place: Callable[[int], str], delimiter: str) -> ArrayLike:
    """Parses texts, with NaN for any that is no number. `place` names where an index lies."""
    if (numbers := _parse_plain_numbers(pa.array(texts, pa.string()), (), delimiter)) is not None:
        return numbers
    texts = [text.replace("−", "-") for text in texts]
    texts = [re.sub("[ '’]", "", text) if _SPACED.fullmatch(text) else text for text in texts]
    indices_by_mark = {mark: [i for i, text in enumerate(texts) if mark in text] for mark in ",."}

    def cite(index: int) -> str:
        return f"{quote(texts[index])}, {place(index)}"

    for mark, indices in indices_by_mark.items():
        if not indices or not all(_GROUPED[mark].fullmatch(texts[i]) for i in indices):
            continue
        if any(sum(map(texts[i].count, ",.")) > 1 for i in indices):  # as in 1,234.5
            return [_parse_number(text.replace(mark, "")) for text in texts]
        if _may_mark_thousands(mark, texts, delimiter):
            raise CritperiodError(
                f"the {_MARK_NAMES[mark]} ({cite(indices[0])}) may mark decimals or thousands; "
                "write numbers as 1234.5"
            )
    commas, points = indices_by_mark[","], indices_by_mark["."]
    if commas and points:
        raise CritperiodError(
            f"numbers have both commas ({cite(commas[0])}) and points ({cite(points[0])}); "
            "write them all as 1234.5"
        )
    return list(map(_parse_number, texts))


def _parse_plain_numbers(
    texts: pa.Array, blank: Collection[str], delimiter: str
) -> NDArray[np.float64] | None:
    """Parses texts in one call if each is blank or a number as programs write it; else None."""
    mark = "," if compute.any(compute.match_substring(texts[:_SAMPLE], ",")).as_py() else "."
    if mark == "," or delimiter == ";":
        marked = texts.filter(compute.match_substring(texts, mark))
        is_grouped = compute.match_substring_regex(marked, f"^{_GROUPED[mark].pattern}$")
        if compute.all(is_grouped).as_py():
            return None  # the mark may stand between thousands
    if mark == ",":
        if compute.any(compute.match_substring(texts, ".")).as_py():
            return None
        texts = compute.replace_substring(texts, ",", ".")
    is_blank = compute.is_in(compute.ascii_lower(texts), pa.array(["", *blank]))
    if compute.any(is_blank).as_py():
        texts = compute.if_else(is_blank, None, texts)
    try:
        parsed = texts.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    numbers = np.array(parsed, np.float64)
    is_sound = np.count_nonzero(np.abs(numbers) <= _LARGEST) == len(parsed) - parsed.null_count
    return numbers if is_sound else None


def _may_mark_thousands(mark: str, texts: Sequence[str], delimiter: str) -> bool:
    """Returns whether the mark in numbers like 1,234 or 1.234 may stand between thousands.

    In a file with semicolons either mark is usually the decimal one, unless it has whole numbers
    too.
    """
    if delimiter != ";":
        return mark == ","
    digits = 1 if mark == "," else 3
    return any(_WHOLE.fullmatch(text) and len(text.lstrip("+-0")) >= digits for text in texts)


def _parse_number(text: str) -> float:
    text = text.replace(",", ".")
    return float(text) if _PLAIN.fullmatch(text) else math.nan
