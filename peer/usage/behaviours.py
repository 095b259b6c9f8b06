"""Using, reflection and correlation behaviour (UB, RB, CB), and the trust that they give.

PPMARS takes the three from an earlier paper whose formulas need signals that no source records,
so these are our own. Each lies in [0, 1], and is NEUTRAL where the sources cannot show it.

The noise in a vote covers one app. If trust in an app moved with the use of another, every such
vote would be more evidence of that other. So `trust` is given one app's history and nothing else:
no rival, and no "today" read from the device's last use. CB is only shown.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from statistics import geometric_mean
from typing import NamedTuple

NEUTRAL = 0.5
INSTALLED = 0.5  # the trust in an app that someone chose to install
STEPS = 4
SECONDS_PER_LAUNCH = 60  # stands in for whichever of the two a source lacks
LONGEST_LAUNCH = 1800  # an app that starts with the computer has hours of use and no launch

Part = tuple[float, float, float | None, int | None]
"""From and until (local days), seconds, launches."""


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


def trust(uses: Sequence[Use]) -> float:
    """From one app's use on each device. Flat for steady use, and in steps below that.

    An app that was used much and then dropped still tells of taste, as one merely installed does.
    """
    used = min(1, using(uses) / NEUTRAL)
    kept = INSTALLED + (1 - INSTALLED) * min(1, reflection(uses) / NEUTRAL)
    return round(STEPS * used * kept) / STEPS


def using(uses: Sequence[Use]) -> float:
    """How much, how often and how regularly. Five minutes in five launches are NEUTRAL."""
    parts = [_scale(time(uses), 30, 3000), _scale(sum(map(_launches, uses)), 1, 25)]
    weeks = [_weeks(use.days) for use in uses if use.days]
    if shares := [len(used) / (max(used) + 1) for used in weeks if max(used) >= 2]:
        parts.append(max(shares))
    return geometric_mean(parts) if all(parts) else 0.0


def reflection(uses: Sequence[Use]) -> float:
    """Whether use held up after the first tries and has not stopped, on the best device."""
    return max(map(_reflection, uses), default=NEUTRAL)


def correlation(times: Mapping[str, float], kinds: Mapping[str, Set[str]]) -> dict[str, float]:
    """Each app's share of the time that it and its most used rival have together."""
    leaders: dict[str, list[str]] = defaultdict(list)
    for app in sorted(times, key=times.__getitem__, reverse=True):
        for kind in kinds[app]:
            leaders[kind].append(app)
    shares = {}
    for app, seconds in times.items():
        rivals = (times[a] for kind in kinds[app] for a in leaders[kind][:2] if a != app)
        rival = max(rivals, default=0)
        shares[app] = seconds / (seconds + rival) if rival else NEUTRAL
    return shares


def time(uses: Sequence[Use]) -> float:
    """Seconds on all devices, judged from launches where a source has no time."""
    return sum(
        (use.launches or 0) * SECONDS_PER_LAUNCH if use.seconds is None else use.seconds
        for use in uses
    )


def _reflection(use: Use) -> float:
    if (last := use.last_day) is None:
        return NEUTRAL
    held, pause = 1.0 if use.returned else NEUTRAL, 14.0
    if use.days:
        span = last - min(use.days)
        held = max(held, NEUTRAL + (1 - NEUTRAL) * min(1, span / 7))
        pause = min(max(2 * span / max(len(use.days) - 1, 1), 10), 45)
    return min(held, 1 - _scale((use.until or last) - last, pause, 4 * pause))


def _weeks(days: Set[int]) -> set[int]:
    """The weeks with use, counted from the first day."""
    first = min(days)
    return {(day - first) // 7 for day in days}


def _launches(use: Use) -> float:
    seconds = use.seconds or 0
    launches = seconds / SECONDS_PER_LAUNCH if use.launches is None else use.launches
    return max(launches, len(use.days), seconds / LONGEST_LAUNCH)


def _scale(value: float, low: float, high: float) -> float:
    """0 up to `low`, 1 from `high`, and logarithmic between."""
    return min(1, math.log(max(value, low) / low) / math.log(high / low))
