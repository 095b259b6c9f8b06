"""A source that knows when each app was in front: ActivityWatch and Screen Time.

The events themselves are stored. Daily totals could not be merged with an export that starts in
the middle of a day, and would carry traces of a hidden app in its neighbours' time and launches.
"""

from collections.abc import Iterable, Iterator, Set
from itertools import groupby
from typing import Self

from msgspec import field

from peer.usage.behaviours import Use
from peer.usage.records.source import DAY, Source

Event = tuple[int, int, int]  # start, length, the app's number
Run = tuple[int, int, int]  # start, end, the app's number


NEW_LAUNCH = DAY // 2  # after such a pause, coming back to the same app is a launch too


class Timeline(Source):
    apps: dict[str, int] = field(default_factory=dict)  # numbered from 0
    events: list[Event] = field(default_factory=list)
    active: list[Event] | None = None  # when someone was at the keyboard, if that was recorded
    fill: int = 0  # gaps up to this long are shared between the events on either side
    port: int | None = None  # of the local server that a running node reads again

    def number(self, name: str, label: str = "", scheme: str | None = None) -> int:
        """Enter an app, and return the number that its events carry."""
        app = self.note(name, label, scheme) or self.note("unknown")
        return self.apps.setdefault(app, len(self.apps))

    def absorb(self, newer: Self) -> None:
        super().absorb(newer)
        ours = [self.apps.setdefault(app, len(self.apps)) for app in newer.apps]
        self.events = _union(self.events, ((at, span, ours[n]) for at, span, n in newer.events))
        if newer.active is not None:
            self.active = _union(self.active or [], newer.active)
        self.fill = max(self.fill, newer.fill)
        self.port = newer.port or self.port

    def latest(self) -> int:
        return max(self.events)[0] if self.events else 0

    def uses(self, hidden: Set[str]) -> dict[str, Use]:
        shown = [app not in hidden for app in self.apps]
        runs = _runs(sorted(event for event in self.events if shown[event[2]]), self.fill)
        if self.active is not None:
            runs = _within(runs, _runs(sorted(self.active), self.fill))
        time, launches, previous, left = [0] * len(shown), [0] * len(shown), None, 0
        days: list[set[int]] = [set() for _ in shown]
        for start, end, app in runs:
            time[app] += end - start
            launches[app] += app != previous or start - left > NEW_LAUNCH
            days[app].add(start // DAY)
            previous, left = app, end
        return {
            app: Use(time[n] / 1000, launches[n], frozenset(days[n]))
            for app, n in self.apps.items()
            if shown[n]
        }


def _union(stored: list[Event], newer: Iterable[Event]) -> list[Event]:
    return [event for event, _ in groupby(sorted([*stored, *newer]))]


def _runs(events: list[Event], fill: int) -> Iterator[Run]:
    """Sorted events without overlaps or short gaps, and with an app's neighbours joined."""
    if not events:
        return
    begin, _, current = events[0]
    until = begin
    for start, length, app in events:
        end, gap = start + length, start - until
        if end < until:
            continue
        if app != current or gap > fill:
            if gap <= fill:
                start = until = until + gap // 2 if gap > 0 else until
            yield begin, until, current
            begin, current = start, app
        until = end
    yield begin, until, current


def _within(runs: Iterable[Run], periods: Iterator[Run]) -> Iterator[Run]:
    """The parts of the runs that fall in the periods. Both are in order and free of overlaps."""
    opens = closes = -(2**63)
    for run in runs:
        start, end, app = run
        if opens <= start and end < closes:  # by far the usual case
            yield run
            continue
        while opens < end:
            if start < closes:
                yield max(start, opens), min(end, closes), app
            if end <= closes:
                break
            if (period := next(periods, None)) is None:
                return
            opens, closes, _ = period
