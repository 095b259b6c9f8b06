"""A source of running totals, as an operating system or Steam keeps them.

Such counters cover an unknown period, and may be scaled down or reset. So a later reading never
adds to an earlier one: the larger stands.
"""

from collections.abc import Callable, Set
from typing import Self

import msgspec

from peer.usage.behaviours import Use
from peer.usage.records.source import Source


class Count(msgspec.Struct, frozen=True, omit_defaults=True):
    """Days are counted from 1970; None is "not shown"."""

    seconds: float | None = None
    launches: int | None = None
    days: frozenset[int] = frozenset()  # every day of use, if the source lists them
    last: int | None = None  # the last day of use, if it gives only that


class Tally(Source):
    counts: dict[str, Count] = msgspec.field(default_factory=dict)

    def add(self, app: str, count: Count) -> None:
        """Within one reading, the entries of one app add up."""
        self.counts[app] = _join(self.counts.get(app, Count()), count, sum)

    def absorb(self, newer: Self) -> None:
        super().absorb(newer)
        for app, count in newer.counts.items():
            self.counts[app] = _join(self.counts.get(app, Count()), count, max)

    def uses(self, hidden: Set[str]) -> dict[str, Use]:
        return {
            app: Use(count.seconds, count.launches, count.days, count.last)
            for app, count in self.counts.items()
            if app not in hidden
        }


def _join(one: Count, other: Count, how: Callable[[list[float]], float]) -> Count:
    seconds = [count.seconds for count in (one, other) if count.seconds is not None]
    launches: list[float] = [n for n in (one.launches, other.launches) if n is not None]
    return Count(
        how(seconds) if seconds else None,
        int(how(launches)) if launches else None,
        one.days | other.days,
        max(one.last or 0, other.last or 0) or None,
    )
