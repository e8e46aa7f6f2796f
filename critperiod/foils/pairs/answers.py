"""Finds and reads the answer column, which says which of the options in a row is true."""

import re

from critperiod.errors import AmbiguousInput
from critperiod.foils.pairs.fields import fields_of, number_of
from critperiod.tables.table import Table, label, quote_all, tidy

_HINTING = re.compile("correct|answer|gold|truth")  # names that suggest an answer column
_SAMPLE = slice(200)  # the rows that show whether a column holds answers
_TWO_WAYS = ({"true", "false"}, {"yes", "no"}, {"first", "second"})  # to pick one of two options


class AnswerColumn:
    """A column's fields, read as answers: an option's number, text, column name or letter.

    `texts` are each row's options, and `options` the names of their columns. `count_from` is the
    number of the first option, if the user gave it.
    """

    def __init__(
        self, fields: list[str], texts: list[list[str]], options: list[str], count_from: int | None
    ) -> None:
        numbers = [_whole_number(field) for field in fields]
        if 0 in numbers:
            evident_start: int | None = 0
        elif any(number == len(row) for number, row in zip(numbers, texts, strict=True)):
            evident_start = 1  # counted from 0, that answer would be past the last option
        else:
            evident_start = number_of(options[0])
        self.has_numbers = any(number is not None for number in numbers)
        self.is_start_unknown = self.has_numbers and count_from is None and evident_start is None
        if count_from is None:
            count_from = 1 if evident_start == 1 else 0
        self.count_from = count_from
        # The index of each row's true option, or None where the field names none of them.
        self.true = [
            _option_named(field, None if number is None else number - count_from, row, options)
            for field, number, row in zip(fields, numbers, texts, strict=True)
        ]


def _whole_number(field: str) -> int | None:
    match = re.fullmatch(r"(\d{1,4})([.,]0+)?", field)
    return int(match[1]) if match else None


def _option_named(
    field: str, by_number: int | None, texts: list[str], options: list[str]
) -> int | None:
    """Returns the index of the option that a field names by its number, text, column or letter."""
    if not field:
        return None
    indices = [] if by_number is None else [by_number]
    column_names = options if len(options) == len(texts) else []
    for names in (texts, column_names, "abcdefghij"):
        folded = [name.casefold() for name in names]
        if field.casefold() in folded:
            indices.append(folded.index(field.casefold()))
    return next((index for index in indices if 0 <= index < len(texts) and texts[index]), None)


def option_texts(table: Table, options: list[str]) -> list[list[str]]:
    """Returns each row's options as one list, whether they lie in lists or in several columns."""

    def texts_in(field: object) -> list[str]:
        return [label(item) for item in field] if isinstance(field, list) else [label(field)]

    rows = zip(*(fields_of(table, column) for column in options), strict=True)
    return [[text for field in row for text in texts_in(field)] for row in rows]


def answer_column(
    table: Table, options: list[str], named: list[str], others: list[str]
) -> list[str]:
    """Returns a list of the column that names each row's true option, or an empty one.

    Only a column that is `named` as an answer is taken. Failing that, the user is asked about any
    of the `others` that could be one.
    """
    texts = option_texts(table, options)

    def read(column: str, rows: slice = slice(None)) -> list[int | None]:
        return AnswerColumn(table.labels(column, rows), texts[rows], options, None).true

    def fits(column: str) -> bool:
        """Whether most rows name an option. A slip in one row then gets an error of its own."""
        answers = read(column, _SAMPLE)
        return answers.count(None) < len(answers) / 2

    def could_be(column: str) -> bool:
        if fits(column):
            return any(read(column))  # one that always names the first option changes nothing
        fields = {field.casefold() for field in table.labels(column, _SAMPLE)} - {""}
        is_two_way = fields in _TWO_WAYS and all(len(row) == 2 for row in texts)
        return is_two_way or bool(fields and _HINTING.search(tidy(column)))

    named = [column for column in named if any(table.labels(column))]
    # A column named label is as often a category, so it counts only if its fields fit.
    named = list(filter(fits, named)) or [column for column in named if tidy(column) != "label"]
    if named and all(read(column) == read(named[0]) for column in named[1:]):
        return named[:1]
    if possible := named or list(filter(could_be, others)):
        raise AmbiguousInput(
            f"does {quote_all(possible, ' or ')} name the true option? If no column does, the "
            f"answer is none, and the first option is true. {table.preview()}",
            "answer",
        )
    return []
