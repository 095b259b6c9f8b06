"""Members who lie to push five bad apps into others' lists: section 5.2.7 of the paper.

All three protocols meet the same groups, targets and attackers, on the `clear` transport. Each
period has one request; in the live protocol it also has one count, and lasts the four weeks
from one draw to the next.
"""

import statistics
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from random import Random
from typing import Any, TypeAlias

from ppmars.errors import Failure
from protocol.limits import WEEK, YESES
from simulation import groups
from simulation.choices import ATTACKS, PROTOCOLS
from simulation.experiments import metrics
from simulation.experiments.sweep import sweep
from simulation.harness import clear
from simulation.harness.clear import ClearGroup, Listed, Usage
from simulation.published import formula

Case: TypeAlias = tuple[str, int, str]
"""An attack, the percentage of attackers, and a protocol."""


def accuracy(listed: Sequence[str], targets: Collection[str]) -> float:
    """Formula 8: 1 less the targets' share of the weight. Of m places, the first weighs m."""
    m = len(listed)
    taken = sum(m - place for place, app in enumerate(listed) if app in targets)
    return 1 - taken / (m * (m + 1) / 2) if taken else 1.0


@dataclass(frozen=True)
class Period:
    """What a group does in one period. Its first member asks."""

    usage: Usage
    liars: Collection[str] = ()
    inflate: Collection[str] = ()
    deflate: Collection[str] = ()


def lists(protocol: str, periods: Sequence[Period], seed: int) -> Iterator[Listed]:
    """The list that the requester gets in each period."""
    return _private(periods, seed) if protocol == "private" else _published(periods, protocol)


@dataclass(frozen=True)
class Experiment:
    usage: Usage
    """Groups are drawn from these users."""
    members: int = 100
    attacks: Sequence[str] = ATTACKS
    percentages: Sequence[int] = (0, 5, 10, 15)
    protocols: Sequence[str] = PROTOCOLS
    periods: int = 4
    targets: int = 5
    top: int = 10
    seed: int = 1

    def run(
        self,
        trials: int,
        *,
        by_period: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> list[dict[str, Any]]:
        """One row for each case and period, or for each case with the mean of its periods."""
        results = sweep(self.trial, range(trials), jobs=jobs, scheduler=scheduler)
        rows = []
        for case in results[0]:
            series = [result[case] for result in results]
            columns: Mapping[int, Sequence[float]] = (
                dict(enumerate(zip(*series, strict=True), 1))
                if by_period
                else {0: [statistics.fmean(each) for each in series]}
            )
            for period, values in columns.items():
                row: dict[str, Any] = dict(
                    zip(("attack", "percent", "protocol"), case, strict=True)
                )
                row |= {"period": period} if by_period else {}
                row["accuracy"], row["accuracy_ci"] = metrics.interval(values)
                rows.append(row)
        return rows

    def trial(self, number: int) -> dict[Case, list[float]]:
        """One group's accuracy in each period."""
        rng = Random(f"{self.seed} {number}")
        group = {user: self.usage[user] for user in groups.at_random(self.usage, self.members, rng)}
        requester, *others = group
        users = Counter(app for amounts in group.values() for app in amounts)
        popular = [app for app, _ in users.most_common()]
        candidates = [app for app in popular if app not in group[requester]]
        good, bad = candidates[: self.top], candidates[len(candidates) // 2 :]
        if len(bad) < self.targets:
            raise Failure(
                f"A group has only {len(bad)} little-used apps for {self.targets} targets. "
                "Lower --targets, or raise --members."
            )
        targets, keys = rng.sample(bad, self.targets), rng.getrandbits(64)
        copied = _typical(group, popular)

        def periods(attack: str, liars: Sequence[str]) -> list[Period]:
            usage = group | dict.fromkeys(liars, copied) if attack == "copy-popular" else group
            lying = Period(usage, liars, targets, good if attack == "smear" else ())
            rests = Period(group) if attack == "on-off" else lying
            return [rests if period % 2 else lying for period in range(self.periods)]

        @cache
        def accuracies(attack: str, liars: tuple[str, ...], protocol: str) -> list[float]:
            return [
                accuracy([app for app, _ in listed[: self.top]], targets)
                for listed in lists(protocol, periods(attack, liars), keys)
            ]

        measured: dict[Case, list[float]] = {}
        for attack, percent, protocol in product(self.attacks, self.percentages, self.protocols):
            liars = tuple(others[: round(self.members * percent / 100)])
            # The paper simulates conflict as it does bad-mouthing. With no liars, all are alike.
            acted = attack if liars and attack != "conflict" else "bad-mouth"
            measured[attack, percent, protocol] = accuracies(acted, liars, protocol)
        return measured


def _typical(group: Usage, popular: Sequence[str]) -> dict[str, float]:
    """The most used apps, as many as the median member has, each at its users' median amount."""
    size = statistics.median_high(map(len, group.values()))
    return {
        app: statistics.median(own[app] for own in group.values() if app in own)
        for app in popular[:size]
    }


def _private(periods: Sequence[Period], seed: int) -> Iterator[Listed]:
    """A liar casts any valid ballot: one vote for an app, and it may take that back."""
    directory = clear.directory_of({})
    for period in periods:
        directory.add(app for apps in [*period.usage.values(), period.inflate] for app in apps)
    group = ClearGroup(directory, seed)
    for number, period in enumerate(periods):
        requester, *others = period.usage
        lies = {group.positions.of(app): False for app in period.deflate}
        lies |= {group.positions.of(app): True for app in period.inflate}
        group.draw(period.usage, number * 4 * WEEK)
        group.tally({liar: _ballot(group.votes[liar].yeses, lies) for liar in period.liars})
        rows = dict(group.answers(others))
        for liar in period.liars:
            rows[liar] = list(map(lies.get, group.count.catalogue, rows[liar]))
        yield group.listed(requester, group.lifts(requester, rows))


def _ballot(yeses: Sequence[int], lies: Mapping[int, bool]) -> list[int]:
    claimed = [position for position, yes in lies.items() if yes]
    return [*claimed, *(position for position in yeses if position not in lies)][:YESES]


def _published(periods: Sequence[Period], protocol: str) -> Iterator[Listed]:
    """PPMARS-C draws on every period so far, and PPMARS-S on the present one."""
    history = []
    for period in periods:
        uploads: dict[str, formula.Behaviours] = {
            member: formula.behaviours(amounts) for member, amounts in period.usage.items()
        }
        for liar in period.liars:
            uploads[liar] = formula.corrupted(uploads[liar], period.inflate, period.deflate)
        history.append(uploads)
        kept = history if protocol == "published-c" else [uploads]
        yield formula.pooled(kept, next(iter(period.usage)))
