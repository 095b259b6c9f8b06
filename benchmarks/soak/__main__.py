"""A bounded soak: one group's counts and requests, with kills, full disks and restored backups.

    ./run python benchmarks/soak [--total 500] [--seconds 1800] [--transport libp2p]

It ends with status 0 only if it reached its total, and nothing was wrong, lost or crashed.
The seed fixes the usage and the dice, but not the keys, so no two runs are quite alike.
"""

import argparse
import gc
import logging
import sys
import time
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psutil
import trio
from disks import DiskCluster
from ledger import Ledger
from story import Story

from ppmars import storage
from protocol.limits import DEFAULT_THRESHOLD
from simulation import datasets
from simulation.harness import clear, directory, life
from simulation.harness.cluster import PACE

FAULTS = "wrong", "lost", "crashed"
SPELLS_A_REPORT = 3


async def soak(options, root):
    usage = dict(datasets.generate(options.members, options.seed))
    end = time.monotonic() + options.seconds
    async with life.scripted() as nursery:
        lives = life.Lives(nursery, options.transport)
        cluster = DiskCluster(root, lives, clear.directory_of(usage), options.seed, PACE)
        ledger, tally = Ledger(cluster), cluster.tally
        story = Story(cluster, ledger, usage, list(usage), Random(options.seed))
        logging.getLogger().addHandler(ledger)
        tally.update(dict.fromkeys(["counts", "requests", *FAULTS], 0))
        with ledger.watching(), patch.object(storage, "open", cluster.open_draft, create=True):
            await cluster.found(usage, DEFAULT_THRESHOLD)
            await story.calm()
            while not (faulty(tally) or reached(tally, options.total) or time.monotonic() > end):
                await story.spell()
                await story.calm()
                tally["spells"] += 1
                if tally["spells"] % SPELLS_A_REPORT == 0:
                    report(tally)
        report(tally)
    if not faulty(tally) and not reached(tally, options.total):
        return "The time ran out before the total. Give more --seconds."
    return int(faulty(tally))


def faulty(tally):
    return any(tally[kind] for kind in FAULTS)


def reached(tally, total):
    """At least a fifth are counts, and a fifth are scored requests."""
    done = tally["counts"], tally["requests"]
    return sum(done) >= total and 5 * min(done) >= total


def report(tally):
    gc.collect()
    used = {
        "CPU seconds": round(time.process_time()),
        "MB": psutil.Process().memory_info().rss // 10**6,
        "tasks": trio.lowlevel.current_statistics().tasks_living,
    }
    print(", ".join(f"{what} {n}" for what, n in {**tally, **used}.items()), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--total", type=int, default=500, help="counts and scored requests")
    parser.add_argument("--seconds", type=float, default=1800, help="then the spell is the last")
    parser.add_argument("--members", type=int, default=6)
    parser.add_argument("--apps", type=int, default=directory.SIZE, help="in the directory")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--transport", choices=["memory", "libp2p"], default="memory")
    options = parser.parse_args()
    directory.SIZE = options.apps
    with TemporaryDirectory(prefix="ppmars-soak-") as root:
        return life.run(partial(soak, options, Path(root)), options.transport)


if __name__ == "__main__":
    sys.exit(main())
