"""Using, reflection and correlation behaviour (UB, RB, CB), and the trust that they give.

PPMARS takes the three from an earlier paper whose formulas need signals that no source records,
so these are our own. Each lies in [0, 1], and is NEUTRAL where the sources cannot show it.

A member's answer is visible when it flips, so trust is built to stand still: it is flat from
NEUTRAL upwards, moves in steps below that, and takes the time from the data, never from a clock.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

NEUTRAL = 0.5
STEPS = 4
SECONDS_PER_LAUNCH = 60  # stands in for whichever of the two a source lacks

Part = tuple[
    float, float, float | None, int | None
]  # from and until (local days), seconds, launches


class Use(NamedTuple):
    """What one device shows of one app. Days are counted from 1970; None is "not shown"."""

    seconds: float | None = None
    launches: int | None = None
    days: frozenset[int] = frozenset()  # every day of use
    last: int | None = None  # from a source that gives only the last day
    returned: bool = False  # such a source shows use in an earlier period too
    until: int | None = None  # the record is complete up to this day, whatever was used
    parts: tuple[Part, ...] = ()  # as much of the use as the source can place in time

    @property
    def last_day(self) -> int | None:
        return max(self.days, default=self.last)


class Behaviours(NamedTuple):
    seconds: float | None
    launches: int | None
    ub: float
    rb: float
    cb: float
    trust: float


def assess(
    devices: Iterable[Mapping[str, Use]], kinds: Mapping[str, frozenset[str]]
) -> dict[str, Behaviours]:
    """The behaviours of every app on the devices. The caller has removed hidden apps."""
    seen: dict[str, list[tuple[Use, int]]] = defaultdict(list)
    for device in devices:
        today = max((use.last_day or 0 for use in device.values()), default=0)
        for app, use in device.items():
            seen[app].append((use, today))
    time = {app: sum(_seconds(use) for use, _ in uses) for app, uses in seen.items()}
    leaders: dict[str, list[str]] = defaultdict(list)
    for app in sorted(time, key=time.__getitem__, reverse=True):
        for kind in kinds.get(app, ()):
            leaders[kind].append(app)

    result = {}
    for app, uses in seen.items():
        rivals = [time[a] for kind in kinds.get(app, ()) for a in leaders[kind][:2] if a != app]
        ub = using(uses)
        rb = max(reflection(use, today) for use, today in uses)
        cb = correlation(time[app], max(rivals, default=0))
        seconds = [use.seconds for use, _ in uses if use.seconds is not None]
        launches = [use.launches for use, _ in uses if use.launches is not None]
        totals = sum(seconds) if seconds else None, sum(launches) if launches else None
        result[app] = Behaviours(*totals, ub, rb, cb, trust(ub, rb, cb))
    return result


def using(uses: Sequence[tuple[Use, int]]) -> float:
    """How much, how often and how regularly. Five minutes in five launches are NEUTRAL."""
    parts = [
        _scale(sum(_seconds(use) for use, _ in uses), 30, 3000),
        _scale(sum(_launches(use) for use, _ in uses), 1, 25),
    ]
    weeks = [{(today - day) // 7 for day in use.days} for use, today in uses]
    if shares := [len(ago) / (max(ago) + 1) for ago in weeks if max(ago, default=0) >= 2]:
        parts.append(max(shares))
    return geometric_mean(parts) if all(parts) else 0.0


def reflection(use: Use, today: int) -> float:
    """Whether use held up after the first tries, and has not stopped since."""
    if (last := use.last_day) is None:
        return NEUTRAL
    held, pause = 1.0 if use.returned else NEUTRAL, 14.0
    if use.days:
        first = min(use.days)
        if today - first >= 3:
            held = min(1, (last - first) / min(today - first, 7))
        usual_gap = (last - first) / max(len(use.days) - 1, 1)
        pause = min(max(2 * usual_gap, 10), 45)
    return min(held, 1 - _scale(today - last, pause, 4 * pause))


def correlation(seconds: float, rival: float) -> float:
    """An app's share of the time that it and its most used rival have together."""
    return seconds / (seconds + rival) if rival else NEUTRAL


def trust(ub: float, rb: float, cb: float) -> float:
    """CB only tips the balance: a second browser in steady use is still trusted."""
    used = min(1, ub / NEUTRAL * (0.9 + 0.2 * cb))
    kept = min(1, rb / NEUTRAL)
    return round(STEPS * used * kept) / STEPS


def _seconds(use: Use) -> float:
    return (use.launches or 0) * SECONDS_PER_LAUNCH if use.seconds is None else use.seconds


def _launches(use: Use) -> float:
    launches = (use.seconds or 0) / SECONDS_PER_LAUNCH if use.launches is None else use.launches
    return max(launches, len(use.days))


def _scale(value: float, low: float, high: float) -> float:
    """0 up to `low`, 1 from `high`, and logarithmic between."""
    return min(1, math.log(max(value, low) / low) / math.log(high / low))
