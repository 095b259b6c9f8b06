"""A source that knows when each app was in front: ActivityWatch and Screen Time.

The events themselves are stored. Daily totals could not be merged with an export that starts in
the middle of a day, and would carry traces of a hidden app in its neighbours' time and launches.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from itertools import groupby
from typing import NamedTuple, Self

from msgspec import field

from peer.usage import names
from peer.usage.behaviours import Part, Use
from peer.usage.records import runs
from peer.usage.records.parts import local_day
from peer.usage.records.runs import Event, Run
from peer.usage.records.source import DAY, MY_PHONE, Source

NEW_LAUNCH = DAY // 2  # after such a pause, coming back to the same app is a launch too
OWN_LAUNCH = 60_000  # the same, where other apps may not be looked at

# What a watcher records when it cannot tell the app, and why.
_STAND_INS = {
    "unknown": "the watcher could not see the window. On Wayland, use awatcher",
    "ApplicationFrameHost.exe": "Windows shows Store apps under that one name",
    "Electron": "several apps go by that one name",
}


class _Presence(NamedTuple):
    active: list[Run]
    unwatched: list[Run]


class Timeline(Source):
    apps: dict[str, int] = field(default_factory=dict)  # numbered from 0
    events: list[Event] = field(default_factory=list)
    active: list[Event] | None = None  # when someone was at the keyboard, if that was recorded
    away: list[Event] | None = None  # when nobody was. With None, that is all other time
    fill: int = 0  # gaps up to this long are shared between the events on either side
    port: int | None = None  # of the local server that a running node reads again

    def number(self, name: str, label: str = "", scheme: str | None = None) -> int:
        """Enter an app, and return the number that its events carry."""
        app = self.note(name, label, scheme) or self.note("unknown")
        return self.apps.setdefault(app, len(self.apps))

    def continues(self, stored: Self) -> bool:
        """A phone's new bucket is filled from the same Android history as its old one."""
        if super().continues(stored):
            return True
        return self.presumed == MY_PHONE and len(self._starts() & stored._starts()) >= 2

    def absorb(self, newer: Self) -> None:
        super().absorb(newer)
        if newer.away is not None:
            self.away = _union(self._away_before(newer), newer.away)
        if newer.active is not None:
            self.active = _union(self.active or [], newer.active)
        ours = [self.apps.setdefault(app, len(self.apps)) for app in newer.apps]
        self.events = _union(self.events, ((at, span, ours[n]) for at, span, n in newer.events))
        self.fill = max(self.fill, newer.fill)
        self.port = newer.port or self.port

    def rekey(self, keys: Mapping[str, str]) -> None:
        super().rekey(keys)
        old, self.apps = self.apps, {}
        ours = [self.apps.setdefault(keys.get(app, app), len(self.apps)) for app in old]
        if len(self.apps) < len(old):
            self.events = [(at, span, ours[n]) for at, span, n in self.events]

    def latest(self) -> int:
        return max(self.events)[0] if self.events else 0

    def remarks(self) -> list[str]:
        found = {name: app for name in _STAND_INS if (app := names.key(name)) in self.apps}
        uses = self.uses(set()) if found else {}
        return [
            f"{self.name}: {minutes:,.0f} min under {name} are left out, as {_STAND_INS[name]}."
            for name, app in found.items()
            if names.is_system(app) and (minutes := (uses[app].seconds or 0) / 60) >= 1
        ]

    def uses(self, hidden: Set[str]) -> dict[str, Use]:
        shown = [app not in hidden for app in self.apps]
        events = sorted(event for event in self.events if shown[event[2]])
        uses = _uses(self._attended(events, self._presence(), apps=2), NEW_LAUNCH)
        return {app: uses.get(n, Use(0.0, 0)) for app, n in self.apps.items() if shown[n]}

    def own_uses(self) -> dict[str, Use]:
        events: list[list[Event]] = [[] for _ in self.apps]
        for event in self.events:
            events[event[2]].append(event)
        presence = self._presence()
        uses: dict[int, Use] = {}
        for own in events:
            uses |= _uses(self._attended(sorted(own), presence, apps=1), OWN_LAUNCH - 1)
        return {app: uses.get(n, Use(0.0, 0)) for app, n in self.apps.items()}

    def _presence(self) -> _Presence | None:
        if self.active is None:
            return None
        watched = runs.joined(sorted([*self.active, *(self.away or [])]), self.fill)
        unwatched = [] if self.away is None else runs.between(watched)
        return _Presence(list(runs.joined(sorted(self.active), self.fill)), unwatched)

    def _attended(
        self, events: list[Event], presence: _Presence | None, apps: int
    ) -> Iterable[Run]:
        """The runs during which someone was there."""
        if presence is None:
            return runs.joined(events, self.fill)
        found = list(runs.joined(events, self.fill))
        seen = runs.within(found, presence.active)
        inferred = list(runs.changing(found, presence.unwatched, self.fill, apps))
        return heapq.merge(seen, inferred) if inferred else seen

    def _away_before(self, newer: Self) -> list[Event]:
        """Where only presence was stored, all else was absence, until the newer record begins."""
        if self.away is not None or self.active is None or not self.events:
            return self.away or []
        first, last = min(self.events)[0], max(at + span for at, span, _ in self.events)
        last = min([last, *(at for at, _, _ in newer.events)])
        return [(first, last - first, 0)] if first < last else []

    def _starts(self) -> set[tuple[int, str]]:
        apps = list(self.apps)
        return {(at, apps[n]) for at, _, n in self.events}


def _uses(found: Iterable[Run], pause: int) -> dict[int, Use]:
    """A launch is a change of app, or a return after the pause."""
    days: dict[int, set[int]] = defaultdict(set)
    amounts: dict[tuple[int, int], list[int]] = {}  # app and local day -> time and launches
    previous, left, day, midnight = None, 0, 0, -math.inf
    for start, end, app in found:
        if start >= midnight:
            day = math.floor(now := local_day(start))
            midnight = start + round((day + 1 - now) * DAY)
        if (amount := amounts.get((app, day))) is None:
            amount = amounts[app, day] = [0, 0]
        amount[0] += end - start
        amount[1] += app != previous or start - left > pause
        days[app].add(start // DAY)
        previous, left = app, end
    totals: dict[int, list[int]] = defaultdict(lambda: [0, 0])
    parts: dict[int, list[Part]] = defaultdict(list)
    for (app, day), (time, launches) in amounts.items():
        totals[app][0] += time
        totals[app][1] += launches
        parts[app].append((day, day + 1, time / 1000, launches))
    return {
        app: Use(time / 1000, launches, frozenset(days[app]), parts=tuple(parts[app]))
        for app, (time, launches) in totals.items()
    }


def _union(stored: list[Event], newer: Iterable[Event]) -> list[Event]:
    return [event for event, _ in groupby(sorted([*stored, *newer]))]
