"""A source of amounts, each for a moment, a day or no stated time: tables and Takeout."""

import re
from collections import defaultdict
from collections.abc import Iterable, Set
from datetime import date
from pathlib import PurePath
from typing import Self

from msgspec import field

from peer.usage.behaviours import Use
from peer.usage.records.source import EPOCH, Source

Amount = tuple[float | None, int | None]  # seconds, launches

UNDATED = ""


class Ledger(Source):
    # app -> ISO day, ISO moment or UNDATED -> amount
    rows: dict[str, dict[str, Amount]] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)

    def add(self, app: str, when: str, amount: Amount) -> None:
        rows = self.rows.setdefault(app, {})
        rows[when] = _sum([rows[when], amount]) if when in rows else amount

    def continues(self, stored: Self) -> bool:
        """Tables seldom name their device. Two exports of one device agree where they overlap."""
        if self.device:
            return self.device == stored.device
        if set(self.paths) & set(stored.paths):
            return True
        unfinished = {self._last_day(), stored._last_day()} - {UNDATED}
        agree, dated = [], False
        for app in self.rows.keys() & stored.rows.keys():
            for when in self.rows[app].keys() & stored.rows[app].keys():
                same = _agree(self.rows[app][when], stored.rows[app][when])
                if same or when[:10] not in unfinished:
                    agree.append(same)
                    dated |= when != UNDATED
        if agree and 2 * sum(agree) >= len(agree):
            return True
        if dated or stored.device:
            return False
        follows = self._last_day() and stored._last_day() and self.rows.keys() & stored.rows.keys()
        return bool(follows or self._titles() & stored._titles())

    def absorb(self, newer: Self) -> None:
        """A dated amount only grows, as a day fills. An undated one is whatever was said last."""
        super().absorb(newer)
        self.paths = sorted({*self.paths, *newer.paths})
        for app, rows in newer.rows.items():
            stored = self.rows.setdefault(app, {})
            for when, amount in rows.items():
                stored[when] = _most([stored[when], amount]) if when and when in stored else amount

    def uses(self, hidden: Set[str]) -> dict[str, Use]:
        return {app: _use(rows) for app, rows in self.rows.items() if app not in hidden}

    def _last_day(self) -> str:
        return max((max(rows) for rows in self.rows.values()), default=UNDATED)[:10]

    def _titles(self) -> set[str]:
        """File names without what repeated saving adds: `usage (1)`, `usage-2024-03`."""
        if self.format != "table":
            return {self.format}
        stems = (PurePath(path).stem.lower() for path in self.paths)
        return {re.sub(r"\(\d+\)|\d{2,}|copy|[\W_]", "", stem) for stem in stems}


def _use(rows: dict[str, Amount]) -> Use:
    """A total, daily rows and timed rows from one device describe the same use: never add them."""
    timed, daily = defaultdict(list), {}
    for when, amount in rows.items():
        if len(when) > 10:
            timed[when[:10]].append(amount)
        elif when:
            daily[when] = amount
    for day, amounts in timed.items():
        daily[day] = _most([_sum(amounts), daily.get(day, (None, None))])
    seconds, launches = _most([_sum(daily.values()), rows.get(UNDATED, (None, None))])
    days = ((date.fromisoformat(day) - EPOCH).days for day in daily if any(daily[day]))
    return Use(seconds, launches, frozenset(days))


def _agree(one: Amount, other: Amount) -> bool:
    pairs = zip(one, other, strict=True)
    return all(abs(a - b) < 0.5 for a, b in pairs if a is not None and b is not None)


def _sum(amounts: Iterable[Amount]) -> Amount:
    seconds, launches = _columns(amounts)
    return sum(seconds) if seconds else None, sum(launches) if launches else None


def _most(amounts: Iterable[Amount]) -> Amount:
    seconds, launches = _columns(amounts)
    return max(seconds, default=None), max(launches, default=None)


def _columns(amounts: Iterable[Amount]) -> tuple[list[float], list[int]]:
    pairs = list(amounts)
    return [s for s, _ in pairs if s is not None], [n for _, n in pairs if n is not None]
