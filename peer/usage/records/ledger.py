"""A source of amounts, each for a moment, some days or no stated time: tables and Takeout."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from itertools import pairwise
from pathlib import PurePath
from typing import Self

from msgspec import field

from peer.usage.behaviours import Part, Use
from peer.usage.records import parts
from peer.usage.records.parts import Amount, day_number
from peer.usage.records.source import DAY, Source

Rows = dict[str, Amount]

UNDATED = ""
AS_OF = "@"  # before the day that a table without dates is named for
UNTIL = "/"  # between the first and the last of several days
MONTH = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)

_SAVED_AGAIN = re.compile(
    rf"\(\d+\)|\d+[\W_]*{MONTH}([\W_]*\d+)*|{MONTH}([\W_]*\d+)+"
    r"|\d+([-_. ]\d+){2,}|\d\d+|copy|[\W_]"
)


class Ledger(Source):
    # app -> when -> amount. When is an ISO day or moment, DAY/DAY, @DAY or UNDATED.
    rows: dict[str, Rows] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)

    def add(self, app: str, when: str, amount: Amount) -> None:
        rows = self.rows.setdefault(app, {})
        rows[when] = parts.added([rows[when], amount]) if when in rows else amount

    def continues(self, stored: Self) -> bool:
        """Tables seldom name their device. Two exports of one device agree where they overlap."""
        if self.device and (stored.device or not self.presumed):
            return super().continues(stored)
        if not self.device and set(self.paths) & set(stored.paths):
            return True
        unfinished = {self._last_day(), stored._last_day()} - {UNDATED}
        agree, dated = [], False
        for app in self.rows.keys() & stored.rows.keys():
            ours, theirs = _comparable(self.rows[app]), _comparable(stored.rows[app])
            for when in ours.keys() & theirs.keys():
                same = _agree(ours[when], theirs[when])
                if same or _end(when) not in unfinished:
                    agree.append(same)
                    dated |= when != UNDATED
        if agree and 2 * sum(agree) >= len(agree) and (dated or not self._differ_by_day(stored)):
            return True
        if dated or self.device or stored.device:
            return False
        follows = self._last_day() and stored._last_day() and self.rows.keys() & stored.rows.keys()
        return bool(follows or self._titles() & stored._titles())

    def absorb(self, newer: Self) -> None:
        """A dated amount only grows, as a day fills. An undated one is whatever was said last."""
        super().absorb(newer)
        if newer.presumed:  # a tracker's later version names the device
            self.device = self.device or newer.device
        self.paths = sorted({*self.paths, *newer.paths})
        for app, rows in newer.rows.items():
            stored = self.rows.setdefault(app, {})
            for when, amount in rows.items():
                grows = when in stored and _is_dated(when)
                stored[when] = parts.most([stored[when], amount]) if grows else amount

    def rekey(self, keys: Mapping[str, str]) -> None:
        super().rekey(keys)
        old, self.rows = self.rows, {}
        for app, rows in old.items():
            for when, amount in rows.items():
                self.add(keys.get(app, app), when, amount)

    def uses(self, hidden: Set[str]) -> dict[str, Use]:
        shown = {app: rows for app, rows in self.rows.items() if app not in hidden}
        separate = _are_separate(shown.values())
        return {app: _use(rows, separate) for app, rows in shown.items()}

    def own_uses(self) -> dict[str, Use]:
        return {app: _use(rows, _are_separate([rows])) for app, rows in self.rows.items()}

    def _last_day(self) -> str:
        whens = {when for rows in self.rows.values() for when in rows}
        return max(map(_end, filter(_is_dated, whens)), default=UNDATED)

    def _differ_by_day(self, other: Self) -> bool:
        ours, theirs = _named_days(self.rows.values()), _named_days(other.rows.values())
        return bool(ours and theirs) and not set(ours) & set(theirs)

    def _titles(self) -> set[str]:
        """File names without what repeated saving adds: `usage (1)`, `usage-2024-03`."""
        if self.format != "table":
            return {self.format}
        return {_SAVED_AGAIN.sub("", PurePath(path).stem.lower()) for path in self.paths}


def _are_separate(apps: Iterable[Rows]) -> bool:
    """Whether tables named for different days each hold a period, and not a running total.

    A running total never falls and seldom loses an app, and only it can outgrow the period.
    """
    named = [{when: rows[when] for when in _named_days([rows])} for rows in apps]
    steps = list(pairwise(_named_days(named)))
    period = min((day_number(b[1:]) - day_number(a[1:]) for a, b in steps), default=0)
    if any((amount[0] or 0) * 1000 > period * DAY for rows in named for amount in rows.values()):
        return False
    falls = [
        _fell(rows[before], rows[after]) if after in rows else 0.5
        for rows in named
        for before, after in steps
        if before in rows
    ]
    return bool(falls) and 10 * sum(falls) >= len(falls)


def _use(rows: Rows, separate: bool) -> Use:
    """A total, daily rows and timed rows from one device describe the same use: never add them."""
    timed: dict[str, list[Amount]] = defaultdict(list)
    found: list[Part] = []
    for when, amount in rows.items():
        if "T" in when:
            timed[when[:10]].append(amount)
        elif _is_dated(when) or (when and separate):
            first = day_number(when.removeprefix(AS_OF)[:10])
            found.append((first, day_number(when[-10:]) + 1, *amount))
    for day, amounts in timed.items():
        found.append((day_number(day), day_number(day) + 1, *parts.added(amounts)))
    undated = [rows[when] for when in (UNDATED, *_named_days([rows])[-1:]) if when in rows]
    seconds, launches = parts.most([parts.total(found), *undated])
    used = [part for part in found if part[2] or part[3]]
    days = frozenset(int(end) - 1 for _, end, _, _ in used)
    if all(end - start == 1 for start, end, _, _ in used):
        return Use(seconds, launches, days, parts=tuple(found))
    returned = min(days) < max(start for start, _, _, _ in used)
    return Use(seconds, launches, last=max(days), returned=returned, parts=tuple(found))


def _named_days(apps: Iterable[Rows]) -> list[str]:
    return sorted({when for rows in apps for when in rows if when.startswith(AS_OF)})


def _comparable(rows: Rows) -> Rows:
    """A copy of a table may lack the day in its name."""
    latest = {UNDATED: rows[named[-1]]} if (named := _named_days([rows])) else {}
    return latest | {when: rows[when] for when in rows if not when.startswith(AS_OF)}


def _is_dated(when: str) -> bool:
    return when[:1].isdigit()


def _end(when: str) -> str:
    return when.rpartition(UNTIL)[2][:10]


def _pairs(one: Amount, other: Amount) -> list[tuple[float, float]]:
    return [(a, b) for a, b in zip(one, other, strict=True) if a is not None and b is not None]


def _agree(one: Amount, other: Amount) -> bool:
    return all(abs(a - b) < 0.5 for a, b in _pairs(one, other))


def _fell(before: Amount, after: Amount) -> bool:
    return any(b < a - 0.5 for a, b in _pairs(before, after))
