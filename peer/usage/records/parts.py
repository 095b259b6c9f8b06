"""Adding up an app's use on one device, from records that may cover the same days."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import date, datetime
from operator import itemgetter

from peer.usage.behaviours import Part
from peer.usage.records.source import DAY, EPOCH

Amount = tuple[float | None, int | None]  # seconds, launches


def total(parts: Iterable[Part]) -> Amount:
    """The most that the parts show without counting any stretch of time twice."""
    ordered = sorted(parts, key=itemgetter(1))
    launches = _heaviest([(start, end, n) for start, end, _, n in ordered if n is not None])
    seconds = _heaviest([(start, end, s) for start, end, s, _ in ordered if s is not None])
    return seconds, None if launches is None else int(launches)


def added(amounts: Iterable[Amount]) -> Amount:
    seconds, launches = _columns(amounts)
    return sum(seconds) if seconds else None, sum(launches) if launches else None


def most(amounts: Iterable[Amount]) -> Amount:
    seconds, launches = _columns(amounts)
    return max(seconds, default=None), max(launches, default=None)


def day_number(day: str) -> int:
    return (date.fromisoformat(day) - EPOCH).days


def local_day(moment: int) -> float:
    """Days since 1970 on this computer's clock, the best guess at the zone of a table's dates."""
    try:
        offset = datetime.fromtimestamp(moment // 1000).astimezone().utcoffset()
    except (OverflowError, OSError, ValueError):  # from a clock that was far off
        offset = None
    return (moment + (offset.total_seconds() * 1000 if offset else 0)) / DAY


def _heaviest(parts: list[tuple[float, float, float]]) -> float | None:
    """Weighted interval scheduling, on parts in the order of their ends."""
    ends, best = [end for _, end, _ in parts], [0.0]
    for n, (start, _, amount) in enumerate(parts):
        best.append(max(best[-1], amount + best[bisect_right(ends, start, hi=n)]))
    return best[-1] if parts else None


def _columns(amounts: Iterable[Amount]) -> tuple[list[float], list[int]]:
    pairs = list(amounts)
    return [s for s, _ in pairs if s is not None], [n for _, n in pairs if n is not None]
