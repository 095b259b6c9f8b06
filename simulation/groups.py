"""Ways to draw a group from a data set. Each returns its members, the requester first."""

import heapq
import math
from collections.abc import Mapping, Sequence
from random import Random

from ppmars.errors import Failure
from simulation.harness.clear import Usage

Friends = Mapping[str, Sequence[str]]

_CIRCLE = 3
"""A taste group is drawn from this many times its size of users."""


def at_random(usage: Usage, members: int, rng: Random) -> list[str]:
    _check_size(usage, members)
    return rng.sample(list(usage), members)


def by_taste(usage: Usage, members: int, rng: Random) -> list[str]:
    """A club: users drawn from those whose apps are most like a random founder's (by cosine).

    The requester is any of them. Were it the founder, the choice of the others would give away
    the apps that an evaluation holds out.
    """
    _check_size(usage, members)
    taste = usage[rng.choice(list(usage))].keys()

    def likeness(user: str) -> float:
        return len(taste & usage[user].keys()) / math.sqrt(len(usage[user]) or 1)

    shuffled = rng.sample(list(usage), len(usage))  # so that ties do not follow the file
    return rng.sample(heapq.nlargest(_CIRCLE * members, shuffled, key=likeness), members)


def by_friendship(usage: Usage, members: int, rng: Random, friends: Friends) -> list[str]:
    """A random requester, its friends, then theirs, among the users who have usage."""
    _check_size(usage, members)
    too_few: set[str] = set()
    for requester in rng.sample(list(usage), len(usage)):
        if requester in too_few:
            continue
        group, reached = [requester], {requester}
        for user in group:
            new = [f for f in friends.get(user, ()) if f in usage and f not in reached]
            reached.update(new)
            group += rng.sample(new, len(new))
            if len(group) >= members:
                return group[:members]
        too_few |= reached
    raise Failure(
        f"No {members} users with usage are linked by friendship. Ask for smaller groups, "
        "and check that both files name users in the same way."
    )


def _check_size(usage: Usage, members: int) -> None:
    if members > len(usage):
        raise Failure(
            f"A group of {members} cannot be drawn from {len(usage)} users. Ask for fewer members."
        )
