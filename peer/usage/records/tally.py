"""A source of running totals, as an operating system or Steam keeps them.

Such counters cover an unknown period, and may be scaled down or reset. So a later reading never
adds to an earlier one: the larger stands.
"""

from collections.abc import Callable, Mapping, Set
from typing import Self

import msgspec

from peer.usage.behaviours import Use
from peer.usage.records import parts
from peer.usage.records.source import Source


class Count(msgspec.Struct, frozen=True, omit_defaults=True):
    """Days are counted from 1970; None is "not shown"."""

    seconds: float | None = None
    launches: int | None = None
    days: frozenset[int] = frozenset()  # every day of use, if the source lists them
    last: int | None = None  # the last day of use, if it gives only that


class Tally(Source):
    counts: dict[str, Count] = msgspec.field(default_factory=dict)
    of_account: bool = False  # every device of mine holds the same counts

    def assign(self, device: str) -> None:
        if not self.of_account:
            super().assign(device)

    def add(self, app: str, count: Count) -> None:
        """Within one reading, the entries of one app add up."""
        self.counts[app] = _join(self.counts.get(app, Count()), count, parts.added)

    def absorb(self, newer: Self) -> None:
        super().absorb(newer)
        for app, count in newer.counts.items():
            self.counts[app] = _join(self.counts.get(app, Count()), count, parts.most)

    def rekey(self, keys: Mapping[str, str]) -> None:
        super().rekey(keys)
        old, self.counts = self.counts, {}
        for app, count in old.items():
            self.add(keys.get(app, app), count)

    def uses(self, hidden: Set[str]) -> dict[str, Use]:
        return {
            app: Use(count.seconds, count.launches, count.days, count.last)
            for app, count in self.counts.items()
            if app not in hidden
        }


def _join(one: Count, other: Count, how: Callable[[list[parts.Amount]], parts.Amount]) -> Count:
    amount = how([(one.seconds, one.launches), (other.seconds, other.launches)])
    return Count(*amount, one.days | other.days, max(one.last or 0, other.last or 0) or None)
