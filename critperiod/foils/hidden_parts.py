"""Asks before a workbook's hidden rows or columns are read, since exports would show them."""

from collections.abc import Mapping

from critperiod.analysis.notation import counted
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.foils.layouts import FoilChoices
from critperiod.tables.hidden import hidden_columns, hidden_in
from critperiod.tables.table import Table, quote, quote_all

USE, SKIP = "use", "skip"


def rows_to_use(table: Table, rows: list[int], choices: FoilChoices) -> tuple[list[int], list[str]]:
    """Returns `rows`, with or without the hidden ones as the user chose, and notes that say so."""
    if choices.hidden not in (None, USE, SKIP):
        raise AmbiguousInput(f"for hidden parts, choose {USE} or {SKIP}.", "hidden")
    if table.source.suffix != ".xlsx":
        return rows, []
    by_sheet = {sheet: hidden_in(table, sheet) for sheet in table.sheets}

    def is_hidden(row: int) -> bool:
        sheet = table.blocks[row].name
        is_sheet_hidden = by_sheet[sheet].state != "visible" and sheet not in choices.sheet
        return is_sheet_hidden or table.keys[row] in by_sheet[sheet].rows

    hidden = [row for row in rows if is_hidden(row)]
    if not hidden:
        return rows, []
    description = f"{counted(len(hidden), 'hidden row')}, such as {table.place(hidden[0])}"
    if not choices.hidden:
        raise AmbiguousInput(
            f"the table has {description}. Should they count? With {quote(USE)} they do, and "
            f"exports can show them. With {quote(SKIP)} they are left out.",
            "hidden",
        )
    if choices.hidden == USE:
        return rows, [f"Used {description}."]
    if len(hidden) == len(rows):
        raise CritperiodError("all of its rows are hidden")
    return [row for row in rows if not is_hidden(row)], [f"Left out {description}."]


def check_columns(table: Table, taken: Mapping[str, list[str]], choices: FoilChoices) -> None:
    """Refuses a hidden column that the user did not name. `taken` has each option's columns."""
    if choices.hidden == USE:
        return
    hidden = hidden_columns(table)
    for option, columns in taken.items():
        found = [column for column in columns if column in hidden]
        if found and not getattr(choices, option, None):
            raise AmbiguousInput(
                f"the column {quote_all(found)} is hidden, and exports can show it if it is used. "
                f"Choose {quote(USE)} for the hidden parts, or another column in its place.",
                *(name for name in ("hidden", option) if name in FoilChoices.model_fields),
            )
