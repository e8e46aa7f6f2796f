"""Reads numbers as spreadsheets write them. All fields together show what a comma means."""

import math
import re
from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from critperiod.errors import CritperiodError
from critperiod.tables.table import Table, quote

_LARGEST = 1e100  # beyond it, sums of squares overflow
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_PLAIN_ASCII = r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?"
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
    rows: list[int],
    blank: Collection[str] = (),
    unit: str = "",
) -> NDArray[np.float64]:
    """Returns the numbers in these columns and rows, as an array of shape (rows, columns).

    An empty field gives NaN, as do the lower-case words in `blank`. Any other field must be a
    finite number, followed by the `unit` if there is one.
    """
    if not unit and (converted := _convert_whole_columns(table, columns, blank)) is not None:
        return converted[rows]
    texts = [text for column in columns for text in table.texts(column, rows)]

    def place(index: int) -> str:
        return table.place(rows[index % len(rows)])

    without_unit = texts
    if unit:
        without_unit = [
            text.removesuffix(unit).rstrip() if text.endswith(unit) else "" for text in texts
        ]
    numbers = np.array(_parse_numbers(without_unit, place, table.source.delimiter))
    for index in np.flatnonzero(~(np.abs(numbers) <= _LARGEST)).tolist():
        if (text := texts[index]) and text.casefold() not in blank:
            column = columns[index // len(rows)]
            wanted = f"a number with {unit}, as others are" if unit else "a finite number"
            raise CritperiodError(f"{place(index)}: {column} is {quote(text)}, not {wanted}")
    return numbers.reshape(len(columns), -1).T


def _convert_whole_columns(
    table: Table, columns: Sequence[str], blank: Collection[str]
) -> NDArray[np.float64] | None:
    """Converts columns of numbers, or of texts like 1234.5, at once. Returns None for any other."""
    numbers = []
    for column in columns:
        fields = table.frame.get(column)
        if fields is None or not (fields.dtype == "str" or fields.dtype.kind in "fi"):
            return None
        if fields.dtype == "str":
            fields = fields.mask(fields.str.lower().isin(["", *blank]))
            if not fields.dropna().str.fullmatch(_PLAIN_ASCII).all():
                return None
            fields = fields.astype("double[pyarrow]")
        numbers.append(fields.to_numpy(np.float64, na_value=math.nan))
    converted = np.array(numbers, np.float64).reshape(len(columns), len(table.frame)).T
    return None if (np.abs(converted) > _LARGEST).any() else converted


def _parse_numbers(texts: list[str], place: Callable[[int], str], delimiter: str) -> ArrayLike:
    """Parses texts, with NaN for any that is no number. `place` names where an index lies."""
    if (numbers := _parse_plain_numbers(texts)) is not None:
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


def _parse_plain_numbers(texts: list[str]) -> NDArray[np.float64] | None:
    """Parses numbers in one quick call if they are as programs write them; else returns None."""
    joined = "".join(texts)
    marks = [mark for mark in ",." if mark in joined]
    if not joined.isascii() or "_" in joined or len(marks) > 1:
        return None
    for mark in marks:
        if all(_GROUPED[mark].fullmatch(text) for text in texts if mark in text):
            return None  # the mark may stand between thousands
    if "," in marks:
        texts = [text.replace(",", ".") for text in texts]
    try:
        numbers = np.array([text or "nan" for text in texts], np.float64)
    except ValueError:
        return None
    return np.where(np.isfinite(numbers), numbers, math.nan)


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
