"""Finding a table's header, and the role of each column. Trackers differ only in their headings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from peer.usage.readers import cells
from peer.usage.readers.cells import Cell, Hints
from ppmars.errors import Failure

Row = tuple[int, list[Cell]]  # line number, cells

# Headings in order of preference. ManicTime's `Name` is the window title, so it is not here.
HEADINGS = {
    "app": (
        "package",
        "package name",
        "process",
        "app",
        "app name",
        "application",
        "activity",
        "top apps",
    ),
    "duration": ("duration", "usage time", "time spent", "screen time"),
    "seconds": ("seconds", "time spent seconds", "duration seconds", "duration s", "secs"),
    "minutes": ("minutes", "time spent minutes", "duration minutes", "duration min", "mins"),
    "hours": ("hours", "time spent hours", "duration hours", "duration h"),
    "launches": ("launches", "access count", "launch count", "usage count", "opens"),
    "date": ("date", "day", "start", "start time", "timestamp"),
    "time": ("time",),
    "end": ("end", "end time"),
    "device": ("device",),
    "user": ("user",),
    "label": ("label", "app name"),
    "category": ("category", "categories"),
    "permissions": ("permissions", "permission"),
}
UNITS = {"duration": None, "seconds": 1, "minutes": 60, "hours": 3600}
HEADER_WITHIN = 30
TABLE, APP_USAGE, MANICTIME = "table", "App Usage", "ManicTime"
RESCUETIME, STAYFREE = "RescueTime", "StayFree"

_MEASURES = {*UNITS, "launches", "end", "permissions"}
_TRACKERS = (
    (RESCUETIME, {"activity", "time spent seconds"}),
    (MANICTIME, {"process", "start", "end"}),
    (APP_USAGE, {"app name", "date", "time", "duration"}),
    (APP_USAGE, {"app name", "usage time", "access count"}),
    (APP_USAGE, {"top apps", "usage time"}),
    (STAYFREE, {"", "total usage"}),
)


@dataclass(frozen=True)
class Layout:
    format: str
    header: Row
    columns: dict[str, int]  # role -> position
    days: list[int]  # in a table with a column for each day, their positions


def find(rows: Sequence[Row], hints: Hints) -> Layout | None:
    for row in rows[:HEADER_WITHIN]:
        headings = [heading(cell) for cell in row[1]]
        columns = _columns(headings, hints)
        tracker = next((name for name, own in _TRACKERS if own <= set(headings)), TABLE)
        if "app" in columns and columns.keys() & _MEASURES:
            for role, position in columns.items():
                if headings.count(headings[position]) > 1:
                    raise Failure(f"line {row[0]} has two {role} columns. Remove one.")
            return Layout(tracker, row, columns, [])
        if ("app" in columns or tracker == STAYFREE) and (days := _days(row[1])):
            return Layout(tracker, row, _corner(headings, days) | columns, days)
    # Days alone, after a corner with no heading. A title can look so too, hence this comes last.
    for row in rows[:HEADER_WITHIN] if not hints.columns else ():
        days = _days(row[1]) if row[1][0] == "" else []
        if days and all(_is_day(row[1], position) for position in days):
            headings = [heading(cell) for cell in row[1]]
            return Layout(TABLE, row, _corner(headings, days) | _columns(headings, hints), days)
    return None


def missing(rows: Sequence[Row], hints: Hints) -> Failure:
    """Why no row is a header."""
    known = {name for names in HEADINGS.values() for name in names}
    top = [(line, [heading(cell) for cell in row]) for line, row in rows[:HEADER_WITHIN]]
    line, headings = max(top, key=lambda row: len(known & set(row[1])), default=(1, []))
    for role, name in hints.columns.items():
        if heading(name) not in headings:
            return Failure(f"no column is called {name}. Check --column {role}={name}.")
    if len(top) > 1 and top[0][1][0] == "" and any(re.search(r"20\d\d", h) for h in top[0][1]):
        return Failure(
            f"line {top[0][0]} has dates that cannot be read. Write them like 2024-03-31."
        )
    if {"name", "start", "end"} <= set(headings):
        return Failure("this ManicTime export has no Process column. Export Applications.")
    if "app" in _columns(headings, hints):
        return Failure(
            f"line {line} has no column called seconds, minutes, hours, duration or launches. "
            "Rename one, or say which it is, as in --column minutes=count."
        )
    return Failure(
        f"line {line} has no `app` column, and this is no other known format. A table needs a "
        "header such as app,minutes; name another column with --column app=HEADING."
    )


def heading(cell: Cell) -> str:
    return " ".join(re.findall(r"[^\W_]+", str(cell).casefold()))


def line_of_text(row: Row) -> str:
    """The one cell of a title or a closing line. Empty for a row with more."""
    filled = [cell for cell in row[1] if cell != ""]
    return str(filled[0]) if len(filled) == 1 else ""


def _columns(headings: list[str], hints: Hints) -> dict[str, int]:
    chosen = {role: heading(name) for role, name in hints.columns.items()}
    if not set(chosen.values()) <= set(headings):
        return {}
    columns = {role: headings.index(name) for role, name in chosen.items()}
    for role, names in HEADINGS.items():
        if role in chosen or (role in UNITS and chosen.keys() & UNITS):
            continue
        free = (headings.index(name) for name in names if name in headings)
        if (position := next((p for p in free if p not in columns.values()), None)) is not None:
            columns[role] = position
    return columns


def _corner(headings: list[str], days: list[int]) -> dict[str, int]:
    """The apps are in the column with no heading that is nearest to the days."""
    blank = [position for position, name in enumerate(headings) if not name]
    return {"app": min(blank, key=lambda at: (at > days[0], abs(at - days[0])), default=0)}


def _is_day(header: list[Cell], position: int) -> bool:
    try:
        cells.moment(header[position], cells.date_order(header) or "dmy")
    except cells.BadCell:
        return False
    return True


def _days(header: list[Cell]) -> list[int]:
    """If one heading is a date, all with a digit must be: a day is never skipped in silence."""
    days = [position for position, cell in enumerate(header) if re.search(r"\d", str(cell))]
    return days if any(_is_day(header, position) for position in days) else []
