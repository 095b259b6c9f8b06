"""How good the lists are: hide a fifth of a requester's apps, and see which methods find them.

Every method and every epsilon sees the same groups, held-out apps and device keys, so a ratio
between two of them is known more exactly than either.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from random import Random
from typing import Any

from ppmars.errors import Failure
from protocol.answers import EPSILON
from simulation import groups
from simulation.experiments import metrics
from simulation.experiments.sweep import sweep
from simulation.harness import clear
from simulation.harness.clear import Usage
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
    epsilons: Sequence[float] = (EPSILON,)
    tops: Sequence[int] = (10,)
    censuses: int = 1
    """How many the group has held. From the second on, reports include decoys."""
    seed: int = 1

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

        own, others = (
            clear.trust(group[requester]),
            clear.devices(group, requester, rng.getrandbits(64)),
        )
        catalogue = cache(partial(self._catalogue, others))
        measures: Measures = {}
        for method in self.methods:
            for epsilon in self.epsilons if method in PRIVATE else [None]:
                if epsilon is None:
                    listed = OPEN[method](group, requester)
                else:
                    listed = PRIVATE[method](own, others, catalogue(epsilon), epsilon)
                apps, candidates = [app for app, _ in listed], self._apps - len(own)
                for top in self.tops:
                    measures[method, epsilon, top] = metrics.at_top(apps, held_out, top, candidates)
        return measures

    def _catalogue(self, reporters: Sequence[clear.Device], epsilon: float) -> list[str]:
        apps: list[str] = []
        for _ in range(self.censuses):
            apps = clear.census(reporters, apps, epsilon)
        return apps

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
        for name, method in _YARDSTICKS.items():
            if (other := (method, None, row["top"])) in trials[0]:
                ratio = metrics.ratio(column(key, "ndcg"), column(other, "ndcg"))
                row[name], row[f"{name}_ci"] = ratio
        rows.append(row)
    return rows
