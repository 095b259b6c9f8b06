"""Training the Poisson model in a live group, where each step is one masked sum of integers.

The requester sends the model, every member answers with `contribute`, and the requester takes a
`step` on the sum. A contribution is a function of the model and the member's randomised answers
alone, so whatever model is sent, it reveals at most those answers (promise 5). The requester's
profile enters only `lifts`, on its own device: members see the model, and must learn nothing of
the requester from it.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from random import Random

import numpy as np

from peer.recommending import poisson, ranking
from peer.recommending.permissions import Level
from peer.recommending.poisson import Array, Model, Prior, Settings
from protocol.poll.count import Count
from protocol.poll.votes import ANSWER_EPSILON, flip_rate

Permissions = Sequence[int | None]

STEPS = 16
BOUND = 2**16 - 1
"""No entry of a contribution is negative or larger than this."""

LEVEL = Level.SENSITIVE
SETTINGS = Settings(4, Prior(1.3), Prior(1.5), Prior(1.5), background=flip_rate(ANSWER_EPSILON))
"""A group is too small to fill more factors. The background rate accounts for decoy answers."""
ROUNDS = 10
"""Members keep nothing between steps, so each fits its u afresh, in this many rounds."""

_WIRE = np.dtype("<f4")
_LEAST, _MOST = 2.0**-30, 2.0**30
"""Within these, no model can make a member's arithmetic overflow or divide by zero."""


def width(apps: int) -> int:
    """The entries of a contribution: a share for each app and factor, then u."""
    return (apps + 1) * SETTINGS.factors


def start(permissions: Permissions) -> bytes:
    """Requester: the first model, the same for everyone with this catalogue."""
    return _pack(poisson.initial(_mixture(tuple(permissions)), SETTINGS), np.ones(SETTINGS.factors))


def contribute(model: bytes, row: Sequence[bool], permissions: Permissions) -> list[int]:
    """Member: its part of one step. Whether this raises ValueError never depends on the answers."""
    current = _unpack(model, permissions)
    _, sums = poisson.user_step(current, np.array([row], dtype=np.float64), rounds=ROUNDS)
    fractions = np.vstack([sums.shares, sums.users / _ceiling(current)])
    entries: list[int] = np.rint(fractions.clip(0, 1) * BOUND).astype(int).ravel().tolist()
    return entries


def step(model: bytes, sums: Sequence[int], members: int, permissions: Permissions) -> bytes:
    """Requester: the next model, from the sum of the contributions of `members` members."""
    current = _unpack(model, permissions)
    if len(sums) != width(len(permissions)):
        raise ValueError("the sums do not fit the catalogue")
    # Only a modified client can put a sum out of range. The next model must still be well formed.
    clipped = [min(max(total, 0), members * BOUND) for total in sums]
    fractions = np.reshape(clipped, (-1, SETTINGS.factors)) / BOUND
    totals = poisson.Sums(fractions[:-1], fractions[-1] * _ceiling(current))
    # A factor has about so many members, and the yes of one adds 1 / (the sum of u + 1) to its v.
    sizes = members * (totals.shares.sum(axis=0) + 1) / (totals.shares.sum() + SETTINGS.factors)
    sways = np.sqrt(sizes) / (totals.users + 1 / SETTINGS.app.scale)
    return _pack(poisson.global_step(current, totals), sways)


def lifts(
    model: bytes, count: Count, trust: Mapping[int, float], permissions: Permissions, noise: Random
) -> dict[int, float]:
    """Requester: as `ranking.lifts`, from its own rates against those of an average member."""
    current, catalogue = _unpack(model, permissions), count.catalogue
    shares = np.array([count.votes[position] for position in catalogue]) / count.members
    rows = np.array([[trust.get(position, 0.0) for position in catalogue], shares])
    users, apps = poisson.user_step(current, rows, rounds=ROUNDS)[0], current.apps()
    own, usual = users / (users @ apps.sum(axis=0))[:, None]
    sway = np.linalg.norm((own - usual) * np.frombuffer(model, _WIRE)[-SETTINGS.factors :])
    scales = shares.sum() / shares
    exact = zip((scales * (apps @ (own - usual))).tolist(), (scales * sway).tolist(), strict=True)
    return ranking.blurred(dict(zip(catalogue, exact, strict=True)), noise)


def _ceiling(model: Model) -> Array:
    """The largest u there can be: that of a member who has every app, all for one factor."""
    apps = model.apps()
    return SETTINGS.user.mode(np.full(SETTINGS.factors, float(len(apps))), apps.sum(axis=0))


@lru_cache(maxsize=4)
def _mixture(permissions: tuple[int | None, ...]) -> Array:
    return poisson.mixture(permissions, LEVEL)


def _pack(model: Model, sways: Array) -> bytes:
    """v, p, and a last row for `lifts`: how far the members of each factor sway its v."""
    rows = np.vstack([model.function, model.privacy, sways])
    return rows.clip(_LEAST, _MOST).astype(_WIRE).tobytes()


def _unpack(model: bytes, permissions: Permissions) -> Model:
    mixture = _mixture(tuple(permissions))
    if len(model) != (sum(mixture.shape) + 1) * SETTINGS.factors * _WIRE.itemsize:
        raise ValueError("the model does not fit the catalogue")
    entries = np.frombuffer(model, _WIRE).reshape(-1, SETTINGS.factors)
    if not np.all((entries >= _LEAST) & (entries <= _MOST)):
        raise ValueError("the model has an entry out of range")
    function, privacy = np.split(entries[:-1].astype(np.float64), [len(mixture)])
    return Model(SETTINGS, mixture, function, privacy)
