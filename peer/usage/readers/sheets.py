"""Rows of cells, from delimited text or from a workbook."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import reduce
from typing import Any

from peer.usage.readers.cells import Cell
from peer.usage.readers.layout import Row
from peer.usage.readers.limits import MAX_CELLS, MAX_UNPACKED, check_size
from ppmars.errors import Failure

DELIMITERS = ",;\t|"

_Sheet = tuple[str, list[list[Cell]]]

_EARLIEST_DATE = 32874  # 1990, as a spreadsheet counts; a smaller "date" is a length of time


def from_text(text: str, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    """The rows that are not empty."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if any(stripped := list[Cell](map(str.strip, row))):
                yield line, stripped
            line = reader.line_num + 1
    except csv.Error as error:
        raise Failure(f"line {line} is not valid CSV ({error}). Check its quotes.") from None


def from_workbook(data: bytes) -> dict[str, list[Row]]:
    grids = _from_archive(data) if data.startswith(b"PK") else _from_xls(data)
    return {
        name: [(n, row) for n, row in enumerate(grid, 1) if any(cell != "" for cell in row)]
        for name, grid in grids
    }


def _from_archive(data: bytes) -> Iterator[_Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(sum(entry.file_size for entry in archive.infolist()), MAX_UNPACKED)
            _check_extent(archive)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            yield name, [[_cell(value) for value in row] for row in rows]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise _unreadable(error) from None


def _from_xls(data: bytes) -> Iterator[_Sheet]:
    """python-calamine refuses a file that lists its streams out of order, as StayFree's can."""
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE and cell.value < _EARLIEST_DATE - 1462 * book.datemode:
            return timedelta(seconds=round(cell.value * 86400, 3))
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    try:
        book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), ragged_rows=True)
        for sheet in book.sheets():
            yield sheet.name, [[_cell(value(cell)) for cell in row] for row in sheet.get_rows()]
    except MemoryError:
        raise
    except Exception as error:  # on a damaged file, xlrd raises whatever it runs into
        raise _unreadable(error) from None


def _unreadable(error: Exception) -> Failure:
    return Failure(
        f"this is not a readable workbook ({error}). Unpack it if it is an archive; "
        "otherwise save it as CSV."
    )


def _check_extent(archive: zipfile.ZipFile) -> None:
    """A sheet is held as a full grid, so one stray cell in a far corner can fill the memory."""
    for name in archive.namelist():
        with archive.open(name) as part:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', part.read(2048))
        if corner:
            width = reduce(lambda total, letter: 26 * total + letter - 64, corner[1], 0)
            if width * int(corner[2]) > MAX_CELLS:
                raise Failure(
                    f"a sheet reaches to cell {(corner[1] + corner[2]).decode()}, past the limit "
                    f"of {MAX_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _cell(value: object) -> Cell:
    if isinstance(value, datetime | timedelta):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time())
    if isinstance(value, time):
        return datetime.combine(date.min, value) - datetime.min
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return str(value).strip()
