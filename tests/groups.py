"""A small made-up group, and the right answer for any part of it."""

from protocol.limits import Pace
from simulation import open_cluster
from simulation.harness import clear

NAMES = ["ann", "ben", "cat", "dan", "eve", "fay", "gus", "hal", "ida"]
APPS = [f"org.example.app{number}" for number in range(12)]
USAGE = {
    name: {app: 60.0 for n, app in enumerate(APPS) if (n + place) % 3 and (n < 6 or place)}
    for place, name in enumerate(NAMES)
}
SEED = 1


def cluster(members=7, **options):
    """At the live pace, for a test under the mock clock."""
    usage = {name: USAGE[name] for name in NAMES[:members]}
    return open_cluster(usage, **{"seed": SEED, "pace": Pace()} | options)


def right_answer(requester, members, online=None):
    """What the clear arithmetic gives after one count of `members`, with those `online` scoring."""
    usage = {name: USAGE[name] for name in members}
    ranked = clear.recommend(usage, requester, seed=SEED, online=online)[:10]
    return [(app, round(score, 4)) for app, score in ranked]


def listed(outcome):
    assert outcome.apps
    return list(zip(outcome.apps, outcome.scores, strict=True))
