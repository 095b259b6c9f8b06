"""Every table: our CSV, trackers' exports and `app,permissions` lists, as text or workbooks."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

from peer.usage import names
from peer.usage.readers import cells, layout, sheets
from peer.usage.readers.cells import Cell, Hints
from peer.usage.readers.inputs import Input
from peer.usage.readers.layout import UNITS, Layout, Row
from peer.usage.readers.registry import Rank, reader
from peer.usage.records.ledger import UNDATED, Ledger
from peer.usage.records.parts import Amount
from peer.usage.records.source import Facts, Index, Source
from ppmars.errors import Failure

T = TypeVar("T")

_NOT_AN_APP = re.compile(
    r"(grand |sub)?totals?( usage| time)?:?|sum|device unlocks|screen (on|off)( \(.*\))?"
    r"|activity history (en|dis)abled|device (boot|shutdown)|```",
    re.IGNORECASE,
)
_WEBSITE = re.compile(r"([a-z\d-]+\.)+(?!exe$)[a-z]{2,}(:\d+)?(/.*)?|[\w.]+:\d+|localhost|\w+://.*")


class _Entry(NamedTuple):
    row: Row
    when: datetime | None
    amount: Amount


def _header(file: Input) -> tuple[str, Layout] | None:
    """The delimiter with which the top of a text has a header, and that header."""
    for delimiter in sheets.DELIMITERS if file.kind == "text" else "":
        if found := layout.find(_top(file, delimiter), file.hints):
            return delimiter, found
    return None


def _top(file: Input, delimiter: str) -> list[Row]:
    return list(islice(sheets.from_text(file.start, delimiter, strict=False), layout.HEADER_WITHIN))


def why_not(file: Input) -> Failure:
    """Why a text is no table."""
    tried = (_top(file, delimiter) for delimiter in sheets.DELIMITERS)
    rows = max(tried, key=lambda rows: sum(len(row) for _, row in rows))
    return layout.missing(rows, file.hints)


@reader(
    "table", lambda file: file.kind == "text" and (file.hints.columns or _header(file)), Rank.LIKELY
)
def read_text(file: Input) -> list[Source]:
    text = file.text
    if not (header := _header(file)):
        raise why_not(file)
    delimiter, found = header
    rows = list(sheets.from_text(text, delimiter))
    return _sources([_Table("", rows, found, file.hints, delimiter == ",")], file.path)


@reader("workbook", lambda file: file.kind == "workbook")
def read_workbook(file: Input) -> list[Source]:
    workbook, path, hints = sheets.from_workbook(file.data), file.path, file.hints
    tables = [
        _Table(name, rows, found, hints, points=False)
        for name, rows in workbook.items()
        if (found := layout.find(rows, hints))
    ]
    if not tables:
        raise layout.missing(max(workbook.values(), key=len, default=[]), hints)
    return _sources(tables, path)


def _sources(tables: Sequence["_Table"], path: Path) -> list[Source]:
    ledgers: dict[str, Ledger] = {}
    index = Index(format="permissions table", name="permissions")
    for table in tables:
        kind = table.layout.format
        title = names.tidy(path.stem) if kind == "table" else names.key(kind)
        entries = list(table.entries())
        timed = any(entry.when and entry.when.time() != datetime.min.time() for entry in entries)
        for row, when, amount in entries:
            device = names.tidy(table.text(row, "device"))
            if device not in ledgers:
                paths = [names.tidy(str(path.absolute()))]
                ledgers[device] = Ledger(format=kind, name=title, device=device, paths=paths)
            key = when.isoformat()[: None if timed else 10] if when else UNDATED
            ledgers[device].add(table.note(ledgers[device], row), key, amount)
        if "permissions" in table.layout.columns:
            # Beside usage, they are facts about my own apps, and must go when those are hidden.
            for row in table.rows:
                owner = ledgers.get(names.tidy(table.text(row, "device"))) if entries else index
                if owner:
                    table.note_permissions(owner, row)
    if "" in ledgers and len(ledgers) > 1:  # or it would be taken for one of the named devices
        ledgers[""].device = ledgers[""].name
    return [*ledgers.values(), *([index] if index.facts else [])]


class _Table:
    """The data rows below one header."""

    def __init__(
        self, sheet: str, rows: list[Row], found: Layout, hints: Hints, points: bool
    ) -> None:
        self.sheet, self.layout, self.columns = sheet, found, found.columns
        self.rows = list(self._data(rows))
        numeric = [self.columns[role] for role in (*UNITS, "launches") if role in self.columns]
        numbers = (row[at] for _, row in self.rows for at in numeric or found.days)
        self.mark = hints.decimal or cells.decimal_mark(numbers, "." if points else None)
        dated = [self.columns[role] for role in ("date", "end") if role in self.columns]
        dates = [row[at] for _, row in self.rows for at in dated]
        self.order = hints.dates or cells.date_order(found.header[1] if found.days else dates)
        if "user" in self.columns and len({self.text(row, "user") for row in self.rows}) > 1:
            raise Failure("its user column names several people. Keep only your own rows.")

    def entries(self) -> Iterator[_Entry]:
        if self.layout.days:
            yield from self._day_columns()
        elif self.columns.keys() & {*UNITS, "launches", "end"}:
            for row, seconds in zip(self.rows, self._seconds(), strict=True):
                yield self._entry(row, seconds)

    def text(self, row: Row, role: str) -> str:
        cell = row[1][self.columns[role]] if role in self.columns else ""
        return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

    def note(self, source: Source, row: Row) -> str:
        name, category = self.text(row, "app"), self.text(row, "category")
        if self.layout.format == "RescueTime" and _WEBSITE.fullmatch(name):
            host = name.split("://")[-1].partition("/")[0] or "website"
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
        text = self.text(row, "permissions")
        if text.lower() not in ("", "unknown", "n/a", "-"):
            listed = [] if text.lower() == "none" else re.findall(r"[^\s;,|\[\]'\"]+", text)
            full = (name if "." in name else f"android.permission.{name}" for name in listed)
            facts.permissions = tuple(sorted({*full, *(facts.permissions or ())}))

    def _data(self, rows: list[Row]) -> Iterator[Row]:
        start, header = self.layout.header
        width, app = len(header), self.columns["app"]
        body = [row for row in rows if row[0] > start and row[1] != header]
        while self.layout.format != "table" and body and sum(c != "" for c in body[-1][1]) == 1:
            body.pop()  # a tracker's footer
        for line, row in body:
            if len(row) > width and any(cell != "" for cell in row[width:]):
                advice = "Put quotes around a value that holds the separator"
                raise self._failure((line, row), f"has more cells than the header. {advice}")
            row += [""] * (width - len(row))
            if not (_NOT_AN_APP.fullmatch(str(row[app])) or self._is_total(row)):
                yield line, row

    def _is_total(self, row: list[Cell]) -> bool:
        return row[self.columns["app"]] == "" and any(_NOT_AN_APP.fullmatch(str(c)) for c in row)

    def _entry(self, row: Row, seconds: float | None) -> _Entry:
        when = self._read(row, "date", lambda cell: cells.moment(cell, self.order))
        if when and (time := self._read(row, "time", cells.time_of_day)):
            when += time
        if seconds is None and when:
            end = self._read(row, "end", lambda cell: cells.moment(cell, self.order))
            if end and end < when:
                raise self._failure(row, "ends before it starts. Correct it")
            seconds = (end - when).total_seconds() if end else None
        launches = self._read(row, "launches", self._count)
        if seconds is None and launches is None:
            raise self._failure(row, "gives no time and no launches. Add one, or remove the row")
        if when is None and "date" in self.columns:
            raise self._failure(row, "has no date. Add it, or remove the row")
        if launches is None and self.layout.format == "App Usage" and when:
            launches = 1  # a row is a session
        return _Entry(row, when, (seconds, launches))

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

    def _day_columns(self) -> Iterator[_Entry]:
        """StayFree has a sheet of times such as `1h 3m`, and one of plain counts."""
        header = self.layout.header
        for at in self.layout.days:
            day = self._parse(header, at, lambda cell: cells.moment(cell, self.order))
            for row in self.rows:
                amount = self._parse(row, at, self._time_or_count)
                if amount and any(amount):
                    yield _Entry(row, day, amount)

    def _time_or_count(self, cell: Cell) -> Amount:
        if not (isinstance(cell, float) or re.fullmatch(r"[\d.,\s]+", str(cell))):
            return cells.seconds(cell, self.mark, None), None
        if self.layout.format != "StayFree" and float(self._count(cell)):
            raise cells.BadCell("has no unit. Write times like 1h 5m")
        return None, self._count(cell)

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
