"""The days that a table covers, where its rows do not say: from its name, title or footer."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from peer.usage.readers import cells
from peer.usage.readers.cells import Cell
from peer.usage.records.ledger import AS_OF, MONTH, UNDATED, UNTIL

_DAY = re.compile(
    r"(?<!\d)(?:(?P<iso>(?:19|20)\d\d(?:[-_. /]\d\d?[-_. /]\d\d?|\d{4}))"
    r"|(?P<numeric>\d\d?[-_./]\d\d?[-_./]20\d\d)"
    rf"|(?:\d\d?[\W_]*{MONTH}|{MONTH}[\W_]*\d\d?(?=\D))[\W_]*20\d\d)(?!\d)",
    re.IGNORECASE,
)
_MONTH = re.compile(rf"(?<!\d)(20\d\d[-_.]\d\d|{MONTH}[\W_]*20\d\d)(?![-_.]?\d)", re.IGNORECASE)
_YEARLESS = re.compile(
    rf"(?<!\d)(\d\d[-_.]\d\d|\d\d?[\W_]*{MONTH}|{MONTH}[\W_]*\d\d?)(?![-_.]?\d)", re.IGNORECASE
)


def mentioned(text: str, order: str | None = None) -> list[datetime]:
    """The days that a line or a name mentions. 01-02-2024 is one only if the order is known."""
    days = []
    for found in _DAY.finditer(text):
        numeric = found["iso"] or found["numeric"]
        written = re.sub(r"[-_ /]", "-" if numeric else " ", found[0])
        with suppress(cells.BadCell):
            days.append(cells.moment(written, cells.date_order([written]) or order))
    return days


def named(path: Path, titles: Sequence[str], order: str | None) -> str:
    """A ledger's key for a table without dates."""
    saved = datetime.fromtimestamp(path.stat().st_mtime)
    for text in (path.stem, *titles, path.absolute().parent.name):
        days = mentioned(text, order or "dmy")
        if not order and any(0 <= (saved - day).days < 3 for day in mentioned(text, "mdy")):
            days = mentioned(text, "mdy")
        if len(set(days)) > 1:
            return span(days)
        if (
            days := days
            or _month(text)
            or (_yearless(text, order, saved) if text == path.stem else [])
        ):
            return f"{AS_OF}{days[0]:%Y-%m-%d}"
    return UNDATED


def _month(text: str) -> list[datetime]:
    """The first day of a month such as 2024-03."""
    if not (found := _MONTH.search(text)):
        return []
    month = re.sub(r"[\W_]+", "-", found[0])
    return mentioned(f"{month}-01" if month[0].isdigit() else f"01-{month}")


def _yearless(text: str, order: str | None, saved: datetime) -> list[datetime]:
    """A day such as 03-14 or 14 March, as it last came before the file was saved."""
    if not (found := _YEARLESS.search(text)):
        return []
    mark = "." if "." in found[0] else "-"
    years = " , ".join(f"{found[0]}{mark}{saved.year - back}" for back in (0, 1))
    return [day for day in mentioned(years, order or "mdy") if (day - saved).days < 1]


def span(days: Sequence[datetime]) -> str:
    return UNTIL.join(sorted({f"{day:%Y-%m-%d}" for day in (min(days), max(days))}))


def order_by_witness(dates: Iterable[Cell], witnesses: Sequence[datetime]) -> str | None:
    """The one order of day and month in which the last date is, or just precedes, a known day."""
    distinct, fitting = set(dates) - {""}, []
    for order in ("dmy", "mdy"):
        with suppress(ValueError):
            last = max(cells.moment(cell, order) for cell in distinct).date()
            if any(0 <= (witness.date() - last).days <= 1 for witness in witnesses):
                fitting.append(order)
    return fitting[0] if len(fitting) == 1 else None
