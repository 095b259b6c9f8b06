"""The recommenders that `peer-sim evaluate` compares. Each lists the apps that the requester lacks.

Those in PRIVATE see only the count and randomised answers, through the product's own code.
Those in OPEN see every member's true usage.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from random import Random

import numpy as np
from numpy.typing import NDArray

from peer.recommending import ranking
from simulation.harness.clear import ClearGroup, Listed, Rows, Usage
from simulation.published import formula

_RIDGE_PENALTY = 50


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
    return _listed(apps, scores.round(12), usage[requester])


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
    return _listed(apps, scores, usage[requester])


def _listed(apps: list[str], scores: NDArray[np.float64], own: Mapping[str, float]) -> Listed:
    return ranking.ranked(dict(zip(apps, scores.tolist(), strict=True)), own)


def _matrix(usage: Usage, requester: str) -> tuple[list[str], NDArray[np.float64]]:
    """The group's apps, and who uses which, with the requester in the first row."""
    apps = sorted({app for own in usage.values() for app in own})
    column = {app: index for index, app in enumerate(apps)}
    rows = np.zeros((len(usage), len(apps)))
    for row, user in zip(rows, sorted(usage, key=lambda user: user != requester), strict=True):
        row[[column[app] for app in usage[user]]] = 1
    return apps, rows


PRIVATE: dict[str, Callable[[ClearGroup, str, Rows], dict[int, float]]] = {
    "private": ClearGroup.lifts,
    "poisson": ClearGroup.poisson_lifts,
    "offline": lambda group, requester, rows: {},
}
"""They differ in the lifts that they put on the count's weights."""
OPEN: dict[str, Callable[[Usage, str], Listed]] = {
    "published": formula.recommend,
    "most-used": most_used,
    "ridge": ridge,
    "als": als,
}
