"""A source of Android's own totals, for daily, weekly, monthly and yearly periods.

The four series cover the same use, so they are never added to each other. Periods of one series
follow one another, so those are.
"""

from collections import defaultdict
from collections.abc import Set
from typing import NamedTuple, Self

import msgspec

from peer.usage.behaviours import Use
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

    def repeats(self, other: Self) -> bool:
        if self.series != other.series or self.start is None or other.start is None:
            return (self.series, self.start) == (other.series, other.start)
        return abs(self.start - other.start) < LENGTHS[self.series] // 10


class Phone(Source):
    periods: list[Period] = msgspec.field(default_factory=list)
    # When each period that the phone keeps began, to the millisecond: this tells phones apart.
    starts: set[int] = msgspec.field(default_factory=set)

    def continues(self, stored: Self) -> bool:
        if self.device:
            return self.device == stored.device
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

    def uses(self, hidden: Set[str]) -> dict[str, Use]:
        # A period with no known start may repeat any other, so it is a series of its own.
        series: dict[tuple[str, bool], dict[str, list[Total]]] = {}
        everywhere = defaultdict(list)
        for period in self.periods:
            apps = series.setdefault((period.series, period.start is None), {})
            for app, total in period.totals.items():
                if app not in hidden:
                    apps.setdefault(app, []).append(total)
                    everywhere[app].append(total)
        fullest = sorted(
            series.values(), key=lambda apps: -sum(t.seconds for ts in apps.values() for t in ts)
        )
        uses = {}
        for app, totals in everywhere.items():
            counted = next(apps[app] for apps in fullest if app in apps)
            seconds = sum(total.seconds for total in counted)
            launches = [total.launches for total in counted if total.launches is not None]
            uses[app] = Use(
                seconds,
                sum(launches) if launches else None,
                last=max((total.last for total in totals if total.last), default=None),
                returned=any(total.seconds < seconds for total in totals),
            )
        return uses

    def _used(self) -> set[str]:
        return {app for period in self.periods for app in period.totals}
