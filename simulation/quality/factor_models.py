"""The comparison of Liu et al. (2015), section 4: do permissions improve a factor model?

Everything runs on one machine, in the clear. Only apps whose permissions are known take part:
otherwise having permissions at all would stand in for being popular. Every model sees the same 0/1
matrix, and picks its regularisation on a part of the training data, never on the held-out apps.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from peer.recommending import poisson
from peer.recommending.permissions import Level, encode
from peer.recommending.poisson import Array, Prior, Settings
from peer.usage import readers
from peer.usage.readers.cells import Hints
from ppmars.errors import Failure
from simulation.experiments import metrics
from simulation.harness.clear import Usage

Factors = tuple[Array, Array]
"""Users by factors and apps by factors. A score is the product of two rows."""

LEAST_APPS = 5
"""A user takes part if a fifth of its apps is at least one."""

_PLAIN = "Poisson"
_PENALTIES = (2, 3, 4, 6, 8, 12, 16)
_ETAS = (10, 20, 30, 45, 60, 90, 130)


@dataclass(frozen=True)
class _Method:
    fit: Callable[[csr_array, int, float, int], Factors]
    """From the training matrix, K, a strength of regularisation and a seed."""
    strengths: Sequence[float] = (0.0,)


def compare(
    usage: Usage,
    permissions_csv: Path,
    *,
    seed: int,
    factors: Sequence[int] = (20, 30, 50),
    tops: Sequence[int] = (1, 5, 10),
    splits: int = 3,
    progress: Callable[[str], None] = lambda _: None,
) -> list[dict[str, object]]:
    """One row for each model, K and N, with the measures of `metrics.at_top`.

    `gain` is a model's precision minus that of the plain Poisson model, user by user. Intervals
    are over users, each averaged over `splits` random choices of its held-out fifth.
    """
    known = read_permissions(permissions_csv)
    used, apps = matrix(
        {user: {a: n for a, n in own.items() if a in known} for user, own in usage.items()}
    )
    if min(used.shape) <= max(factors):
        raise Failure(
            f"Only {used.shape[0]} users have {LEAST_APPS} or more of the apps in "
            f"{permissions_csv}, {len(apps)} apps in all: too few for {max(factors)} factors. "
            "Check that both files name apps in the same way."
        )
    methods = _methods([known[app] for app in apps])
    random = np.random.default_rng(seed % 2**32)
    folds = [(*(pair := split(used, random)), split(pair[0], random)) for _ in range(splits)]
    rows: list[dict[str, object]] = []
    for k in factors:
        progress(f"Fitting {len(methods)} models with {k} factors to {used.shape[0]} users")
        results = {
            name: [
                measure(_tuned(method, train, tuning, k, seed % 2**32), train, held_out, tops)
                for train, held_out, tuning in folds
            ]
            for name, method in methods.items()
        }
        for name, top in product(methods, tops):
            own, plain = (_mean([fold[top] for fold in results[n]]) for n in (name, _PLAIN))
            row: dict[str, object] = {"model": name, "factors": k, "top": top}
            for column, values in (own | {"gain": own["precision"] - plain["precision"]}).items():
                row[column], row[f"{column}_ci"] = metrics.interval(values.tolist())
            rows.append(row | {"users": used.shape[0], "apps": len(apps)})
    return rows


def read_permissions(path: Path) -> dict[str, int]:
    """Each app's bits, from any file in which `peer import` finds permissions."""
    known = {
        app: encode(facts.permissions)
        for source in readers.read(path, Hints())
        for app, facts in source.facts.items()
        if facts.permissions is not None
    }
    if not known:
        raise Failure(f"{path} holds no permissions. Give a CSV file of app,permissions.")
    return known


