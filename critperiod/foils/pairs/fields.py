"""Reads the lists in a column's fields, and the number in its name."""

import ast
import re
from typing import Any

from critperiod.tables.table import Table, tidy

_QUOTED = r"""'(?:[^'\\\n]|\\['"\\nrtxu])*'|"(?:[^"\\\n]|\\['"\\nrtxu])*\""""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED})[,\s]*)*\]")


def number_of(column: str) -> int | None:
    digits = re.search(r"(\d{1,4})(\.path|\.bytes)?$", tidy(column))
    return int(digits[1]) if digits else None


def fields_of(table: Table, column: str, rows: slice = slice(None)) -> list[Any]:
    """A CSV file holds a list as it prints: ['a', 'b']. Only its quoted texts are read."""
    fields = table.values(column, rows)
    filled = [field for field in fields if field not in (None, "")]
    if not filled or not all(isinstance(c, str) and _WRITTEN_LIST.fullmatch(c) for c in filled):
        return fields
    try:
        return [[*map(ast.literal_eval, re.findall(_QUOTED, field or ""))] for field in fields]
    except (SyntaxError, TypeError):
        return fields
