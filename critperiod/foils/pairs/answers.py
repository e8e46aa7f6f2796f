"""Finds and reads the answer column, which says which of the options in a row is true."""

import re

from critperiod.errors import AmbiguousInput
from critperiod.foils.pairs.fields import fields_of, number_of
from critperiod.tables.table import Table, label, quote_all, tidy

_HINTING = re.compile("correct|answer|gold|truth")
_TWO_WAYS = ({"true", "false"}, {"yes", "no"}, {"first", "second"})  # to pick one of two options


class AnswerColumn:
    """A column, read as answers. `true` is None where a field names none of its row's options."""

    def __init__(
        self, fields: list[str], texts: list[list[str]], options: list[str], first: int | None
    ):
        numbers = [
            int(m[1]) if (m := re.fullmatch(r"(\d{1,4})([.,]0+)?", c)) else None for c in fields
        ]
        at_end = any(number == len(own) for number, own in zip(numbers, texts, strict=True))
        shown = 0 if 0 in numbers else 1 if at_end else number_of(options[0])
        self.has_numbers = any(number is not None for number in numbers)
        self.is_open = self.has_numbers and first is None and shown is None  # from 0, or from 1?
        self.first = int(shown == 1) if first is None else first
        self.true: list[int | None] = []
        for field, number, own in zip(fields, numbers, texts, strict=True):
            found = [number - self.first] if number is not None else []
            for names in (own, options if len(options) == len(own) else [], "abcdefghij"):
                folded = [name.casefold() for name in names]
                found += [folded.index(field.casefold())] if field.casefold() in folded else []
            fitting = (index for index in found if field and 0 <= index < len(own) and own[index])
            self.true.append(next(fitting, None))


def option_texts(table: Table, options: list[str]) -> list[list[str]]:
    rows = zip(*(fields_of(table, column) for column in options), strict=True)
    return [[label(x) for c in row for x in (c if isinstance(c, list) else [c])] for row in rows]


def answer_column(
    table: Table, options: list[str], named: list[str], others: list[str]
) -> list[str]:
    """One of the `named` ones. Failing that, any of the `others` that could be it is a doubt."""
    texts = option_texts(table, options)

    def read(column: str, rows: slice = slice(None)) -> list[int | None]:
        return AnswerColumn(table.labels(column, rows), texts[rows], options, None).true

    def fits(column: str) -> bool:
        """In most rows, so that a slip or a gap is named instead of hiding the column."""
        found = read(column, slice(200))
        return 2 * found.count(None) < len(found)

    def could_be(column: str) -> bool:
        if fits(column):
            return any(read(column))  # or else it agrees with the first option
        fields = {field.casefold() for field in table.labels(column, slice(200))} - {""}
        is_two_way = fields in _TWO_WAYS and all(len(own) == 2 for own in texts)
        return is_two_way or bool(fields and _HINTING.search(tidy(column)))

    named = [column for column in named if any(table.labels(column))]
    # A column named label is as often a category.
    named = [*filter(fits, named)] or [column for column in named if tidy(column) != "label"]
    if named and all(read(column) == read(named[0]) for column in named[1:]):
        return named[:1]
    if doubts := named or [*filter(could_be, others)]:
        raise AmbiguousInput(
            f"does {quote_all(doubts, ' or ')} name the true option? If no column does, the answer "
            f"is none, and the first option is true. {table.preview()}",
            "answer",
        )
    return []