def matrix(usage: Usage) -> tuple[csr_array, list[str]]:
    """Who uses what, as 0 or 1, for users with enough apps; and the app of each column."""
    rows = [own for own in usage.values() if len(own) >= LEAST_APPS]
    apps = sorted({app for own in rows for app in own})
    column = {app: n for n, app in enumerate(apps)}
    indices = np.array([column[app] for own in rows for app in sorted(own)], np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    ones = np.ones(len(indices), np.float32)
    return csr_array((ones, indices, starts), shape=(len(rows), len(apps))), apps


def split(used: csr_array, random: np.random.Generator) -> tuple[csr_array, csr_array]:
    """Four fifths of each user's apps to train on, and the other fifth."""
    sizes = np.diff(used.indptr)
    held = np.concatenate([random.permutation(size) < round(size / 5) for size in sizes])
    train, held_out = used.copy(), used.copy()
    train.data[held], held_out.data[~held] = 0, 0
    train.eliminate_zeros()
    held_out.eliminate_zeros()
    return train, held_out


def measure(
    fitted: Factors, train: csr_array, held_out: csr_array, tops: Sequence[int]
) -> dict[int, dict[str, Array]]:
    """For each N, each measure of each user's list of the apps that it lacks in `train`."""
    users, apps = fitted
    longest = min(max(tops), len(apps))
    found: dict[int, list[dict[str, float]]] = {top: [] for top in tops}
    for user, own, wanted in zip(users, _columns(train), _columns(held_out), strict=True):
        costs = -(apps @ user)
        costs[own] = np.inf
        best = np.argpartition(costs, longest - 1)[:longest]
        listed, hidden = best[np.argsort(costs[best])].tolist(), set(wanted)
        for top in tops:
            found[top].append(metrics.at_top(listed, hidden, top, len(apps) - len(own)))
    return {
        top: {name: np.array([one[name] for one in each]) for name in each[0]}
        for top, each in found.items()
    }


def _columns(used: csr_array) -> list[list[str]]:
    rows: list[list[str]] = used.tolil().rows.tolist()
    return rows


def _mean(folds: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    return {name: np.mean([fold[name] for fold in folds], axis=0) for name in folds[0]}


def _tuned(
    method: _Method, train: csr_array, tuning: tuple[csr_array, csr_array], k: int, seed: int
) -> Factors:
    def quality(strength: float) -> float:
        fitted = method.fit(tuning[0], k, strength, seed)
        return float(measure(fitted, *tuning, [10])[10]["ndcg"].mean())

    return method.fit(train, k, max(method.strengths, key=quality), seed)


def _methods(permissions: Sequence[int]) -> dict[str, _Method]:
    levels = {_PLAIN: None} | {f"Level {'I' * level.value}": level for level in Level}
    return {
        "Most used": _Method(_most_used),
        "SVD": _Method(_svd),
        "PMF": _Method(_pmf, _PENALTIES),
        "NMF": _Method(_nmf, _PENALTIES),
    } | {
        name: _Method(partial(_poisson, poisson.mixture(permissions, level)), _ETAS)
        for name, level in levels.items()
    }


def _most_used(train: csr_array, k: int, strength: float, seed: int) -> Factors:
    return np.ones((train.shape[0], 1)), train.sum(axis=0).astype(np.float64)[:, None]


def _svd(train: csr_array, k: int, strength: float, seed: int) -> Factors:
    from sklearn.decomposition import TruncatedSVD

    model = TruncatedSVD(k, random_state=seed)
    return model.fit_transform(train), model.components_.T


def _pmf(train: csr_array, k: int, strength: float, seed: int) -> Factors:
    """With every confidence at 1, implicit's least squares find the mode of PMF's posterior."""
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        model = AlternatingLeastSquares(k, strength, num_threads=1, random_state=seed)
        model.fit(csr_matrix(train), show_progress=False)
    return model.user_factors, model.item_factors


def _nmf(train: csr_array, k: int, strength: float, seed: int) -> Factors:
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    users, apps = train.shape  # scikit-learn multiplies each penalty by the other side's size.
    model = NMF(k, init="random", alpha_W=strength / apps, alpha_H=strength / users)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.set_params(random_state=seed).fit_transform(train), model.components_.T


def _poisson(mixture: Array, train: csr_array, k: int, eta: float, seed: int) -> Factors:
    prior = Prior(1.02, penalty=eta)  # On 0/1 data, the penalty does more good than the shape.
    users, model = poisson.fit(train, mixture, Settings(k, prior, prior, prior), seed=seed)
    return users, model.apps()
