"""Stretches of time, from events. Every list of runs here is in order and free of overlaps."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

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
    ends = [end for _, end, _ in periods]
    opens = closes = -_EVER
    for run in runs:
        start, end, app = run
        if opens <= start and end < closes:  # by far the usual case
            yield run
            continue
        for n in range(bisect_right(ends, start), len(periods)):
            opens, closes, _ = periods[n]
            if opens >= end:
                break
            yield max(start, opens), min(end, closes), app


def between(periods: Iterable[Run]) -> list[Run]:
    """All the time outside the periods."""
    bounded = [(-_EVER, -_EVER, 0), *periods, (_EVER, _EVER, 0)]
    return [(one[1], other[0], 0) for one, other in pairwise(bounded) if one[1] < other[0]]


def changing(runs: Iterable[Run], gaps: list[Run], fill: int, apps: int) -> Iterator[Run]:
    """The runs in those gaps in which the window kept changing, among that many apps or more.

    Some watchers write nothing while the person is away, and others just stop. Only changes show
    that someone was there, and a window that then stayed in front for over an hour does not.
    """
    starts = [start for start, _, _ in gaps]
    brief = (run for run in within(runs, gaps) if fill < run[1] - run[0] <= _LONGEST_UNWATCHED)
    for _, group in groupby(brief, lambda run: bisect_right(starts, run[0])):
        if len(found := list(group)) >= 3 and len({app for _, _, app in found}) >= apps:
            yield from found
