"""Tables as CSV that is safe to open in a spreadsheet."""

import re

import pandas as pd

# Some programs start a new row at any line break, even inside quotes.
_BEFORE_FORMULA = re.compile(r"^(?=[-=+@\t\r])|(?<=[\r\n])(?=[-=+@])")
_SIGNED_NUMBER = re.compile(r"[-+][0-9]*[.,]?[0-9]+(e[-+]?[0-9]+|%)?", re.IGNORECASE)


def never_formula(value: object) -> object:
    if not isinstance(value, str) or _SIGNED_NUMBER.fullmatch(value):
        return value  # the numbers of a user's CSV file are texts here, and must stay numbers
    return _BEFORE_FORMULA.sub("'", value)


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.rename(columns=never_formula)
    for column in safe.select_dtypes(exclude="number"):
        safe[column] = pd.Series([*map(never_formula, safe[column])], safe.index, object)
    # The writer quotes only the line breaks that it ends rows with, so it is given both.
    pieces = safe.to_csv(index=False, lineterminator="\r\n").split('"')
    pieces[::2] = [unquoted.replace("\r\n", "\n") for unquoted in pieces[::2]]
    return '"'.join(pieces)
