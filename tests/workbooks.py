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
