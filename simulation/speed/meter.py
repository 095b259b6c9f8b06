"""What a request costs, by phase and by role.

All parties share one thread, so the CPU time between two switches belongs to the party whose
task ran, libp2p's tasks included. trio's own scheduling is the role "scheduler". Bytes are the
frames that parties send; Noise, yamux and TCP add about 100 to each.
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import trio

from peer.recommending.results import Model, Stage
from ppmars import system
from simulation.harness.cluster import Cluster
from simulation.harness.life import EDGE, party
from simulation.harness.outcome import Outcome

SCHEDULER = "scheduler"


@dataclass
class Cost:
    """Of one phase. The counters are by party."""

    seconds: float = 0.0
    cpu: Counter[str] = field(default_factory=Counter)
    """In nanoseconds."""
    sent: Counter[str] = field(default_factory=Counter)
    received: Counter[str] = field(default_factory=Counter)
    peak_mb: float = 0.0
    """Of the whole process, by the end of the phase."""


@dataclass(frozen=True)
class Metered:
    outcome: Outcome
    requester: str
    phases: dict[str, Cost]

    def role(self, name: str) -> str:
        return {self.requester: "requester", EDGE: "edge", "": SCHEDULER}.get(name, "members")

    def summary(self) -> list[dict[str, object]]:
        return [
            {
                "phase": phase,
                "seconds": round(cost.seconds, 4),
                "cpu_seconds": round(cost.cpu.total() / 1e9, 4),
                "bytes": cost.sent.total(),
            }
            for phase, cost in self.phases.items()
        ]


async def metered(
    cluster: Cluster,
    requester: str,
    top: int = 10,
    model: Model = "similarity",
    progress: Callable[[str], None] = lambda _: None,
) -> Metered:
    """A group's first count is a phase of its own, before the request that asks for it."""
    meter = _Meter(cluster, requester, progress)
    trio.lowlevel.add_instrument(meter)
    try:
        if not cluster.states[requester].count:
            meter.enter(Stage.COUNT)
            await cluster.count(requester)
        outcome = await cluster.recommend(requester, top, model=model, progress=meter.enter)
    finally:
        trio.lowlevel.remove_instrument(meter)
    meter.close()
    return Metered(outcome, requester, meter.phases)


class _Meter(trio.abc.Instrument):
    def __init__(self, cluster: Cluster, requester: str, progress: Callable[[str], None]) -> None:
        self._cluster, self._requester, self._progress = cluster, requester, progress
        self.phases: dict[str, Cost] = {}
        self._cost = Cost()
        self._cpu, self._wall, self._bytes = (
            time.process_time_ns(),
            time.perf_counter(),
            self._counted(),
        )

    def enter(self, phase: str) -> None:
        self.close()
        if phase not in self.phases:
            self._progress(phase)
        self._cost = self.phases.setdefault(phase, Cost())

    def close(self) -> None:
        cost, wall, (sent, received) = self._cost, time.perf_counter(), self._counted()
        self._charge(self._requester)
        cost.seconds += wall - self._wall
        cost.sent += sent - self._bytes[0]
        cost.received += received - self._bytes[1]
        cost.peak_mb = system.peak_memory() / 1e6
        self._wall, self._bytes = wall, (sent, received)

    def before_task_step(self, task: trio.lowlevel.Task) -> None:
        self._charge("")

    def after_task_step(self, task: trio.lowlevel.Task) -> None:
        self._charge(task.context.get(party, ""))

    def _charge(self, name: str) -> None:
        now = time.process_time_ns()
        self._cost.cpu[name] += now - self._cpu
        self._cpu = now

    def _counted(self) -> tuple[Counter[str], Counter[str]]:
        taps = {name: each.tap for name, each in self._cluster.online.items()}
        return (
            Counter({name: tap.bytes_sent for name, tap in taps.items()}),
            Counter({name: tap.bytes_received for name, tap in taps.items()}),
        )
