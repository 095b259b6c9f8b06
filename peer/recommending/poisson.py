"""The privacy-aware Poisson factor model (Liu et al., WSDM 2015, formulas 2 to 13).

User i's count for app j is Poisson with rate x = u_i . w_j, where w_j = v_j + lambda * (the mean
of p_s over the app's permissions). u, v and p have Gamma priors, and we seek their joint mode.

The paper climbs the gradient at a fixed small rate. We reach a stationary point of the same
objective by expectation-maximisation, which needs no rate and never descends: `user_step` shares
each count out over the factors and refits u, and `global_step` refits v and p from the sums of
those shares. Only sums over users pass between the two, so the users may be the rows of one matrix
or the members of a group.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from peer.recommending.permissions import FEATURES, Level, features

if TYPE_CHECKING:  # A member has one dense row, and should not wait for SciPy to load.
    from scipy.sparse import csr_array

Array: TypeAlias = NDArray[np.floating[Any]]
Counts: TypeAlias = "csr_array | Array"
"""Users by apps, in floating point. The factors take on its precision."""

_BLOCK = 2048  # Counts whose factors are gathered at once: few enough to stay in the cache.


@dataclass(frozen=True)
class Prior:
    """Gamma(alpha, beta) on every entry of a factor, with formula 11's penalty eta."""

    shape: float
    scale: float = 1.0
    penalty: float = 1e-5

    def __post_init__(self) -> None:
        if not (self.shape > 1 and self.scale > 0 and self.penalty >= 0):
            raise ValueError("a prior needs a shape above 1, a positive scale and no bonus")

    def log_density(self, factor: Array) -> float:
        terms = (self.shape - 1) * np.log(factor) - factor / self.scale
        return float(np.sum(terms - self.penalty / 2 * factor**2, dtype=np.float64))

    def slope(self, factor: Array) -> Array:
        return np.asarray((self.shape - 1) / factor - 1 / self.scale - self.penalty * factor)

    def mode(self, shares: Array, exposure: Array) -> Array:
        """The f that maximises shares * ln f - exposure * f + `log_density(f)`."""
        a, b = shares + (self.shape - 1), (exposure + 1 / self.scale) / 2
        return np.asarray(a / (b + np.sqrt(b * b + self.penalty * a)))


@dataclass(frozen=True)
class Settings:
    factors: int
    """K."""
    user: Prior = Prior(1.5)
    app: Prior = Prior(1.3)
    permission: Prior = Prior(2.0)
    privacy_weight: float = 1.0
    """Lambda."""
    background: float = 0.0
    """A rate added to every x, for counts that are noise. The paper has none."""


@dataclass(frozen=True)
class Model:
    """All that is not particular to one user."""

    settings: Settings
    mixture: Array
    """Apps by features: see `mixture`."""
    function: Array
    """v: apps by factors."""
    privacy: Array
    """p: features by factors."""

    def apps(self) -> Array:
        """w: apps by factors."""
        w: Array = self.function + self.mixture @ (self.settings.privacy_weight * self.privacy)
        return w


@dataclass(frozen=True)
class Sums:
    """What the users tell the global step. Those of two sets of users add up."""

    shares: Array
    """Apps by factors: how much of the app's counts each factor explains."""
    users: Array
    """The sum of u."""


def mixture(permissions: Sequence[int | None], level: Level | None) -> Array:
    """Each app's weights in the mean of p. With no level, this is the plain Poisson model.

    An app whose permissions are unknown has no privacy term, so v alone describes it.
    """
    if level is None:
        return np.zeros((len(permissions), 0))
    rows = [features(bits or 0, level) for bits in permissions]
    asked = np.array(rows, dtype=np.float64).reshape(len(rows), len(FEATURES[level]))
    weights: Array = asked / np.maximum(asked.sum(axis=1, keepdims=True), 1)
    return weights


