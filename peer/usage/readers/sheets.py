"""Rows of cells, from delimited text or from a workbook."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import reduce

from peer.usage.readers.cells import Cell
from peer.usage.readers.layout import Row
from peer.usage.readers.limits import MAX_CELLS, MAX_UNPACKED, check_size
from ppmars.errors import Failure

DELIMITERS = ",;\t|"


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
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                check_size(sum(entry.file_size for entry in archive.infolist()), MAX_UNPACKED)
                _check_extent(archive)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            numbered = enumerate(([_cell(value) for value in row] for row in rows), 1)
            sheets[name] = [(n, row) for n, row in numbered if any(cell != "" for cell in row)]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Failure(
            f"this is not a readable workbook ({error}). Unpack it if it is an archive; "
            "otherwise save it as CSV."
        ) from None
    return sheets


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
