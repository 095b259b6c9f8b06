"""The measurements behind `peer-sim bench`."""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import psutil

from peer.group.state import State
from peer.recommending.results import Stage
from ppmars.errors import Failure
from protocol import wire
from protocol.parcels import Kind
from simulation.harness import cluster, life
from simulation.harness.clear import Usage
from simulation.harness.lab import Lab
from simulation.speed.meter import Metered, metered

Row: TypeAlias = dict[str, Any]

LARGEST_OVER_LIBP2P = 200
_BALLOTS = 21


def group(
    usage: Usage, seed: int, requests: int, transport: str, train: bool
) -> tuple[Row, list[Row]]:
    """One group's totals, and its costs by job, phase and role. Run it in a fresh process.

    The first request also makes the Paillier key and its tables, and opens the links. Its first
    phase is the group's first count. `request` is the median of the later ones.
    """
    requester = next(iter(usage))

    async def measure() -> tuple[dict[str, Metered], Row]:
        async with cluster.open_cluster(usage, transport=transport, seed=seed) as members:
            jobs = {"first request": await metered(members, requester)}
            if not all(state.count for state in members.states.values()):
                raise Failure("The group made no count. Give data in which four users have apps.")
            later = [await metered(members, requester) for _ in range(requests + 1)][1:]
            jobs["request"] = sorted(later, key=_cpu)[len(later) // 2]
            if train:
                jobs["training"] = await metered(members, requester, model="poisson")
            return jobs, _ballot(members.states[requester])

    jobs, ballot = life.run(measure, transport)
    request, first = jobs["request"], jobs["first request"]
    others = [name for name in usage if name != requester]
    phases = request.phases.values()
    totals: Row = {
        "members": len(usage),
        "transport": transport,
        "apps": request.outcome.result["catalogue"],
        "request_cpu_s": _cpu(request),
        "member_cpu_ms": statistics.mean(sum(p.cpu[name] for p in phases) for name in others) / 1e6,
        "request_kb": sum(phase.sent.total() for phase in phases) / 1e3,
        "member_download_kb": max(sum(p.received[name] for p in phases) for name in others) / 1e3,
        "first_cpu_s": _cpu(first),
        "count_cpu_s": first.phases[Stage.COUNT].cpu.total() / 1e9,
        "count_kb": first.phases[Stage.COUNT].sent.total() / 1e3,
        **ballot,
        "training_cpu_s": _cpu(jobs["training"]) if train else None,
        "training_s": sum(p.seconds for p in jobs["training"].phases.values()) if train else None,
        "peak_mb": max(p.peak_mb for job in jobs.values() for p in job.phases.values()),
    }
    return totals, [
        {"members": len(usage), "job": job} | row for job in jobs for row in _by_role(jobs[job])
    ]


def processes(minutes: Usage, repeats: int, idle: float) -> list[Row]:
    """What a user waits for, and what each role holds, with every party a process of its own."""
    minutes = {f"member{place}": own for place, own in enumerate(minutes.values())}
    founder, requester, member, *_ = minutes
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        rows = [_timed("edge-sp serve, until online", lab.edge, 1)]
        lab.stop("edge")
        lab.group(minutes, "--edge", lab.edge())
        ask = partial(lab.peer, requester, "recommend")
        rows += [
            _timed("peer recommend, with a count", ask, 1),
            _timed("peer recommend", ask, repeats),
        ]
        for command in [
            "peer --help",
            "peer profile",
            "peer members",
            "edge-sp --help",
            "peer-sim --help",
        ]:
            rows.append(_timed(command, partial(lab.run, founder, *command.split()), repeats))
        rows += _idle(lab, {"requester": requester, "member": member, "edge": "edge"}, idle)
        lab.stop(member)
        lab.join(member)
        rows.append(_timed("peer join, until online", partial(lab.online, member), 1))
    return rows


def _ballot(state: State) -> Row:
    """A member's votes, cast again: shared, proved, sealed, encrypted and signed."""
    term, votes, seconds = state.group.term, state.notes.votes, []
    if not (term and votes):
        return {}
    for version in range(_BALLOTS):
        start = time.process_time()
        ballot = state.poll(term).cast(state.id, version, votes.yeses, state.random)
        parcel = state.wrapped(Kind.BALLOT, ballot, version, term.hash, term.key)
        seconds.append(time.process_time() - start)
    size = len(wire.encode(parcel))
    return {"ballot_cpu_ms": statistics.median(seconds) * 1e3, "ballot_kb": size / 1e3}


def _cpu(request: Metered) -> float:
    return sum(phase.cpu.total() for phase in request.phases.values()) / 1e9


def _by_role(request: Metered) -> Iterator[Row]:
    for phase, cost in request.phases.items():
        roles = defaultdict[str, list[str]](list)
        for name in sorted(cost.cpu | cost.sent):
            roles[request.role(name)].append(name)
        for role, names in sorted(roles.items()):
            yield {
                "phase": phase,
                "role": role,
                "cpu_ms": sum(cost.cpu[name] for name in names) / 1e6,
                "phase_wall_ms": cost.seconds * 1e3,
                "sent_kb": sum(cost.sent[name] for name in names) / 1e3,
                "process_peak_mb": cost.peak_mb,
            }


def _timed(what: str, command: Callable[[], object], repeats: int) -> Row:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        command()
        seconds.append(time.perf_counter() - start)
    return {"measure": what, "value": statistics.median(seconds), "unit": "s"}


def _idle(lab: Lab, roles: dict[str, str], seconds: float) -> Iterator[Row]:
    nodes = {role: psutil.Process(lab.running[name].pid) for role, name in roles.items()}
    for node in nodes.values():
        node.cpu_percent()
    time.sleep(seconds)
    for role, node in nodes.items():
        yield {
            "measure": f"idle {role}, memory",
            "value": node.memory_info().rss / 1e6,
            "unit": "MB",
        }
        yield {"measure": f"idle {role}, CPU", "value": node.cpu_percent(), "unit": "% of a core"}
