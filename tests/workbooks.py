"""Small .xlsx files for tests."""

import io
from datetime import date

from xlsxwriter import Workbook


def workbook(**sheets):
    """Each sheet is a list of rows. Text stays text, whatever it looks like."""
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True, "default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    write = sheet.write_string if isinstance(cell, str) else sheet.write
                    (sheet.write_datetime if isinstance(cell, date) else write)(row, column, cell)
    return file.getvalue()


def hiding_workbook(rows=(), columns=(3,), hides_items=False):
    """Three pairs, with these rows and columns hidden. Whatever says "secret" is hidden too."""
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        budget, items, keys, about = map(book.add_worksheet, ["Budget", "Items", "Keys", "About"])
        for sheet in budget, keys:
            sheet.write("A1", "secret sum")
        budget.hide()
        keys.very_hidden()
        about.activate()
        items.write_row(0, 0, ["id", "caption", "foil", "note", "link", "price"])
        for row, animal in enumerate(["dog", "cow", "hen"], 1):
            items.write_row(row, 0, [10 + row, f"a {animal}", f"a {animal[::-1]}", "secret note"])
            items.write_url(row, 4, "https://example.org/secret", string="source")
            items.write(row, 5, "secret price", book.add_format({"num_format": ";;;"}))
        items.write_comment("B2", "secret comment")
        items.write_formula("G1", "=LEN(Budget!A1)", value="count")
        for row in rows:
            items.set_row(row, options={"hidden": True})
        for column in columns:
            items.set_column(column, column, options={"hidden": True})
        if hides_items:
            items.hide()
    return file.getvalue()
