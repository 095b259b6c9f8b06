"""What the stock client gives away to a user who asks with a member, and then without.

A list maps each app to its score, as `peer recommend --json --top 1000` shows it.
"""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from random import Random

from protocol.limits import CATALOGUE
from simulation.harness.clear import ClearGroup, Rows, Usage

Shown = Mapping[str, float]

_ROUNDING = 0.01
"""A change in log odds below this may come of rounding the scores."""


def guess(with_member: Shown, without: Shown) -> dict[str, bool]:
    """The member's answer for each app on both lists.

    The count's weight is the same in both, so the change in a score's log odds is that of its
    lift. The apps that gain more by the member than the average app does are called its own.
    """
    gains = {
        app: _log_odds(with_member[app]) - _log_odds(score)
        for app, score in without.items()
        if app in with_member
    }
    bar = statistics.fmean(gains.values() or [0]) + _ROUNDING
    return {app: gain > bar for app, gain in gains.items()}


def unblurred(exact: Mapping[int, tuple[float, float]], noise: Random) -> dict[int, float]:
    """The control: put it in the place of `ranking.blurred`, and the attack must succeed."""
    return {position: lift for position, (lift, _) in exact.items()}


def balanced_accuracy(pairs: Iterable[tuple[bool, bool]]) -> float:
    """Of (guess, answer) pairs: the mean of the shares of yeses and of noes guessed right."""
    found = Counter(pairs)
    rights = [
        found[answer, answer] / total
        for answer in (True, False)
        if (total := found[True, answer] + found[False, answer])
    ]
    return statistics.fmean(rights or [0.5])


@dataclass(frozen=True)
class Asked:
    """Three lists of one user, and the truth about the member that it spies on."""

    with_member: Shown
    without: Shown
    unlifted: Shown
    answers: Mapping[str, bool]


def accuracy(trials: Iterable[Asked]) -> float:
    """That of `guess`, over all the listed apps."""
    return balanced_accuracy(
        (guessed, asked.answers[app])
        for asked in trials
        for app, guessed in guess(asked.with_member, asked.without).items()
        if app in asked.answers
    )


def dummies(others: Usage, member: str, rng: Random) -> dict[str, list[str]]:
    """Profiles to ask under. The strongest are of apps that the member is known to use."""
    users = Counter(app for own in others.values() for app in own)
    apps = sorted(rng.sample(list(users), len(users)), key=users.__getitem__)
    known = [app for app in apps[-CATALOGUE:] if app in others[member]]
    shared = [app for app in apps if users[app] > 1]
    return {
        "any app": rng.sample(shared or apps, 1),
        "half of all": rng.sample(apps, len(apps))[::2][:CATALOGUE],
        "one of its": known[:1],
        "three of its": known[:3],
        "its rarer half": known[: len(known) // 2],
        "half of its": rng.sample(known, len(known) // 2),
        "all but its": [app for app in reversed(apps) if app not in others[member]][:20],
    }


def ask(
    group: ClearGroup,
    others: Usage,
    member: str,
    dummy: Iterable[str],
    model: Callable[[ClearGroup, str, Rows], dict[int, float]] = ClearGroup.lifts,
) -> Asked:
    """A spy with a dummy profile joins a group that has drawn, and asks among `others`."""
    spy = "the spy"
    group.votes.pop(spy, None)
    group.draw({spy: dict.fromkeys([*dummy, spy], 1.0)})
    group.tally()
    rows = group.answers(others)
    fewer = {user: row for user, row in rows.items() if user != member}

    def shown(lifts: Mapping[int, float]) -> Shown:
        return {app: round(score, 4) for app, score in group.listed(spy, lifts)}

    unlifted = shown({})
    names = map(group.positions.app, group.count.catalogue)
    said = zip(names, rows[member], strict=True)
    answers = {app: yes for app, yes in said if app and app in unlifted}
    return Asked(shown(model(group, spy, rows)), shown(model(group, spy, fewer)), unlifted, answers)


def _log_odds(score: float) -> float:
    return math.log((score + 1e-6) / (1 - score + 1e-6))
