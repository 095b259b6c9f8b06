"""A bounded soak over libp2p on loopback: many counts and requests, with restarts and kills.

    ./run python benchmarks/soak.py [SECONDS]

Before each tenth request, four weeks pass and a few members take up an app. Every count is compared
with the clear sum of the ballots that it lists, and every list with the clear arithmetic on that
count and on the members who really took part.
"""

import gc
import itertools
import random
import sys
from collections import Counter

import psutil
import trio

import simulation
from peer.group import voter
from peer.recommending import ranking
from ppmars.errors import Failure
from protocol.limits import Pace
from protocol.messages import Order
from protocol.poll.count import in_the_clear
from protocol.poll.positions import Positions
from protocol.scoring.similarity import sums_in_the_clear
from simulation import EDGE, datasets
from simulation.harness.cluster import PERIOD

MEMBERS, SEED = 12, 7
SECONDS = float(sys.argv[1]) if len(sys.argv) > 1 else 300
RESTARTS_A_REQUEST, KILLS_A_REQUEST, REQUESTS_A_PERIOD = 0.65, 0.15, 10
TALLIES = ["requests", "right", "wrong", "unscored", "counts", "miscounts", "restarts", "kills"]


async def main():
    usage, rng, tally = datasets.generate(MEMBERS, SEED), random.Random(SEED), Counter()
    apps, checked = sorted({app for own in usage.values() for app in own}), set()
    pace = Pace(patience=5, plans_a_minute=10**6)
    async with simulation.open_cluster(usage, transport="libp2p", seed=SEED, pace=pace) as group:
        print(*TALLIES, "MB", "tasks", "sockets", sep="\t")
        start, reports = trio.current_time(), 0
        for number in itertools.count(1):
            requester = rng.choice(list(usage))
            others = [name for name in [*usage, EDGE] if name != requester]
            if rng.random() < RESTARTS_A_REQUEST:
                await group.restart(rng.choice(others))
                tally["restarts"] += 1
            if new_period := number % REQUESTS_A_PERIOD == 0:
                for name in rng.sample(list(usage), 3):
                    usage[name] = {**usage[name], rng.choice(apps): 1.0}
                    group.set_usage(name, usage[name])
                group.advance(hours=PERIOD / 3600)
            kills = rng.random() < (0.5 if new_period else KILLS_A_REQUEST)
            victim = rng.choice(others) if kills else None
            async with trio.open_nursery() as nursery:
                if victim:
                    delay = rng.uniform(0, 3 if new_period else 0.5)
                    nursery.start_soon(kill, group, victim, delay)
                    tally["kills"] += 1
                tally.update(["requests", await verdict(group, requester)])
            if victim:
                await group.restart(victim)
            for state in group.states.values():
                if (
                    state.counted
                    and (seen := (state.count.call, state.count.result)) not in checked
                ):
                    checked.add(seen)
                    tally["counts" if counts_rightly(group, state) else "miscounts"] += 1
            if (elapsed := trio.current_time() - start) > (reports + 1) * SECONDS / 10:
                reports += 1
                report(tally)
            if elapsed > SECONDS:
                break
    return tally["wrong"] + tally["miscounts"]


async def kill(group, victim, delay):
    await trio.sleep(delay)
    await group.drop(victim)


def counts_rightly(group, state):
    """Nobody leaves, so one term lasts, and a ballot holds all that its sender had drawn."""
    notes = {each.id: each.notes for each in group.states.values()}
    rows = (
        notes[member].votes.yeses[: notes[member].ballots[listed.ballot].yeses]
        for member, listed in state.counted.listing.items()
    )
    return state.count.votes == in_the_clear(rows, {})


async def verdict(group, requester):
    node, state, cohort = group.node(requester), group.states[requester], []
    post = node.post

    def note_cohort(sends):
        for _, message in (sends := list(sends)):
            if isinstance(message, Order):
                holders = [node.name(signed.signer) for signed in message.confirmations]
                cohort[:] = state.count, [name for name in holders if name != requester]
        post(sends)

    node.post = note_cohort
    try:
        outcome = await group.recommend(requester)
    except Failure as failure:
        print(failure, file=sys.stderr)
        return "unscored"
    finally:
        node.post = post
    if not outcome.cohort:
        return "unscored"
    right = in_the_open(group, requester, *cohort)
    shown = list(zip(outcome.apps, outcome.scores, strict=True))
    return "right" if shown and (shown, outcome.cohort) == (right, len(cohort[1]) + 1) else "wrong"


def in_the_open(group, requester, scored, others):
    state, device = group.states[requester], group.devices[requester]
    positions = Positions(device.directory, scored.length)
    trust = positions.trust(device.profile().trust)
    answers = (group.states[name].notes.votes.answers for name in others)
    rows = [[own[position] for position in scored.catalogue] for own in answers]
    sums = sums_in_the_clear(ranking.query(trust, scored.catalogue), rows)
    lifts = ranking.lifts(scored, trust, sums, ranking.blur(state.notes.votes.key, others))
    weights = ranking.weights(state.count, voter.counted_yeses(state), device.directory)
    scores = ranking.scores(weights, lifts)
    named = {app: score for at, score in scores.items() if (app := positions.app(at))}
    ranked = ranking.ranked(named, device.profile().excluded)[:10]
    return [(app, round(score, 4)) for app, score in ranked]


def report(tally):
    gc.collect()
    process, tasks = psutil.Process(), trio.lowlevel.current_statistics().tasks_living
    used = process.memory_info().rss // 10**6, tasks, process.num_fds()
    print(*(tally[key] for key in TALLIES), *used, sep="\t", flush=True)


if __name__ == "__main__":
    sys.exit(trio.run(main))  # on the real clock, so that kills land within requests
