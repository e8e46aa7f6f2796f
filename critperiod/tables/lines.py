"""Holds the lines and fields of a text file in Arrow arrays, so that a million rows cost little."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from critperiod.tables.table import Key

_BATCH = 64  # rows that become Python's lists together, as Arrow is slow at one
_IS_ALPHANUMERIC = np.array([bytes([code]).isalnum() for code in range(256)])

Mask = NDArray[np.bool_]
Integers = NDArray[np.int64]


def as_mask(flags: pa.BooleanArray) -> Mask:
    return np.array(flags, bool)


class Lines:
    """A text's lines, counted from 0. As for Python's `csv`, a line ends in LF, CR or both."""

    def __init__(self, text: str) -> None:
        self._data = text.encode()
        codes = np.frombuffer(self._data, np.uint8)
        is_end = codes == ord("\n")
        if "\r" in text:
            is_end[:-1] |= (codes[:-1] == ord("\r")) & ~is_end[1:]
        is_end[-1:] = True
        self._starts = np.append(0, np.flatnonzero(is_end) + 1).astype(np.int32)
        buffers = pa.py_buffer(self._starts), pa.py_buffer(self._data)
        whole = pa.StringArray.from_buffers(len(self), *buffers)
        self.texts = compute.ascii_rtrim(whole, "\r\n")

    def __len__(self) -> int:
        return len(self._starts) - 1

    def between(self, start: int, stop: int) -> Iterator[str]:
        """Yields these lines, each with its line break."""
        for first, after in pairwise(self._starts.data[start : stop + 1]):
            yield self._data[first:after].decode()

    def contains(self, text: str) -> bool:
        return text.encode() in self._data

    def have_word(self) -> Mask:
        """Returns which lines have an ASCII letter or digit. The first byte mostly settles it."""
        found: Mask = _IS_ALPHANUMERIC[np.frombuffer(self._data, np.uint8)[self._starts[:-1]]]
        others = self.texts.filter(~found)
        found[~found] = as_mask(compute.match_substring_regex(others, "[[:alnum:]]"))
        return found

    def match(self, pattern: str) -> Mask:
        """Returns which lines have a match of a regex, in the syntax of RE2."""
        return as_mask(compute.match_substring_regex(self.texts, pattern))


class TextRows(Mapping[Key, list[str]]):
    """The fields of each row of a text file, by the number of the line on which it starts."""

    def __init__(self, numbers: Integers, fields: pa.ListArray) -> None:
        self.numbers = numbers  # in rising order
        self._fields = fields
        self._batch = lru_cache(1)(lambda index: fields.slice(index * _BATCH, _BATCH).to_pylist())

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Key]:
        return map(int, self.numbers)

    def __getitem__(self, number: Key) -> list[str]:
        position = int(self.numbers.searchsorted(number))
        if position == len(self) or self.numbers[position] != number:
            raise KeyError(number)
        return list(self._batch(position // _BATCH)[position % _BATCH])

    def count_characters(self) -> int:
        """Returns how many characters the fields have, with one more for each field's end."""
        lengths = compute.utf8_length(self._fields.values).to_numpy()
        return int(lengths.sum()) + len(lengths)

    def wider_than(self, count: int) -> Mask:
        """Returns which rows have any text after their first `count` fields."""
        is_wider: Mask = np.diff(self._fields.offsets) > count
        if is_wider.any():
            beyond = compute.list_slice(self._fields, count)
            is_filled = as_mask(compute.not_equal(beyond.flatten(), ""))
            rows = compute.list_parent_indices(beyond).to_numpy()[is_filled]
            is_wider = np.bincount(rows, minlength=len(self)) > 0
        return is_wider

    def starting_with(self, test: Callable[[str], bool], digits_too: bool) -> Mask:
        """Returns which rows' first field passes a test, which is asked once for each text.

        A field that starts with a digit does not pass, unless `digits_too`.
        """
        first = self._fields.values.take(self._fields.offsets[:-1])
        texts = first.unique().to_pylist() if digits_too else words_in(first)
        if not (passing := list(filter(test, texts))):
            return np.zeros(len(self), bool)
        return as_mask(compute.is_in(first, pa.array(passing)))

    def frame(self, numbers: Integers, positions: Mapping[str, Integers]) -> pd.DataFrame:
        """Returns these rows, given where each column lies in each. A missing field is None."""
        rows = self.numbers.searchsorted(numbers)
        offsets = self._fields.offsets.to_numpy()
        starts, ends = offsets[rows], offsets[rows + 1]
        columns: dict[str, Any] = {}
        for name, position in positions.items():
            indices = starts + position
            fields = self._fields.values.take(pa.array(indices, mask=indices >= ends))
            if fields.null_count:  # among texts, None would become NaN, which a diverged run logs
                columns[name] = pd.Series(fields.to_numpy(zero_copy_only=False), dtype=object)
            else:
                columns[name] = pd.array(fields, "str")
        return pd.DataFrame(columns, copy=False)


def words_in(texts: pa.Array) -> list[str]:
    """Returns the distinct texts that do not start with a digit."""
    # Comparing is several times quicker than a regex. The colon follows the digits in Unicode.
    zero, colon = pa.array(["0", ":"], texts.type)
    is_word = compute.or_(compute.less(texts, zero), compute.greater_equal(texts, colon))
    words: list[str] = texts.filter(is_word).unique().to_pylist()
    return words
