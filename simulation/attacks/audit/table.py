"""Every attack on every protocol, over several groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from threading import Lock
from typing import Any

from simulation import groups
from simulation.attacks.audit import poll, published, scoring
from simulation.attacks.audit.scene import Attack, Findings, Scene, summary
from simulation.attacks.audit.spy import Defence
from simulation.choices import PROTOCOLS
from simulation.experiments.sweep import sweep
from simulation.harness import life
from simulation.harness.clear import Usage

RUNS = [
    (attacks, without)
    for attacks, defences in {
        scoring.on_repeats: [Defence.STICKY_ANSWERS],
        scoring.on_uploads: [Defence.MASKS, Defence.PAIR_KEYS, Defence.RANDOM_ANSWERS],
        scoring.on_sums: [Defence.RANDOM_ANSWERS],
        scoring.on_failures: [Defence.SILENCE],
        scoring.by_stock_client: [Defence.BLUR],
        poll.probing: [Defence.BATCHES, Defence.RANDOM_VOTES],
        poll.joining: [Defence.BATCHES],
        poll.hiding: [Defence.KEPT_VOTES],
    }.items()
    for without in (None, *defences)
]

_ALONE = Lock()
"""A control changes the nodes of its whole process, and a Dask worker has several threads."""


@dataclass(frozen=True)
class Audit:
    usage: Usage
    """Groups are drawn from these users."""
    members: int = 12
    protocols: Sequence[str] = PROTOCOLS
    apps: int = 64
    repeats: int = 25
    seed: int = 1

    def run(
        self, trials: int, *, jobs: int | None = None, scheduler: str | None = None
    ) -> list[dict[str, Any]]:
        """One row for each protocol and attack, and one for each control."""
        tasks = [
            (number, protocol, part)
            for protocol in self.protocols
            for part in range(len(RUNS) if protocol == "private" else 1)
            for number in range(trials)
        ]
        results = sweep(self.trial, tasks, label="Runs", jobs=jobs, scheduler=scheduler)
        found: dict[str, Findings] = {protocol: {} for protocol in self.protocols}
        for (_, protocol, _), findings in zip(tasks, results, strict=True):
            for case, guesses in findings.items():
                found[protocol].setdefault(case, []).extend(guesses)
        return [
            {"attack": attack.value, "protocol": protocol, "without": without and str(without)}
            | summary(attack, guesses)
            for attack in Attack
            for protocol, findings in found.items()
            for (tried, without), guesses in findings.items()
            if tried is attack
        ]

    def trial(self, task: tuple[int, str, int]) -> Findings:
        """One recorded run, given the group's number, a protocol, and a place in `RUNS`."""
        number, protocol, part = task
        rng = Random(f"{self.seed} {number}")
        drawn = groups.at_random(self.usage, self.members, rng)
        group = {f"m{i}": self.usage[user] for i, user in enumerate(drawn)}
        scene = Scene.of(group, self.apps, rng.getrandbits(64), self.repeats)
        if protocol != "private":
            return life.run(partial(published.attacks, scene, protocol), "memory")
        attacks, without = RUNS[part]
        with _ALONE:
            return life.run(partial(attacks, scene, without), "memory")
