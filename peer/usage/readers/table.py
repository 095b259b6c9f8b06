"""Every table: our CSV, trackers' exports and `app,permissions` lists, as text or workbooks."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice

from peer.usage import names
from peer.usage.readers import layout, periods, sheets, trackers
from peer.usage.readers.body import Body
from peer.usage.readers.inputs import Input
from peer.usage.readers.layout import APP_USAGE, MANICTIME, RESCUETIME, STAYFREE, TABLE, Layout, Row
from peer.usage.readers.registry import Rank, reader
from peer.usage.records.ledger import Ledger
from peer.usage.records.source import MY_PHONE, THIS_COMPUTER, Index, Source
from ppmars.errors import Failure

_RUNS_ON = {
    STAYFREE: MY_PHONE,
    APP_USAGE: MY_PHONE,
    MANICTIME: THIS_COMPUTER,
    RESCUETIME: THIS_COMPUTER,
}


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
    return _sources([Body("", rows, _signed(found, rows), file, delimiter == ",")], file)


@reader("workbook", lambda file: file.kind == "workbook")
def read_workbook(file: Input) -> list[Source]:
    workbook = sheets.from_workbook(file.data)
    tables = [
        Body(name, rows, _signed(found, rows, name), file, points=False)
        for name, rows in workbook.items()
        if not trackers.counts_other_things(name) and (found := layout.find(rows, file.hints))
    ]
    if not tables:
        raise layout.missing(max(workbook.values(), key=len, default=[]), file.hints)
    # Beside a real table, one with no heading for its apps is a pivot table of the same use.
    tables = [table for table in tables if not table.is_pivot()] or tables
    counts = [t.sheet for t in tables if t.layout.format == STAYFREE and t.holds_counts()]
    others = set(counts) - set(trackers.launch_sheets(counts))
    return _sources([table for table in tables if table.sheet not in others], file)


def _signed(found: Layout, rows: list[Row], sheet: str = "") -> Layout:
    """A tracker's headings change with its version and its language."""
    if found.format != TABLE:
        return found
    if found.days and layout.heading(sheet) in ("usage time", "usage count"):
        return replace(found, format=STAYFREE)
    return replace(found, format=trackers.signed(rows) or TABLE)


def _sources(tables: Sequence[Body], file: Input) -> list[Source]:
    ledgers: dict[str, Ledger] = {}
    index = Index(format="permissions table", name="permissions")
    titles = tables[0].remarks() if len(tables) == 1 else []
    named = periods.named(file.path, titles, file.hints.dates)
    for table in tables:
        entries, period = table.entries(), table.period() or named
        timed = any(entry.when and entry.when.time() != datetime.min.time() for entry in entries)
        for row, when, amount in entries:
            device = names.tidy(table.text(row, "device"))
            if (ledger := ledgers.get(device.casefold())) is None:
                ledger = ledgers[device.casefold()] = _ledger(table.layout.format, device, file)
            key = when.isoformat()[: None if timed else 10] if when else period
            ledger.add(table.note(ledger, row), key, amount)
        if "permissions" in table.layout.columns:
            # Beside usage, they are facts about my own apps, and must go when those are hidden.
            for row in table.rows:
                device = names.tidy(table.text(row, "device"))
                if owner := ledgers.get(device.casefold()) if entries else index:
                    table.note_permissions(owner, row)
    if "" in ledgers and len(ledgers) > 1:  # or it would be taken for one of the named devices
        ledgers[""].device = ledgers[""].name
    return [*ledgers.values(), *([index] if index.facts else [])]


def _ledger(kind: str, device: str, file: Input) -> Ledger:
    return Ledger(
        format=kind,
        name=names.tidy(file.path.stem) if kind == TABLE else kind.casefold().replace(" ", "-"),
        device=device,
        presumed="" if trackers.is_browser(device) else _RUNS_ON.get(kind, ""),
        paths=[names.tidy(str(file.path.absolute()))],
    )
