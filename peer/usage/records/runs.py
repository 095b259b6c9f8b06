"""Stretches of time, from events. Every list of runs here is in order and free of overlaps."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter

Event = tuple[int, int, int]  # start, length, the app's number
Run = tuple[int, int, int]  # start, end, the app's number

_EVER = 2**63
_LONGEST_UNWATCHED = 3_600_000


def joined(events: list[Event], fill: int) -> Iterator[Run]:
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


def within(runs: Iterable[Run], periods: list[Run]) -> Iterator[Run]:
    """The parts of the runs that fall in the periods."""
    n, opens, closes = 0, -_EVER, -_EVER
    for run in runs:
        start, end, app = run
        if opens <= start and end < closes:  # by far the usual case
            yield run
        elif end > opens:  # or else it lies before the next period
            n = bisect_right(periods, start, lo=n, key=itemgetter(1))
            while n < len(periods) and periods[n][0] < end:
                yield max(start, periods[n][0]), min(end, periods[n][1]), app
                if periods[n][1] > end:
                    break
                n += 1
            opens, closes, _ = periods[n] if n < len(periods) else (_EVER, _EVER, 0)


def between(periods: Iterable[Run]) -> list[Run]:
    """All the time outside the periods."""
    bounded = [(-_EVER, -_EVER, 0), *periods, (_EVER, _EVER, 0)]
    return [(one[1], other[0], 0) for one, other in pairwise(bounded) if one[1] < other[0]]


def changing(runs: Iterable[Run], gaps: list[Run], fill: int, apps: int) -> Iterator[Run]:
    """The runs in those gaps in which the window kept changing, among that many apps or more.

    Some watchers write nothing while the person is away, and others just stop. Only changes show
    that someone was there, and a window that then stayed in front for over an hour does not.
    """
    brief = (run for run in within(runs, gaps) if fill < run[1] - run[0] <= _LONGEST_UNWATCHED)
    for _, group in groupby(brief, lambda run: bisect_right(gaps, run[0], key=itemgetter(0))):
        if len(found := list(group)) >= 3 and len({app for _, _, app in found}) >= apps:
            yield from found
