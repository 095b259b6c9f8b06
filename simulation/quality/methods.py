"""The recommenders that `peer-sim evaluate` compares. Each lists the apps that the requester lacks.

Those in PRIVATE see only the catalogue and randomised answers, through the product's own code.
Those in OPEN see every member's true usage.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from peer.recommending import ranking, training
from protocol.answers import answers
from simulation.harness import clear
from simulation.harness.clear import Device, Usage
from simulation.published import formula

Listed = list[tuple[str, float]]

_RIDGE_PENALTY = 50


def poisson(
    own: Mapping[str, float], others: Sequence[Device], apps: Sequence[str], epsilon: float
) -> Listed:
    """The live Poisson model, trained step by step with no permissions known."""
    if not apps:
        return []
    rows = [answers(key, trusted, apps, epsilon) for key, trusted in others]
    unknown = [None] * len(apps)
    model = training.start(unknown)
    for _ in range(training.STEPS):
        sums = np.sum([training.contribute(model, row, unknown) for row in rows], axis=0)
        model = training.step(model, sums.tolist(), len(rows), unknown)
    rates = training.scores(model, [own.get(app, 0.0) for app in apps], unknown)
    return ranking.ranked(apps, rates, own)


def most_used(usage: Usage, requester: str) -> Listed:
    """By number of users. Ties are many, and go at random: names may hint at popularity."""
    users = Counter(app for own in usage.values() for app in own if app not in usage[requester])
    shuffled = Random(" ".join(usage)).sample(list(users.items()), len(users))
    return sorted(shuffled, key=lambda pair: -pair[1])


def ridge(usage: Usage, requester: str) -> Listed:
    """B'(BB' + 50 I)^-1 B b, for the other members' 0/1 rows B and the requester's row b."""
    apps, rows = _matrix(usage, requester)
    own, others = rows[0], rows[1:]
    gram = others @ others.T + _RIDGE_PENALTY * np.eye(len(others))
    scores = np.linalg.solve(gram, others @ own) @ others
    return ranking.ranked(apps, scores.round(12).tolist(), usage[requester])


def als(usage: Usage, requester: str) -> Listed:
    """`implicit` on the 0/1 rows: 16 factors, penalty 10 and confidence 3 did best of six."""
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    apps, rows = _matrix(usage, requester)
    with threadpool_limits(1):
        model = AlternatingLeastSquares(16, 10, 3, iterations=8, num_threads=1, random_state=0)
        model.fit(csr_matrix(rows), show_progress=False)
    scores = model.item_factors @ model.user_factors[0]
    return ranking.ranked(apps, scores.tolist(), usage[requester])


def _matrix(usage: Usage, requester: str) -> tuple[list[str], NDArray[np.float64]]:
    """The group's apps, and who uses which, with the requester in the first row."""
    apps = sorted({app for own in usage.values() for app in own})
    column = {app: index for index, app in enumerate(apps)}
    rows = np.zeros((len(usage), len(apps)))
    for row, user in zip(rows, sorted(usage, key=lambda user: user != requester), strict=True):
        row[[column[app] for app in usage[user]]] = 1
    return apps, rows


PRIVATE = {"private": clear.score, "poisson": poisson}
OPEN: dict[str, Callable[[Usage, str], Listed]] = {
    "published": formula.recommend,
    "most-used": most_used,
    "ridge": ridge,
    "als": als,
}
