"""A group under audit, and how a curious party's guesses about it are judged."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self, TypeAlias

from scipy.special import betaincinv

from protocol.poll.votes import ANSWER_EPSILON, VOTE_EPSILON
from simulation.harness.clear import Usage

VICTIMS = 4

_DOUBT = 0.005
"""For each of the two rates. The best attacks sit right on the bound, so chance needs room."""

_FEW = 50
"""With fewer yeses or noes than this, an accuracy is mostly chance."""


class Attack(StrEnum):
    GCD = "edge's GCD"
    EDGE_AND_ONE = "edge + one member"
    EDGE_AND_ALL = "edge + all others"
    ONE_HOT = "one-hot query"
    WITHOUT = "with and without"
    REPEATED = "asking many times"
    SELECTIVE = "selective failure"
    STOCK = "stock client"
    PROBE = "probing member"
    ALLIES = "probing with allies"
    JOIN = "a join"
    HIDING = "hiding"


EPSILONS = {
    Attack.GCD: 0.0,
    Attack.EDGE_AND_ONE: 0.0,
    Attack.EDGE_AND_ALL: ANSWER_EPSILON,
    Attack.ONE_HOT: ANSWER_EPSILON,
    Attack.WITHOUT: ANSWER_EPSILON,
    Attack.REPEATED: ANSWER_EPSILON,
    Attack.SELECTIVE: 0.0,
    Attack.PROBE: 0.0,
    Attack.ALLIES: VOTE_EPSILON,
    Attack.JOIN: 0.0,
    Attack.HIDING: 0.0,
}
"""What the promises allow each attack: a member's answers, its votes, or nothing at all."""

STOCK_ACCURACY = 0.65
"""The stock client's bound, which is no epsilon: so often it may be right about an answer."""


@dataclass(frozen=True)
class Scene:
    usage: Usage
    """The first member is the curious one, and the last few are singled out."""
    apps: Sequence[str]
    """What the attacks ask about."""
    seed: int
    repeats: int

    @classmethod
    def of(cls, group: Usage, most: int, seed: int, repeats: int) -> Self:
        """Profiles are cut to the group's `most` used apps. The curious member claims them all."""
        curious, *others = group
        users = Counter(app for member in others for app in group[member])
        apps = dict.fromkeys((app for app, _ in users.most_common(most)), 1.0)
        cut = {m: {app: n for app, n in group[m].items() if app in apps} for m in others}
        return cls({curious: apps} | cut, sorted(apps), seed, repeats)

    @property
    def curious(self) -> str:
        return next(iter(self.usage))

    @property
    def others(self) -> list[str]:
        return list(self.usage)[1:]

    @property
    def victims(self) -> list[str]:
        return self.others[-VICTIMS:]

    def judge(
        self, member: str, said: Iterable[str], among: Collection[str] | None = None
    ) -> "Judged":
        """A claim that, `among` some apps (by default all), `member` uses just those `said`."""
        asked = {app for app in self.apps if among is None or app in among}
        return Judged.of(said, self.usage[member], asked)


@dataclass(frozen=True)
class Judged:
    """One guess at one member's profile."""

    hits: int
    used: int
    false_alarms: int
    unused: int

    @classmethod
    def of(cls, said: Iterable[str], true: Iterable[str], asked: Set[str]) -> Self:
        used, claimed = asked & set(true), asked & set(said)
        return cls(len(claimed & used), len(used), len(claimed - used), len(asked - used))


Findings: TypeAlias = dict[tuple[Attack, str | None], list[Judged]]
"""By attack, and the defence that was taken away for a control run, if any."""


def summary(attack: Attack, guesses: Sequence[Judged]) -> dict[str, Any]:
    """The rates, and whether the attack's own bound could have allowed them."""
    hits, used = sum(g.hits for g in guesses), sum(g.used for g in guesses)
    alarms, unused = sum(g.false_alarms for g in guesses), sum(g.unused for g in guesses)
    accuracy = (hits / used + 1 - alarms / unused) / 2 if used and unused else None
    shown, highest = epsilon_shown(hits, used, alarms, unused), None
    if (epsilon := EPSILONS.get(attack)) is None:
        telling = min(used, unused) >= _FEW
        beats = telling and accuracy is not None and abs(accuracy - 0.5) > STOCK_ACCURACY - 0.5
    else:
        telling, beats = epsilon_shown(used, used, 0, unused) > epsilon, shown > epsilon
        highest = bound(1 - _at_least(unused - alarms, unused), epsilon) if unused else None
    passed = "within" if hits + alarms else "nothing"
    return {
        "profiles": len(guesses),
        "whole": sum(g.hits == g.used > 0 and not g.false_alarms for g in guesses),
        "hit": hits / used if used else None,
        "false_alarm": alarms / unused if unused else None,
        "accuracy": accuracy,
        "bound": highest,
        "epsilon": epsilon,
        "epsilon_shown": shown,
        "verdict": "beats" if beats else passed if telling else "too few",
    }


def bound(false_alarm: float, epsilon: float) -> float:
    """The highest hit rate that epsilon allows at this rate of false alarms."""
    return min(math.exp(epsilon) * false_alarm, 1 - (1 - false_alarm) / math.exp(epsilon))


def epsilon_shown(hits: int, used: int, alarms: int, unused: int) -> float:
    """The least epsilon that fits these counts, with 99% confidence (Clopper-Pearson)."""
    hit, quiet = _at_least(hits, used), _at_least(unused - alarms, unused)
    return math.log(max(hit / (1 - quiet), quiet / (1 - hit), 1))


def _at_least(successes: int, tries: int) -> float:
    return float(betaincinv(successes, tries - successes + 1, _DOUBT)) if successes else 0.0
