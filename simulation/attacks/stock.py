"""What the stock client gives away to a user who asks with a member, and then without."""

import math
import statistics
from collections.abc import Mapping


def guess(with_member: Mapping[str, float], without: Mapping[str, float]) -> dict[str, bool]:
    """The member's answer for each app on both lists, which map an app to its shown score.

    The count's weight is the same in both, so the change in a score's log odds is that of its
    lift. The apps that gain most by the member are called its own.
    """
    gains = {app: _log_odds(with_member[app]) - _log_odds(without[app]) for app in without}
    middle = statistics.fmean(gains.values() or [0])
    return {app: gain > middle for app, gain in gains.items()}


def _log_odds(score: float) -> float:
    return math.log((score + 1e-6) / (1 - score + 1e-6))
