"""Time the installed commands, and weigh idle nodes, as separate processes on loopback.

    ./run python benchmarks/real_commands.py

CPU is user and system time of the command, and of every node and edge while it runs.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from simulation import datasets
from simulation.harness.lab import LOOPBACK, Lab

REPEATS = 5
ASKER = "member2"


@contextmanager
def group(members: int, edge: bool) -> Iterator[Lab]:
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        lab.group(datasets.generate(members, 1), *(["--edge", lab.edge()] if edge else []))
        yield lab


def cpu(lab: Lab) -> float:
    nodes = (psutil.Process(process.pid).cpu_times() for process in lab.running.values())
    ended = os.times()
    return ended.children_user + ended.children_system + sum(t.user + t.system for t in nodes)


def timed(lab: Lab, *command: str) -> tuple[float, float]:
    wall, spent = time.perf_counter(), cpu(lab)
    status, _, err = lab.run(ASKER, "peer", *command)
    if status:
        raise SystemExit(err)
    return time.perf_counter() - wall, cpu(lab) - spent


def report(what: str, lab: Lab, *command: str, repeats: int = REPEATS) -> None:
    walls, cpus = zip(*(timed(lab, *command) for _ in range(repeats)), strict=True)
    load = psutil.getloadavg()[0]
    print(f"{what:<44}{min(walls):6.2f} s{min(cpus):6.2f} s of CPU   (load {load:.1f})", flush=True)


def weigh(what: str, lab: Lab, names: list[str]) -> None:
    sizes = [psutil.Process(lab.running[name].pid).memory_info().rss / 1e6 for name in names]
    print(f"{what:<44}{' + '.join(f'{size:.0f}' for size in sizes)} MB resident", flush=True)


def main() -> None:
    for members in 4, 12:
        for edge in True, False:
            with group(members, edge) as lab:
                what = f"First list of {members}, {'with an' if edge else 'with no'} edge"
                report(what, lab, "recommend", repeats=1)

    with group(10, edge=True) as lab:
        timed(lab, "recommend")
        report("peer recommend, 10 online", lab, "recommend")
        for name in set(lab.running) - {ASKER, "edge"}:
            lab.stop(name)
        report("peer recommend, only my node online", lab, "recommend")
        lab.stop(ASKER)
        report("peer recommend, no node", lab, "recommend")
        report("peer sync, nothing to do", lab, "sync", *LOOPBACK)
        report("peer status", lab, "status")
        report("peer --help", lab, "--help")

        weigh("The edge", lab, ["edge"])
        lab.join(ASKER)
        lab.online(ASKER)
        weigh("An idle node, one group", lab, [ASKER])
        others = [f"group{number}" for number in range(2, 6)]
        for name in others:
            lab.homes[name] = ASKER
            lab.join(name, group=name)
            lab.online(name)
        weigh("With five: the node, and each `peer join`", lab, [ASKER, *others])


if __name__ == "__main__":
    main()
