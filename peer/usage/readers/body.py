"""The rows below one header, as amounts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple, TypeVar

from peer.usage import names
from peer.usage.readers import cells, periods, trackers
from peer.usage.readers.cells import Cell
from peer.usage.readers.inputs import Input
from peer.usage.readers.layout import (
    APP_USAGE,
    RESCUETIME,
    STAYFREE,
    TABLE,
    UNITS,
    Layout,
    Row,
    line_of_text,
)
from peer.usage.records.ledger import UNDATED
from peer.usage.records.parts import Amount
from peer.usage.records.source import Facts, Source
from ppmars.errors import Failure

T = TypeVar("T")

_PLAIN_NUMBER = re.compile(r"[\d.,\s]+")


class Entry(NamedTuple):
    row: Row
    when: datetime | None
    amount: Amount


class Body:
    def __init__(
        self, sheet: str, rows: list[Row], found: Layout, file: Input, points: bool
    ) -> None:
        self.sheet, self.layout, self.columns = sheet, found, found.columns
        self.above = [row for row in rows if row[0] < found.header[0]]
        body, self.below = self._split(rows[len(self.above) + 1 :])
        self.rows = list(self._data(body))
        numeric = [self.columns[role] for role in (*UNITS, "launches") if role in self.columns]
        numbers = (row[at] for _, row in self.rows for at in numeric or found.days)
        self.mark = file.hints.decimal or cells.decimal_mark(numbers, "." if points else None)
        self.order = file.hints.dates or self._order(file.path.stem)
        if "user" in self.columns and len({self.text(row, "user") for row in self.rows}) > 1:
            raise Failure("its user column names several people. Keep only your own rows.")

    def entries(self) -> list[Entry]:
        entries = []
        if self.layout.days:
            entries = list(self._day_columns())
        elif self.columns.keys() & {*UNITS, "launches", "end"}:
            entries = list(map(self._entry, self.rows, self._seconds()))
        if self.layout.format == APP_USAGE and "time" in self.columns:
            entries = self._without_states(entries)
        self._check_days(entries)
        return entries

    def period(self) -> str:
        """The days that a summary from App Usage gives outside its table of apps."""
        if self.layout.format != APP_USAGE or "date" in self.columns:
            return UNDATED
        days = [self._read(row, "app", self._moment) for row in self._daily_totals()]
        titles = [line for line in self.remarks() if APP_USAGE not in line]
        known = [day for day in days if day] or periods.mentioned(" ".join(titles))
        return periods.span(known) if known else UNDATED

    def remarks(self) -> list[str]:
        """The lines of text around the table."""
        return list(filter(None, map(line_of_text, (*self.above, *self.below))))

    def is_pivot(self) -> bool:
        return self.layout.format == TABLE and self.layout.header[1][self.columns["app"]] == ""

    def holds_counts(self) -> bool:
        """Whether a table with a column for each day has plain numbers, and no times."""
        amounts = (row[at] for _, row in self.rows for at in self.layout.days)
        return all(cell == "" or _is_plain(cell) for cell in amounts)

    def text(self, row: Row, role: str) -> str:
        cell = row[1][self.columns[role]] if role in self.columns else ""
        return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

    def note(self, source: Source, row: Row) -> str:
        name, category = self.text(row, "app"), self.text(row, "category")
        if host := trackers.website(name, self.layout.format, self.text(row, "device")):
            app = names.site(host)
            source.facts.setdefault(app, Facts(categories=(names.WEBSITE,)))
            return app
        if len(name) > 1000:
            raise self._failure(row, "has an app name of over 1,000 characters. Check its quotes")
        if not (app := source.note(name, self.text(row, "label"))):
            raise self._failure(row, "has no app name. Add it, or remove the row")
        if category and category not in source.facts[app].categories:
            source.facts[app].update(Facts(categories=tuple(category.split(";"))))
        return app

    def note_permissions(self, source: Source, row: Row) -> None:
        """An empty cell is unknown; only the word `none` says that an app asks for nothing."""
        facts = source.facts[self.note(source, row)]
        text = names.tidy(self.text(row, "permissions"))
        if text.lower() not in ("", "unknown", "n/a", "-"):
            listed = [] if text.lower() == "none" else re.findall(r"\w[\w.-]*", text)
            full = (name if "." in name else f"android.permission.{name}" for name in listed)
            facts.permissions = tuple(sorted({*full, *(facts.permissions or ())}))

    def _split(self, rows: list[Row]) -> tuple[list[Row], list[Row]]:
        """The table, and what follows it: a table of daily totals, or a tracker's closing lines."""
        rows = [row for row in rows if row[1] != self.layout.header[1]]
        end = len(rows)
        while self.layout.format != TABLE and end and line_of_text(rows[end - 1]):
            end -= 1
        if "date" not in self.columns and not self.layout.days:
            for n, (heads, first) in enumerate(pairwise(rows[:end])):
                if self._is_daily_total(first) and not re.search(r"\d", str(heads[1])):
                    return rows[:n], rows[n:]
        return rows[:end], rows[end:]

    def _is_daily_total(self, row: Row) -> bool:
        app = self.columns["app"]
        return app < len(row[1]) and cells.is_numeric_date(row[1][app]) and not line_of_text(row)

    def _daily_totals(self) -> list[Row]:
        around = (*self.above, *self.below) if self.layout.format == APP_USAGE else ()
        return list(filter(self._is_daily_total, around))

    def _order(self, name: str) -> str | None:
        dated = [self.columns[role] for role in ("date", "end") if role in self.columns]
        dates = [row[at] for _, row in self.rows for at in dated]
        dates += [self.layout.header[1][at] for at in self.layout.days]
        dates += [row[self.columns["app"]] for _, row in self._daily_totals()]
        if (order := cells.date_order(dates)) or self.layout.format != APP_USAGE:
            return order
        return periods.order_by_witness(dates, periods.mentioned(" ".join([name, *self.remarks()])))

    def _data(self, body: list[Row]) -> Iterator[Row]:
        header = self.layout.header[1]
        width, app = len(header), self.columns["app"]
        if self.layout.days and body and set(body[-1][1][app : app + 1]) & set(header) - {""}:
            body = body[:-1]  # the row of totals is called as their column is, in any language
        for line, row in body:
            if len(row) > width and any(cell != "" for cell in row[width:]):
                advice = "Put quotes around a value that holds the separator"
                raise self._failure((line, row), f"has more cells than the header. {advice}")
            row += [""] * (width - len(row))
            if not (trackers.NOT_AN_APP.fullmatch(str(row[app])) or self._is_total(row)):
                yield line, row

    def _is_total(self, row: list[Cell]) -> bool:
        return row[self.columns["app"]] == "" and any(
            trackers.NOT_AN_APP.fullmatch(str(c)) for c in row
        )

    def _entry(self, row: Row, seconds: float | None) -> Entry:
        when = self._read(row, "date", self._moment)
        if when and (time := self._read(row, "time", cells.time_of_day)):
            when += time
        if seconds is None and when:
            end = self._read(row, "end", self._moment)
            if end and end < when:
                raise self._failure(row, "ends before it starts. Correct it")
            seconds = (end - when).total_seconds() if end else None
        launches = self._read(row, "launches", self._count)
        if seconds is None and launches is None:
            raise self._failure(row, "gives no time and no launches. Add one, or remove the row")
        if when is None and "date" in self.columns:
            raise self._failure(row, "has no date. Add it, or remove the row")
        if launches is None and self.layout.format == APP_USAGE and when:
            launches = 1  # a row is a session
        return Entry(row, when, (seconds, launches))

    def _seconds(self) -> list[float | None]:
        """Columns such as hours and minutes may be parts of one time, or each the whole of it."""
        roles = [role for role in UNITS if role in self.columns]
        found = [[self._length(row, role) for role in roles] for row in self.rows]
        if len(roles) < 2:
            return [times[0] if times else None for times in found]
        units = [UNITS[role] or 0 for role in roles]
        filled = [[(u, t) for u, t in zip(units, ts, strict=True) if t is not None] for ts in found]
        pairs = [pair for times in filled for pair in pairwise(times)]
        if all(u > 0 and t < big and whole % big == 0 for (u, t), (big, whole) in pairs):
            return [sum(t for _, t in times) if times else None for times in filled]
        for row, times in zip(self.rows, filled, strict=True):
            if any(abs(t - times[0][1]) > unit for unit, t in times):
                advice = f"Choose one, as in --column {roles[0]}={roles[0]}"
                raise self._failure(row, f"has {' and '.join(roles)} that disagree. {advice}")
        return [times[0][1] if times else None for times in filled]

    def _day_columns(self) -> Iterator[Entry]:
        """StayFree has a sheet of times such as `1h 3m`, and one of plain counts."""
        header = self.layout.header
        for at in self.layout.days:
            day = self._parse(header, at, self._moment)
            for row in self.rows:
                amount = self._parse(row, at, self._time_or_count)
                if amount and any(amount):
                    yield Entry(row, day, amount)

    def _time_or_count(self, cell: Cell) -> Amount:
        if not _is_plain(cell):
            return cells.seconds(cell, self.mark, None), None
        if self.layout.format != STAYFREE and float(self._count(cell)):
            raise cells.BadCell("has no unit. Write times like 1h 5m")
        return None, self._count(cell)

    def _without_states(self, entries: list[Entry]) -> list[Entry]:
        longest: dict[str, float] = defaultdict(float)
        for row, _, (seconds, _) in entries:
            name = self.text(row, "app")
            longest[name] = max(longest[name], seconds or 0)
        states = trackers.states(longest)
        return [entry for entry in entries if self.text(entry.row, "app") not in states]

    def _check_days(self, entries: list[Entry]) -> None:
        """Dates that are whole weeks or months apart stand for those. Any other is one day."""
        days = sorted({entry.when.date() for entry in entries if entry.when})
        gaps = [(later - day).days for day, later in pairwise(days)]
        longest = 1
        if gaps or self.layout.format == RESCUETIME:  # whose report may be of a single month
            weekly = 7 if all(gap % 7 == 0 for gap in gaps) else 1
            longest = 31 if all(day.day == 1 for day in days) else weekly
        spent: dict[object, float] = defaultdict(float)
        for row, when, (seconds, _) in entries if "end" not in self.columns else ():
            if when and seconds:
                key = self.text(row, "app"), self.text(row, "device"), when.date()
                spent[key] += seconds
                if (hours := spent[key] / 3600) > 24 * longest + 1:  # clocks go back once a year
                    problem = f"brings {key[0][:60]} to {hours:,.0f} hours on {when:%Y-%m-%d}"
                    raise self._failure(
                        row, f"{problem}, which cannot be. Correct it, or remove it"
                    )

    def _moment(self, cell: Cell) -> datetime:
        return cells.moment(cell, self.order)

    def _count(self, cell: Cell) -> int:
        return int(cells.number(cell, self.mark, whole=True))

    def _length(self, row: Row, role: str) -> float | None:
        return self._read(row, role, lambda cell: cells.seconds(cell, self.mark, UNITS[role]))

    def _read(self, row: Row, role: str, parse: Callable[[Cell], T]) -> T | None:
        return self._parse(row, self.columns[role], parse) if role in self.columns else None

    def _parse(self, row: Row, at: int, parse: Callable[[Cell], T]) -> T | None:
        if (cell := row[1][at]) == "":
            return None
        try:
            return parse(cell)
        except cells.BadCell as error:
            value, column = str(cell)[:60], self.layout.header[1][at]
            raise self._failure(row, f'has "{value}" under {column}, which {error}') from None

    def _failure(self, row: Row, problem: str) -> Failure:
        place = f"sheet {self.sheet}, row {row[0]}" if self.sheet else f"line {row[0]}"
        return Failure(f"{place} {problem}.")


def _is_plain(cell: Cell) -> bool:
    return isinstance(cell, float) or bool(_PLAIN_NUMBER.fullmatch(str(cell)))
