"""An Excel file, from its sheets' rows."""

from io import BytesIO

import openpyxl


def workbook(**sheets):
    book, data = openpyxl.Workbook(), BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()
