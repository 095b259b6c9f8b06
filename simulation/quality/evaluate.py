"""How good the lists are: hide a fifth of a requester's apps, and see which methods find them.

Every method and every epsilon sees the same groups, held-out apps and coins, so a ratio
between two of them is known more exactly than either.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import takewhile
from random import Random
from typing import Any

from ppmars.errors import Failure
from protocol.limits import DAY
from protocol.poll.votes import ANSWER_EPSILON, VOTE_EPSILON
from simulation import groups
from simulation.experiments import metrics
from simulation.experiments.sweep import sweep
from simulation.harness import clear
from simulation.harness.clear import ClearGroup, Usage
from simulation.harness.directory import SimulatedDirectory
from simulation.quality.methods import OPEN, PRIVATE

Measures = dict[tuple[str, float | None, int], dict[str, float]]
"""By method, epsilon (None for a method without privacy) and N."""

_YARDSTICKS = {"of_ridge": "ridge", "of_most_used": "most-used"}


@dataclass(frozen=True)
class Evaluation:
    usage: Usage
    """Groups are drawn from these users; see `eligible`."""
    draw: Callable[[Usage, int, Random], list[str]] = groups.at_random
    methods: Sequence[str] = ("private", "published", "most-used", "ridge")
    epsilons: Sequence[float] = (ANSWER_EPSILON,)
    """Those of the answers."""
    tops: Sequence[int] = (10,)
    age: int = 0
    """Days since the group's first draw. Each later draw adds decoys."""
    seed: int = 1
    vote_epsilon: float = VOTE_EPSILON
    fame: bool = True
    """Whether the ranking may know each app's fame in the real directory."""

    def run(
        self,
        sizes: Sequence[int],
        trials: int,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> list[dict[str, Any]]:
        """One row for each group size, method, epsilon and N. A size counts the requester."""
        self.trial((max(sizes), 0))  # what cannot work fails here, before any worker starts
        tasks = [(members, number) for number in range(trials) for members in sizes]
        results = sweep(self.trial, tasks, jobs=jobs, scheduler=scheduler)
        return [
            {"members": members, **row}
            for index, members in enumerate(sizes)
            for row in _summary(results[index :: len(sizes)])
        ]

    def trial(self, task: tuple[int, int]) -> Measures:
        """The measures of one group, given its size and the number of the trial."""
        rng = Random(f"{self.seed} {task}")
        group = {user: self.usage[user] for user in self.draw(self.usage, task[0], rng)}
        requester, amounts = next(iter(group.items()))
        held_out = set(rng.sample(list(amounts), max(1, round(len(amounts) / 5))))
        group[requester] = {app: n for app, n in amounts.items() if app not in held_out}

        others = list(group)[1:]
        used = {app for user in others for app in group[user]}
        candidates = self._apps - len(group[requester])
        polled = cache(partial(self._polled, group, rng.getrandbits(64)))
        rows = cache(lambda epsilon: polled().answers(others, epsilon))
        measures: Measures = {}
        for method in self.methods:
            for epsilon in self.epsilons if method in PRIVATE else [None]:
                if epsilon is None:
                    listed = OPEN[method](group, requester)
                else:
                    lifts = PRIVATE[method](polled(), requester, rows(epsilon))
                    listed = polled().listed(requester, lifts)
                for top in self.tops:
                    apps = [app for app, _ in listed[:top]]
                    measures[method, epsilon, top] = {
                        **metrics.at_top(apps, held_out, top, candidates),
                        "shown": len(apps),
                        "empty": not apps,
                        "unused": sum(app not in used for app in apps),
                    }
        return measures

    def _polled(self, usage: Usage, seed: int) -> ClearGroup:
        group = ClearGroup(self._directory, seed, self.vote_epsilon)
        for now in takewhile(lambda now: now <= self.age * DAY, clear.calendar()):
            group.draw(usage, now)
        group.tally()
        return group

    @cached_property
    def _directory(self) -> SimulatedDirectory:
        return clear.directory_of(self.usage, fame=self.fame)

    @cached_property
    def _apps(self) -> int:
        return len({app for own in self.usage.values() for app in own})


def eligible(usage: Usage, least_apps: int, members: int) -> Usage:
    """The users with enough apps, of whom there must be enough for a group of `members`."""
    kept = {user: own for user, own in usage.items() if len(own) >= least_apps}
    if len(kept) < members:
        raise Failure(
            f"{len(kept)} of {len(usage)} users have {least_apps} or more apps: too few for a "
            f"group of {members}. Lower --members or --least-apps."
        )
    return kept


def _summary(trials: Sequence[Measures]) -> list[dict[str, Any]]:
    def column(key: tuple[str, float | None, int], measure: str) -> list[float]:
        return [trial[key][measure] for trial in trials]

    rows = []
    for key, measures in trials[0].items():
        row: dict[str, Any] = dict(zip(("method", "epsilon", "top"), key, strict=True))
        for name in measures:
            row[name], row[f"{name}_ci"] = metrics.interval(column(key, name))
        row["unused"], row["unused_ci"] = metrics.ratio(column(key, "unused"), column(key, "shown"))
        for name, method in _YARDSTICKS.items():
            if (other := (method, None, row["top"])) in trials[0]:
                ratio = metrics.ratio(column(key, "ndcg"), column(other, "ndcg"))
                row[name], row[f"{name}_ci"] = ratio
        rows.append(row)
    return rows
