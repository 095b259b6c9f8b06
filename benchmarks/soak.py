"""A bounded soak over libp2p on loopback: many requests, reconnections and random kills.

    ./run python benchmarks/soak.py [REQUESTS]

Every result is compared with the clear arithmetic on the members who really took part.
"""

import gc
import random
import sys
from collections import Counter

import psutil
import trio

import simulation
from ppmars.errors import Failure
from protocol.limits import Pace
from protocol.messages import Order
from simulation import EDGE, datasets
from simulation.harness import clear

MEMBERS, SEED = 20, 7
REQUESTS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
RECONNECTIONS_A_REQUEST, KILLS_A_REQUEST = 0.65, 0.15


async def main():
    usage, rng, counts = datasets.generate(MEMBERS, SEED), random.Random(SEED), Counter()
    pace = Pace(plans_a_minute=10**6)
    async with simulation.open_cluster(usage, transport="libp2p", seed=SEED, pace=pace) as group:
        print("requests  right  wrong  failed  reconnections  kills  MB  tasks  sockets")
        for number in range(1, REQUESTS + 1):
            requester = rng.choice(list(usage))
            others = [name for name in [*usage, EDGE] if name != requester]
            if rng.random() < RECONNECTIONS_A_REQUEST:
                await group.restart(rng.choice(others))
                counts["reconnections"] += 1
            victim = rng.choice(others) if rng.random() < KILLS_A_REQUEST else None
            async with trio.open_nursery() as nursery:
                if victim:
                    nursery.start_soon(kill, group, victim, rng.uniform(0, 0.3))
                    counts["kills"] += 1
                counts[await verdict(group, usage, requester)] += 1
            if victim:
                await group.restart(victim)
            if number % 50 == 0:
                group.advance(hours=13)
            if number % (REQUESTS // 10) == 0:
                report(number, counts)
    return counts["wrong"]


async def kill(group, victim, delay):
    await trio.sleep(delay)
    await group.drop(victim)


async def verdict(group, usage, requester):
    node, cohort = group.node(requester), []
    post = node.post

    def note_cohort(sends):
        for _, message in sends:
            if isinstance(message, Order):
                cohort[:] = [node.name(signed.signer) for signed in message.confirmations]
        post(sends)

    node.post = note_cohort
    try:
        outcome = await group.recommend(requester)
    except Failure as failure:
        print(failure, file=sys.stderr)
        return "failed"
    finally:
        node.post = post
    others = clear.devices({name: usage[name] for name in cohort}, requester, SEED)
    ranked = clear.score(clear.trust(usage[requester]), others, node.group.catalogue.apps)
    expected = simulation.Outcome.of(ranked[:10], len(cohort))
    same = all(
        getattr(outcome, part) == getattr(expected, part) for part in ("apps", "scores", "cohort")
    )
    return "right" if same and outcome.apps else "wrong"


def report(number, counts):
    gc.collect()
    process = psutil.Process()
    tallies = [counts[key] for key in ("right", "wrong", "failed", "reconnections", "kills")]
    tasks = trio.lowlevel.current_statistics().tasks_living
    print(
        number, *tallies, process.memory_info().rss // 10**6, tasks, process.num_fds(), flush=True
    )


if __name__ == "__main__":
    sys.exit(trio.run(main))  # on the real clock, so that kills land within requests
