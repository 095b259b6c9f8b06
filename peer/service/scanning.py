"""Scanning: importing what this computer already records, and doing so again each day.

A stored source names the place that it was scanned from. The daily scan only brings such sources
up to date, so one that was forgotten, skipped or never asked for cannot come by itself.
"""

import time
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from peer.service.usage import Imported, Usage
from peer.usage import store
from ppmars import storage
from ppmars.errors import Failure

if TYPE_CHECKING:
    from peer.usage.records.source import Source
    from peer.usage.scan.computer import Computer
    from peer.usage.scan.gathering import Gathered

TIMES = "usage/scanned.json"  # place -> when it was last read
DAILY = 23.5 * 3600  # a little less, so that an hourly call does not drift


class Found(msgspec.Struct, frozen=True):
    """A place in which this computer has records."""

    name: str
    gives: str
    chosen: bool


class Unread(msgspec.Struct, frozen=True):
    source: str
    why: str


class Scanned(msgspec.Struct, frozen=True):
    imported: Imported
    unread: list[Unread]


class Scan:
    """Making one only looks where the records are. `run` reads those that are chosen.

    Shell history is chosen only with `shell`, or by its name in `only`.
    """

    def __init__(
        self,
        home: Path,
        *,
        only: Collection[str] = (),
        skip: Collection[str] = (),
        shell: bool = False,
        computer: "Computer | None" = None,
    ) -> None:
        from peer.usage.scan import gathering
        from peer.usage.scan.places import PLACES, SHELL

        every = [place.name for place in PLACES]
        if unknown := [name for name in (*only, *skip) if name not in every]:
            raise Failure(f"A scan has no source {unknown[0]}. It has {', '.join(every)}.")
        wanted = {*(only or set(every) - {SHELL}), *[SHELL] * shell} - {*skip}
        readings = gathering.look(every, computer)
        self._home, self._skip = home, skip
        self._readings = {name: readings[name] for name in readings if name in wanted}
        self._absent = [name for name in dict.fromkeys(only) if name in wanted - readings.keys()]
        self.found = [
            Found(p.name, p.gives, p.name in wanted) for p in PLACES if p.name in readings
        ]

    def run(self) -> Scanned:
        from peer.usage.scan import gathering

        gathered = gathering.gather(self._readings)
        with store.editing(self._home) as stored:
            _stop_following(source for source in stored if source.scanned in self._skip)
            added = [pair for place in gathered for pair in _keep(stored, place, place.sources)]
        _note_times(self._home, self._readings, dropped=self._skip)
        absent = [Unread(name, "This computer has no such record.") for name in self._absent]
        return Scanned(Usage(self._home).imported(added), _unread(gathered) + absent)


def refresh(home: Path, computer: "Computer | None" = None) -> list[Unread]:
    """Read again what was scanned a day ago or more. If nothing was, this reads one small file."""
    now = time.time()
    due = {place for place, at in _times(home).items() if not 0 <= now - at < DAILY}
    if not due:
        return []
    from peer.usage import history
    from peer.usage.scan import gathering
    from peer.usage.scan.places import ACTIVITYWATCH

    # A node follows ActivityWatch by its port, and fetches only what is new.
    wanted = due & {source.scanned for source in history.load(home)} - {ACTIVITYWATCH}
    _note_times(home, wanted, dropped=due - wanted)
    if not (gathered := gathering.gather(gathering.look(wanted, computer))):
        return []
    with store.editing(home) as stored:
        followed = set(map(_identity, stored))  # the user may have forgotten one meanwhile
        for place in gathered:
            _keep(stored, place, [s for s in place.sources if _identity(s) in followed])
    return _unread(gathered)


def was_offered(home: Path) -> bool:
    """Whether the user has scanned, or has declined to."""
    return (home / TIMES).exists()


def decline(home: Path) -> None:
    _note_times(home, ())


def _keep(
    stored: list["Source"], place: "Gathered", sources: Iterable["Source"]
) -> list[tuple["Source", bool]]:
    from peer.usage import history
    from peer.usage.records.source import Installed

    added = []
    for source in sources:
        kept, known = history.add(stored, source)
        kept.scanned = place.name
        if isinstance(source, Installed) and not place.faults:  # what is not listed was removed
            kept.facts = source.facts
        added.append((kept, known))
    return added


def _stop_following(sources: Iterable["Source"]) -> None:
    from peer.usage.records.timeline import Timeline

    for source in sources:
        source.scanned = ""
        if isinstance(source, Timeline):
            source.port = None


def _identity(source: "Source") -> tuple[str, str, str]:
    return source.scanned, source.format, source.device


def _unread(gathered: Iterable["Gathered"]) -> list[Unread]:
    return [Unread(place.name, why) for place in gathered for why in place.faults]


def _times(home: Path) -> dict[str, float]:
    return storage.load(home / TIMES, dict[str, float]) or {}


def _note_times(home: Path, read: Iterable[str], dropped: Collection[str] = ()) -> None:
    with storage.locked(home / TIMES):
        times = _times(home) | dict.fromkeys(read, time.time())
        storage.save(home / TIMES, {place: times[place] for place in times if place not in dropped})
