"""Reads the lists in a column's fields, and the number in its name."""

import ast
import re
from typing import Any

from critperiod.tables.table import Table, tidy

# A text as Python prints it, in either kind of quotes, and a list of such texts.
_QUOTED = r"""'(?:[^'\\\n]|\\['"\\nrtxu])*'|"(?:[^"\\\n]|\\['"\\nrtxu])*\""""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED})[,\s]*)*\]")


def number_of(column: str) -> int | None:
    """Returns the number at the end of a column's name, such as 2 for foil_2."""
    digits = re.search(r"(\d{1,4})(\.path|\.bytes)?$", tidy(column))
    return int(digits[1]) if digits else None


def fields_of(table: Table, column: str, rows: slice = slice(None)) -> list[Any]:
    """Returns a column's fields, as lists if they all are written as lists.

    A CSV file holds a list as Python prints it: ['a', 'b']. Only its quoted texts are read.
    """
    fields = table.values(column, rows)
    filled = [field for field in fields if field not in (None, "")]
    if not filled or not all(map(_is_written_list, filled)):
        return fields
    try:
        return [_read_list(field or "") for field in fields]
    except (SyntaxError, TypeError):
        return fields


def _is_written_list(field: object) -> bool:
    return isinstance(field, str) and bool(_WRITTEN_LIST.fullmatch(field))


def _read_list(text: str) -> list[str]:
    return [ast.literal_eval(quoted) for quoted in re.findall(_QUOTED, text)]
