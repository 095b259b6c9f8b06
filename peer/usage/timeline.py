"""A source that knows when each app was in front: ActivityWatch and Screen Time.

The events themselves are stored. Daily totals could not be merged with an export that starts in
the middle of a day, and would carry traces of a hidden app in its neighbours' time and launches.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from itertools import chain, repeat
from operator import add
from typing import Self

from msgspec import field

from peer.behaviours import Use
from peer.usage.source import DAY, Source

Spans = list[int]  # start, length, start, length, ...
Run = tuple[int, int, str]  # start, end, app


class Timeline(Source):
    spans: dict[str, Spans] = field(default_factory=dict)
    active: Spans | None = None  # when someone was at the keyboard, if that was recorded
    fill: int = 0  # gaps up to this long are shared between the events on either side
    port: int | None = None  # of the local server that a running node reads again

    def absorb(self, newer: Self) -> None:
        super().absorb(newer)
        for app, spans in newer.spans.items():
            self.spans[app] = _union(self.spans.get(app, []), spans)
        if newer.active is not None:
            self.active = _union(self.active or [], newer.active)
        self.fill = max(self.fill, newer.fill)
        self.port = newer.port or self.port

    def latest(self) -> int:
        return max((max(spans[::2]) for spans in self.spans.values()), default=0)

    def uses(self, hidden: Set[str]) -> dict[str, Use]:
        shown = [app for app in self.spans if app not in hidden]
        events = sorted(chain.from_iterable(_events(self.spans[app], app) for app in shown))
        runs = _runs(events, self.fill)
        if self.active is not None:
            runs = _within(runs, list(_runs(sorted(_events(self.active, "")), self.fill)))
        time, launches = dict.fromkeys(shown, 0), dict.fromkeys(shown, 0)
        days, previous = defaultdict(set), None
        for start, end, app in runs:
            time[app] += end - start
            launches[app] += app != previous
            days[app].add(start // DAY)
            previous = app
        return {app: Use(time[app] / 1000, launches[app], frozenset(days[app])) for app in shown}


def _events(spans: Spans, app: str) -> Iterator[Run]:
    starts = spans[::2]
    return zip(starts, map(add, starts, spans[1::2]), repeat(app))


def _union(stored: Spans, newer: Spans) -> Spans:
    """An event that was still going on at the last export comes again, longer."""
    lengths = dict(zip(stored[::2], stored[1::2], strict=True))
    for start, length in zip(newer[::2], newer[1::2], strict=True):
        if length > lengths.get(start, -1):
            lengths[start] = length
    return list(chain.from_iterable(lengths.items()))


def _runs(events: list[Run], fill: int) -> Iterator[Run]:
    """Sorted events without overlaps or short gaps, and with an app's neighbours joined."""
    if not events:
        return
    begin, until, current = events[0]
    for start, end, app in events:
        gap = start - until
        if app == current and gap <= fill:
            until = max(until, end)
        elif end >= until:
            if gap <= fill:
                start = until = until + max(gap, 0) // 2
            yield begin, until, current
            begin, until, current = start, end, app
    yield begin, until, current


def _within(runs: Iterable[Run], periods: list[Run]) -> Iterator[Run]:
    """The parts of the runs that fall in the periods. Both are in order and free of overlaps."""
    first, count = 0, len(periods)
    for start, end, app in runs:
        while first < count and periods[first][1] <= start:
            first += 1
        at = first
        while at < count and periods[at][0] < end:
            yield max(start, periods[at][0]), min(end, periods[at][1]), app
            at += 1