def initial(mixture: Array, settings: Settings, seed: int = 0) -> Model:
    """A model that has seen no data, uneven enough for the factors to part ways."""
    random = np.random.default_rng(seed)
    function, privacy = (
        random.uniform(0.01, 0.1, (rows, settings.factors)).astype(mixture.dtype)
        for rows in mixture.shape
    )
    return Model(settings, mixture, function, privacy)


def _ratios(counts: Counts, users: Array, apps: Array, background: float) -> Counts:
    """y / x. For sparse counts, x is computed only where y is not zero."""
    if isinstance(counts, np.ndarray):
        return counts / (users @ apps.T + background)
    rows = np.repeat(np.arange(len(users)), np.diff(counts.indptr))
    ratios = counts.copy()
    for start in range(0, counts.nnz, _BLOCK):
        block = slice(start, start + _BLOCK)
        pairs = users.take(rows[block], axis=0), apps.take(counts.indices[block], axis=0)
        ratios.data[block] /= np.einsum("nk,nk->n", *pairs) + background
    return ratios


def user_step(
    model: Model, counts: Counts, users: Array | None = None, rounds: int = 1
) -> tuple[Array, Sums]:
    """Improve each user's u, from `users` or from scratch. No user's result depends on another."""
    settings, apps = model.settings, model.apps()
    exposure = apps.sum(axis=0)
    if users is None:
        users = np.ones((counts.shape[0], settings.factors), apps.dtype)
    for _ in range(rounds):
        before, ratios = users, _ratios(counts, users, apps, settings.background)
        users = settings.user.mode(before * (ratios @ apps), exposure)
    return users, Sums(apps * (ratios.T @ before), users.sum(axis=0))


def global_step(model: Model, sums: Sums) -> Model:
    """Improve v and p, given the sums of a `user_step` on this same model."""
    settings, weights = model.settings, model.settings.privacy_weight * model.mixture
    pull = sums.shares / model.apps()
    return replace(
        model,
        function=settings.app.mode(model.function * pull, sums.users),
        privacy=settings.permission.mode(
            model.privacy * (weights.T @ pull), np.outer(weights.sum(axis=0), sums.users)
        ),
    )


def iterate(
    counts: Counts, mixture: Array, settings: Settings, seed: int = 0
) -> Iterator[tuple[Array, Model]]:
    """Train on one machine, yielding u and the model after every step, without end."""
    users, model = None, initial(mixture.astype(counts.dtype), settings, seed)
    while True:
        users, sums = user_step(model, counts, users)
        model = global_step(model, sums)
        yield users, model


def fit(
    counts: Counts, mixture: Array, settings: Settings, steps: int = 100, seed: int = 0
) -> tuple[Array, Model]:
    """u and the model after `steps` steps. `u @ model.apps().T` scores every user and app."""
    return next(islice(iterate(counts, mixture, settings, seed), steps - 1, None))


def objective(model: Model, counts: Counts, users: Array) -> float:
    """Q of formula 11, without its constant."""
    settings, apps = model.settings, model.apps()
    rows, columns = counts.nonzero()
    rates = np.einsum("nk,nk->n", users[rows], apps[columns]) + settings.background
    return (
        float(counts[rows, columns] @ np.log(rates) - users.sum(axis=0) @ apps.sum(axis=0))
        + settings.user.log_density(users)
        + settings.app.log_density(model.function)
        + settings.permission.log_density(model.privacy)
    )


def gradients(model: Model, counts: Counts, users: Array) -> tuple[Array, Array, Array]:
    """Formula 12: the slopes of `objective` in u, v and p. All vanish where training settles."""
    settings, apps = model.settings, model.apps()
    ratios = _ratios(counts, users, apps, settings.background)
    by_app = ratios.T @ users - users.sum(axis=0)
    return (
        settings.user.slope(users) + ratios @ apps - apps.sum(axis=0),
        settings.app.slope(model.function) + by_app,
        settings.permission.slope(model.privacy)
        + settings.privacy_weight * model.mixture.T @ by_app,
    )
