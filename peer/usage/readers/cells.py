"""Numbers, durations and dates as people and spreadsheets write them.

One cell cannot say whether 1.234 or 01/02/2024 is meant one way or the other, so a whole table's
cells are asked first. Where they do not settle it, the user is: nothing is guessed.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import lru_cache

Cell = str | float | datetime | timedelta

_SPACES = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_SPELLINGS = {
    mark: re.compile(
        rf"\+?(\d*|[1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}})"
        rf"(\{mark}\d*)?(e[+-]?\d+)?",
        re.IGNORECASE,
    )
    for mark, group in (".,", ",.")
}
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d+(?:[.,]\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)"
_WORDS = re.compile(rf"(?:{_PART}[ ,]*)+")
_CLOCK = re.compile(r"(?:(\d+)(?: days?, |\.))?(\d+):([0-5]?\d)(?::([0-5]?\d(?:[.,]\d+)?))?")
_NUMERIC_DATE = re.compile(r"(\d\d?)([./-]) ?(\d\d?)[./-] ?(\d{4}|\d\d)(?!\d)")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_MOST = 1e10


@dataclass(frozen=True)
class Hints:
    """What the user said about a table."""

    columns: Mapping[str, str] = field(default_factory=dict)  # role -> heading
    dates: str | None = None  # "dmy" or "mdy"
    decimal: str | None = None  # "." or ","


class BadCell(ValueError):
    """The message continues a sentence that starts with the cell's value."""


def decimal_mark(cells: Iterable[Cell], usual: str | None) -> str | None:
    """The mark that the cells prove, else the usual one unless a cell might group thousands."""
    proven, doubtful = set(), False
    for text in {_digits(cell) for cell in cells if isinstance(cell, str) and not cell.isdigit()}:
        fits = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(text)]
        if len(fits) == 1:
            proven.update(fits)
        doubtful |= len(fits) == 2 and "," in text
    if proven:
        return proven.pop() if len(proven) == 1 else None
    return None if doubtful else usual


@lru_cache(maxsize=1 << 14)
def number(cell: Cell, mark: str | None, *, whole: bool = False) -> float:
    if isinstance(cell, str):
        values = {float(cell)} if cell.isdecimal() else _readings(_digits(cell), mark, whole)
    else:
        values = {cell} if isinstance(cell, float) else set()
    if len(values) > 1:
        raise BadCell("may have a decimal mark or a thousands mark. Say which with --decimal")
    if not values or not 0 <= (value := values.pop()) < _MOST:
        raise BadCell("is not a number from 0 to 10 billion. Correct it")
    if whole and not value.is_integer():
        raise BadCell("is not a whole number. Correct it")
    return value


def seconds(cell: Cell, mark: str | None, unit: int | None) -> float:
    """A length of time, in a column of `unit` seconds or, with None, of durations."""
    if isinstance(cell, timedelta):
        return number(cell.total_seconds(), None)
    text = cell.lower() if isinstance(cell, str) and not cell.isdecimal() else ""
    if ":" in text and (clock := _CLOCK.fullmatch(text)):
        days, first, second, third = (float(part.replace(",", ".")) for part in clock.groups("0"))
        if clock[4] is None and unit not in (60, 3600):
            raise BadCell(
                "may be hours:minutes or minutes:seconds. "
                "Say which with --column hours=HEADING or --column minutes=HEADING"
            )
        step = unit if clock[4] is None and unit else 3600
        return number(days * 86400 + first * step + second * step / 60 + third, None)
    if text[-1:].isalpha() and _WORDS.fullmatch(text := text.removeprefix("pt")):
        parts = re.findall(_PART, text)
        return number(sum(float(n.replace(",", ".")) * _UNITS[u[0]] for n, u in parts), None)
    return number(cell, mark) * (unit or 1)


def date_order(cells: Iterable[Cell]) -> str | None:
    """ "dmy" or "mdy" if the cells prove it. Nobody writes month.day.year with points."""
    found = [
        m for cell in set(cells) if isinstance(cell, str) and (m := _NUMERIC_DATE.search(cell))
    ]
    found = [m for m in found if not m.string[: m.start()][-1:].isdigit()]
    if any(int(m[1]) > 12 for m in found):
        return "dmy"
    if any(int(m[3]) > 12 for m in found):
        return "mdy"
    return "dmy" if found and all(m[2] == "." for m in found) else None


def is_numeric_date(cell: Cell) -> bool:
    """Whether a cell is a date and nothing else, in any order of its parts."""
    return isinstance(cell, datetime) or bool(re.fullmatch(r"\d+([./-] ?\d+){2}\.?", str(cell)))


@lru_cache(maxsize=4096)
def moment(cell: Cell, order: str | None) -> datetime:
    """A date, perhaps with a time of day, as it was written: zones are dropped."""
    try:
        value = _moment(cell, order).replace(tzinfo=None)
    except BadCell:
        raise
    except (ValueError, OverflowError, OSError):
        raise BadCell("is not a date. Write it like 2024-03-31") from None
    if not datetime(1990, 1, 1) <= value <= datetime.now() + timedelta(days=2):
        raise BadCell("is in the future or before 1990. Correct it")
    return value


def time_of_day(cell: Cell) -> timedelta:
    if isinstance(cell, timedelta):
        return cell
    if isinstance(cell, float) and 0 <= cell < 1:
        return timedelta(seconds=round(cell * 86400))
    pattern = r"(\d\d?)[:.]([0-5]\d)(?:[:.]([0-5]\d))?(?:\.\d+)?\s*(?:([ap])\.?\s?m\.?)?"
    if not (found := re.fullmatch(pattern, str(cell).lower())) or int(found[1]) > 23:
        raise BadCell("is not a time of day. Write it like 19:42:29")
    hour = int(found[1]) % 12 + 12 * (found[4] == "p") if found[4] else int(found[1])
    return timedelta(hours=hour, minutes=int(found[2]), seconds=int(found[3] or 0))


def _moment(cell: Cell, order: str | None) -> datetime:
    if isinstance(cell, datetime):
        return cell
    text = unicodedata.normalize("NFKC", str(cell)).removesuffix(".0")
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        serial = float(text.replace(",", "."))
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(serial * 86400))
    if re.fullmatch(r"\d{10}|\d{13}", text):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    found = None if text[:4].isdigit() else _NUMERIC_DATE.search(text)
    if found and not order and int(found[1]) != int(found[3]):
        raise BadCell("may have the day or the month first. Say which: --dates dmy or --dates mdy")
    if found and int(found[3 if order == "dmy" else 1]) > 12:
        raise BadCell("has day and month in another order than the other dates. Correct it")
    from dateutil import parser

    # Read against two different years, a text that lacks its year gives itself away.
    first, second = (
        parser.parse(text, default=default, dayfirst=bool(found) and order == "dmy", ignoretz=True)
        for default in (datetime(2000, 1, 1), datetime(2004, 1, 1))
    )
    if first != second:
        raise ValueError
    return first


def _digits(text: str) -> str:
    return _SPACES.sub("", unicodedata.normalize("NFKC", text))


def _readings(text: str, mark: str | None, whole: bool) -> set[float]:
    values = {}
    for decimal, spelling in _SPELLINGS.items():
        if spelling.fullmatch(text) and re.match(r"\D*\d", text.lower().partition("e")[0]):
            group = "," if decimal == "." else "."
            values[decimal] = float(text.replace(group, "").replace(decimal, "."))
    if whole and len(counts := {v for v in values.values() if v.is_integer()}) == 1:
        return counts
    return {values[mark]} if mark in values else set(values.values())
