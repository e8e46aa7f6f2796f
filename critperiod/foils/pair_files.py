"""Caption and foil pairs, from a table in any of the layouts that benchmarks use."""

import ast
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from critperiod.errors import CritperiodError, about
from critperiod.foils.pair_columns import PAIRS, PairColumns, number_of, pair_columns
from critperiod.tables.reading import read_table
from critperiod.tables.selecting import select
from critperiod.tables.table import Choices, Columns, Table, as_text, label, quote

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_CHARACTERS = 2000

_QUOTED = r"""'(?:[^'\\\n]|\\['"\\nrtxu])*'|"(?:[^"\\\n]|\\['"\\nrtxu])*\""""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED})[,\s]*)*\]")


class Pair(NamedTuple):
    """Caption and foil are exactly as written: a stray space can give a foil away."""

    id: str
    caption: str
    foil: str
    image: str = ""
    foil_image: str = ""  # one that the foil is true of, as in Winoground


@dataclass(frozen=True)
class PairFile:
    pairs: list[Pair]
    rows: list[int]  # of the table, for each pair
    labels: list[str]  # for each pair, to break results down by; empty if that was not asked for
    table: Table
    columns: Columns


def read_pairs(data: "bytes | DataFrame", name: str, choices: Choices | None = None) -> PairFile:
    with about(name):
        choices = choices or Choices()
        return pairs_in(read_table(data, PAIRS, choices), choices)


def pairs_in(table: Table, choices: Choices) -> PairFile:
    """A row with several true captions or several foils gives a pair for each combination."""
    columns, selection = pair_columns(table, choices), select(table, choices)
    reader = _RowReader(table, columns)
    pairs, rows, places = list[Pair](), list[int](), dict[str, str]()
    for row in selection.rows:
        place = table.places[row]
        for pair in reader.pairs(row):
            if pair.id in places:
                raise CritperiodError(
                    f"id {quote(pair.id)} is repeated: {places[pair.id]} and {place}"
                )
            if len(pairs) == PAIRS.max_rows:
                raise CritperiodError(f"the limit is {PAIRS.max_rows:,} pairs; split the file")
            places[pair.id] = place
            pairs.append(pair)
            rows.append(row)
    notes = [*selection.notes, *reader.notes]
    if len(pairs) > len(selection.rows):
        notes.append(f"Each caption of a row was paired with each of its foils: {len(pairs):,}.")
    labels = [selection.labels[row] for row in rows if selection.labels]
    read = table.read_as(columns._asdict() | selection.columns, notes)
    return PairFile(pairs, rows, labels, table, read)


class _RowReader:
    def __init__(self, table: Table, columns: PairColumns) -> None:
        self._places, self._columns = table.places, columns
        self._cells = {name: _cells(table, name) for names in columns for name in names}
        self.notes = ["The first option was taken as true."] if columns.options else []
        if columns.answer:
            self._first = self._first_number()
            self.notes = [f"The answer names the true option; numbers count from {self._first}."]

    def pairs(self, row: int) -> Iterator[Pair]:
        columns, place = self._columns, self._places[row]
        name = self._texts(columns.id, row, "id", single=True)[0].strip() if columns.id else row
        if name == "":
            raise CritperiodError(f"{place} has no id")
        images = [text.strip() for text in self._texts(columns.image, row, "image", single=True)]
        other = "".join(self._texts(columns.foil_image, row, "image", single=True)).strip()
        image = "".join(images[:1])
        if columns.options:
            texts = self._texts(columns.options, row, "caption")
            own = images if len(images) == len(texts) > 1 else []
            foils = list(zip(texts, own or [other] * len(texts), strict=True))
            true = self._answer(row, texts) if columns.answer else 0
            captions = [foils.pop(true)[0]] if foils else []
            image = own[true] if own else image
        else:
            captions = self._texts(columns.caption, row, "caption")
            foils = [(text, other) for text in self._texts(columns.foil, row, "foil")]
        captions, foils = [*filter(str.strip, captions)], [f for f in foils if f[0].strip()]
        if not captions or not foils:
            raise CritperiodError(f"{place} has no {'foil' if captions else 'caption'}")
        several = len(captions) * len(foils) > 1
        for number, (caption, (foil, its_image)) in enumerate(product(captions, foils)):
            yield Pair(
                f"{name}_{number}" if several else str(name), caption, foil, image, its_image
            )

    def _texts(self, names: Sequence[str], row: int, role: str, single: bool = False) -> list[str]:
        place, texts = self._places[row], []
        for name in names:
            cell = self._cells[name][row]
            for item in cell if isinstance(cell, list) and not single else [cell]:
                missing = isinstance(item, float) and math.isnan(item)
                texts.append("" if missing else as_text(item, place, role))
                if len(texts[-1]) > MAX_CHARACTERS:
                    raise CritperiodError(
                        f"{place}: the {role} is over {MAX_CHARACTERS:,} characters"
                    )
        return texts

    def _first_number(self) -> int:
        """Answers count as the option columns do, unless some could not be counted that way."""
        options = self._columns.options
        answers = [_whole(cell) for cell in self._cells[self._columns.answer[0]]]
        if 0 in answers:
            return 0
        counts = (len(self._texts(options, row, "caption")) for row in range(len(answers)))
        at_end = any(answer == count for answer, count in zip(answers, counts, strict=True))
        return int(at_end or number_of(options[0]) == 1)

    def _answer(self, row: int, texts: list[str]) -> int:
        """An answer is a number, the true text itself, its column's name, or a letter."""
        cell = self._cells[self._columns.answer[0]][row]
        answer, number = label(cell), _whole(cell)
        if number is not None and 0 <= number - self._first < len(texts):
            return number - self._first
        letters = list("ABCDEFGHIJ"[: len(texts)])
        for names in ([text.strip() for text in texts], self._columns.options, letters):
            folded = [name.casefold() for name in names]
            if answer and len(names) == len(texts) and answer.casefold() in folded:
                return folded.index(answer.casefold())
        raise CritperiodError(
            f"{self._places[row]}: the answer {quote(answer)} is none of its {len(texts)} "
            "options; if that column holds no answers, choose the caption and the foil"
        )


def _whole(cell: Any) -> int | None:
    digits = re.fullmatch(r"(\d{1,4})([.,]0+)?", label(cell))
    return int(digits[1]) if digits else None


def _cells(table: Table, column: str) -> list[Any]:
    """A CSV file holds a list as it prints: ['a', 'b']. Only its quoted texts are read."""
    cells = table.values(column)
    filled = [cell for cell in cells if cell not in (None, "")]
    if not filled or not all(isinstance(c, str) and _WRITTEN_LIST.fullmatch(c) for c in filled):
        return cells
    try:
        return [[*map(ast.literal_eval, re.findall(_QUOTED, cell or ""))] for cell in cells]
    except (SyntaxError, TypeError):
        return cells
