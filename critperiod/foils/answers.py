"""Which of a row's options is true, as a column says by a number, a letter or the text."""

import ast
import re
from typing import Any

from critperiod.errors import Question
from critperiod.tables.table import Table, label, listed, quote, tidy

_QUOTED = r"""'(?:[^'\\\n]|\\['"\\nrtxu])*'|"(?:[^"\\\n]|\\['"\\nrtxu])*\""""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED})[,\s]*)*\]")
_HINTING = re.compile("correct|answer|gold|truth")
_TWO_WAYS = ({"true", "false"}, {"yes", "no"}, {"first", "second"})  # to pick one of two options


class Answers:
    """A column, read as answers. `true` is None where a cell names none of its row's options."""

    def __init__(
        self, cells: list[str], texts: list[list[str]], options: list[str], first: int | None
    ):
        numbers = [
            int(m[1]) if (m := re.fullmatch(r"(\d{1,4})([.,]0+)?", c)) else None for c in cells
        ]
        at_end = any(number == len(own) for number, own in zip(numbers, texts, strict=True))
        shown = 0 if 0 in numbers else 1 if at_end else number_of(options[0])
        self.has_numbers = any(number is not None for number in numbers)
        self.is_open = self.has_numbers and first is None and shown is None  # from 0, or from 1?
        self.first = int(shown == 1) if first is None else first
        self.true: list[int | None] = []
        for cell, number, own in zip(cells, numbers, texts, strict=True):
            found = [number - self.first] if number is not None else []
            for names in (own, options if len(options) == len(own) else [], "abcdefghij"):
                folded = [name.casefold() for name in names]
                found += [folded.index(cell.casefold())] if cell.casefold() in folded else []
            fitting = (index for index in found if cell and 0 <= index < len(own) and own[index])
            self.true.append(next(fitting, None))


def option_texts(table: Table, options: list[str]) -> list[list[str]]:
    rows = zip(*(cells_of(table, column) for column in options), strict=True)
    return [[label(x) for c in row for x in (c if isinstance(c, list) else [c])] for row in rows]


def answer_column(
    table: Table, options: list[str], named: list[str], others: list[str]
) -> list[str]:
    """One of the `named` ones. Failing that, any of the `others` that could be it is a doubt."""
    texts = option_texts(table, options)

    def read(column: str, rows: slice = slice(None)) -> list[int | None]:
        return Answers(table.labels(column, rows), texts[rows], options, None).true

    def fits(column: str) -> bool:
        """In most rows, so that a slip or a gap is named instead of hiding the column."""
        found = read(column, slice(200))
        return 2 * found.count(None) < len(found)

    def could_be(column: str) -> bool:
        if fits(column):
            return any(read(column))  # or else it agrees with the first option
        cells = {cell.casefold() for cell in table.labels(column, slice(200))} - {""}
        is_two_way = cells in _TWO_WAYS and all(len(own) == 2 for own in texts)
        return is_two_way or bool(cells and _HINTING.search(tidy(column)))

    named = [column for column in named if any(table.labels(column))]
    # A column named label is as often a category.
    named = [*filter(fits, named)] or [column for column in named if tidy(column) != "label"]
    if named and all(read(column) == read(named[0]) for column in named[1:]):
        return named[:1]
    if doubts := named or [*filter(could_be, others)]:
        raise Question(
            f"does {listed(doubts, ' or ')} name the true option? If no column does, the answer "
            f"is none, and the first option is true. {table.preview()}",
            "answer",
        )
    return []


def true_options(
    table: Table, options: list[str], column: str, first: int | None, is_chosen: bool
) -> Answers:
    answers = Answers(table.labels(column), option_texts(table, options), options, first)
    if answers.is_open and not is_chosen and not tidy(column).endswith(("idx", "index")):
        raise Question(f"does {quote(column)} count the options from 0 or from 1?", "count_from")
    return answers


def number_of(column: str) -> int | None:
    digits = re.search(r"(\d{1,4})(\.path|\.bytes)?$", tidy(column))
    return int(digits[1]) if digits else None


def cells_of(table: Table, column: str, rows: slice = slice(None)) -> list[Any]:
    """A CSV file holds a list as it prints: ['a', 'b']. Only its quoted texts are read."""
    cells = table.values(column, rows)
    filled = [cell for cell in cells if cell not in (None, "")]
    if not filled or not all(isinstance(c, str) and _WRITTEN_LIST.fullmatch(c) for c in filled):
        return cells
    try:
        return [[*map(ast.literal_eval, re.findall(_QUOTED, cell or ""))] for cell in cells]
    except (SyntaxError, TypeError):
        return cells
