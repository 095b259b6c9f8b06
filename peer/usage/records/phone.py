"""A source of Android's own totals, for daily, weekly, monthly and yearly periods.

The four series cover the same use, so they are never added to each other. Periods of one series
follow one another, so those are.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Set
from typing import NamedTuple, Self

import msgspec

from peer.usage.behaviours import Part, Use
from peer.usage.records.parts import added, local_day
from peer.usage.records.source import DAY, Source

LENGTHS = {"daily": DAY, "weekly": 7 * DAY, "monthly": 30 * DAY, "yearly": 365 * DAY}
_CLOCK_SHIFT = DAY // 24  # Android moves its periods when its clock is corrected


class Total(NamedTuple):
    seconds: float
    launches: int | None
    last: int | None  # day of the last use


class Period(msgspec.Struct):
    series: str
    start: int | None
    totals: dict[str, Total] = {}

    def add(self, app: str, total: Total) -> None:
        """Several packages may be one app."""
        self.totals[app] = _sum([self.totals[app], total]) if app in self.totals else total

    def repeats(self, other: Self) -> bool:
        if self.series != other.series or self.start is None or other.start is None:
            return (self.series, self.start) == (other.series, other.start)
        return abs(self.start - other.start) < LENGTHS[self.series] // 10

    def parts(self, total: Total) -> list[Part]:
        """When an app's total was spent, if the period's start or the app's last use tells."""
        length = LENGTHS[self.series] // DAY
        if self.start is not None:
            start = local_day(self.start)
            end = min(max(total.last or math.inf, math.floor(start)) + 1, start + length)
        elif total.last:
            start, end = total.last - length, total.last + 1
        else:
            return []
        return [(start, end, total.seconds, total.launches)]


class Phone(Source):
    periods: list[Period] = msgspec.field(default_factory=list)
    # When each period that the phone keeps began, to the millisecond: this tells phones apart.
    starts: set[int] = msgspec.field(default_factory=set)

    def continues(self, stored: Self) -> bool:
        if self.device:
            return super().continues(stored)
        if self.starts & stored.starts:
            return True
        shifts = (abs(a - b) for a in self.starts for b in stored.starts)
        ours, theirs = self._used(), stored._used()
        alike = len(ours & theirs) >= 0.8 * min(len(ours), len(theirs))
        return alike and min(shifts, default=0) < _CLOCK_SHIFT

    def absorb(self, newer: Self) -> None:
        super().absorb(newer)
        self.starts |= newer.starts
        for period in newer.periods:
            stored = next(filter(period.repeats, self.periods), None)
            if stored is None:
                self.periods.append(period)
                continue
            for app, total in period.totals.items():
                if total.seconds >= stored.totals.get(app, total).seconds:
                    stored.totals[app] = total

    def rekey(self, keys: Mapping[str, str]) -> None:
        super().rekey(keys)
        for period in self.periods:
            old, period.totals = period.totals, {}
            for app, total in old.items():
                period.add(keys.get(app, app), total)

    def uses(self, hidden: Set[str]) -> dict[str, Use]:
        """An app's amounts come from the series in which it has most time."""
        # A period with no known start may repeat any other, so it is a series of its own.
        series: dict[str, dict[tuple[str, bool], list[Total]]] = defaultdict(dict)
        placed: dict[str, list[Part]] = defaultdict(list)
        for period in self.periods:
            kind = period.series, period.start is None
            for app, total in period.totals.items():
                if app not in hidden:
                    series[app].setdefault(kind, []).append(total)
                    placed[app] += period.parts(total)
        until = max(self.starts) // DAY if self.starts else None
        uses = {}
        for app, own in series.items():
            totals = [total for totals in own.values() for total in totals]
            fullest = max(map(_sum, own.values()), key=lambda t: (t.seconds, t.launches or 0))
            uses[app] = Use(
                fullest.seconds,
                fullest.launches,
                last=_sum(totals).last,
                returned=any(total.seconds < fullest.seconds for total in totals),
                until=until,
                parts=tuple(placed[app]),
            )
        return uses

    def _used(self) -> set[str]:
        return {app for period in self.periods for app in period.totals}


def _sum(totals: list[Total]) -> Total:
    seconds, launches = added((total.seconds, total.launches) for total in totals)
    return Total(seconds or 0.0, launches, max((t.last for t in totals if t.last), default=None))
