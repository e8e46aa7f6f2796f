"""Numbers as spreadsheets write them. A file's fields together say what its commas mean."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike, NDArray

from critperiod.errors import CritperiodError
from critperiod.tables.table import Table, quote

_LARGEST = 1e100  # beyond it, sums of squares overflow
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_PLAIN_ASCII = r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?"
_WHOLE = re.compile(r"[+-]?\d+")
_SPACED = re.compile(r"[+-]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?")
# By the mark between the thousands.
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
    """As (row, column). An empty field gives NaN, as do the lower-case words in `blank`.

    Any other field that is no finite number is refused, or that does not end in the `unit`.
    """
    if not unit and (ready := _at_once(table, columns, blank)) is not None:
        return ready[rows]
    texts = [text for column in columns for text in table.texts(column, rows)]

    def place(index: int) -> str:
        return table.place(rows[index % len(rows)])

    bare = texts
    if unit:
        bare = [text.removesuffix(unit).rstrip() if text.endswith(unit) else "" for text in texts]
    numbers = np.array(_numbers(bare, place, table.source.delimiter))
    for index in np.flatnonzero(~(np.abs(numbers) <= _LARGEST)).tolist():
        if (text := texts[index]) and text.casefold() not in blank:
            column = columns[index // len(rows)]
            wanted = f"a number with {unit}, as others are" if unit else "a finite number"
            raise CritperiodError(f"{place(index)}: {column} is {quote(text)}, not {wanted}")
    return numbers.reshape(len(columns), -1).T


def _at_once(
    table: Table, columns: Sequence[str], blank: Collection[str]
) -> NDArray[np.float64] | None:
    """Columns that are numbers already, or typed texts that are all written as 1234.5."""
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
    ready = np.array(numbers, np.float64).reshape(len(columns), len(table.frame)).T
    return None if (np.abs(ready) > _LARGEST).any() else ready


def _numbers(texts: list[str], place: Callable[[int], str], delimiter: str) -> ArrayLike:
    """What is no number gives NaN. `place` names where a text is, by its index."""
    # As programs write them, and then a million take no time.
    joined = "".join(texts)
    marks = {mark for mark in ",." if mark in joined}
    if joined.isascii() and "_" not in joined and len(marks) < 2:
        mark = "".join(marks)
        if not mark or not all(_GROUPED[mark].fullmatch(text) for text in texts if mark in text):
            with suppress(ValueError):
                pointed = [text.replace(",", ".") for text in texts] if mark == "," else texts
                found = np.array([text or "nan" for text in pointed], np.float64)
                return np.where(np.isfinite(found), found, math.nan)
    texts = [text.replace("−", "-") for text in texts]
    texts = [re.sub("[ '’]", "", text) if _SPACED.fullmatch(text) else text for text in texts]
    having = {mark: [i for i, text in enumerate(texts) if mark in text] for mark in ",."}

    def at(index: int) -> str:
        return f"{quote(texts[index])}, {place(index)}"

    for mark, indices in having.items():
        if not indices or not all(_GROUPED[mark].fullmatch(texts[i]) for i in indices):
            continue
        if any(sum(map(texts[i].count, ",.")) > 1 for i in indices):  # as in 1,234.5
            return [_number(text.replace(mark, "")) for text in texts]
        if _may_mark_thousands(mark, texts, delimiter):
            raise CritperiodError(
                f"the {_MARK_NAMES[mark]} ({at(indices[0])}) may mark decimals or thousands; "
                "write numbers as 1234.5"
            )
    if having[","] and having["."]:
        raise CritperiodError(
            f"numbers have both commas ({at(having[','][0])}) and points ({at(having['.'][0])}); "
            "write them all as 1234.5"
        )
    return list(map(_number, texts))


def _may_mark_thousands(mark: str, texts: Sequence[str], delimiter: str) -> bool:
    """Between semicolons, either mark may be the decimal one: a whole number raises the doubt."""
    if delimiter != ";":
        return mark == ","
    digits = 1 if mark == "," else 3
    return any(_WHOLE.fullmatch(text) and len(text.lstrip("+-0")) >= digits for text in texts)


def _number(text: str) -> float:
    text = text.replace(",", ".")
    return float(text) if _PLAIN.fullmatch(text) else math.nan
