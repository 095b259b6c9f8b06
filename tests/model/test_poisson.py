from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import gamma
from scipy.stats import poisson as poisson_law

from peer.recommending import poisson
from peer.recommending.permissions import FEATURES, Level, encode
from peer.recommending.poisson import Prior, Settings

UNEVEN = Settings(3, Prior(1.4, 0.7, 0.3), Prior(2.0, 1.5, 0.1), Prior(1.2, 0.5, 0.2), 0.8)
PAPER = Settings(3, *[Prior(20, 0.5)] * 3)
NOISY = replace(UNEVEN, background=0.05)


def small(level=Level.RESOURCES):
    random = np.random.default_rng(0)
    counts = random.poisson(0.7, (12, 9)).astype(float)
    counts[3], counts[:, 4] = 0, 0
    bits = [None, 0, *random.integers(2**40, size=7).tolist()]
    return counts, poisson.mixture(bits, level)


def test_the_mixture_takes_the_mean_over_an_apps_features():
    bits = [encode(["READ_SMS", "SEND_SMS", "CAMERA", "INTERNET"]), 0, None]
    for level, share in zip(Level, (1 / 2, 1 / 3, 1 / 4), strict=True):
        weights = poisson.mixture(bits, level)
        assert set(weights[0]) == {0, share}
        assert weights.sum(axis=1) == pytest.approx([1, 0, 0])


def test_the_objective_is_the_penalised_log_posterior():
    counts, mixture = small()

    def surplus(steps):
        users, model = poisson.fit(counts, mixture, UNEVEN, steps)
        rates = users @ (model.function + 0.8 * mixture @ model.privacy).T
        posterior = poisson_law.logpmf(counts, rates).sum()
        priors = UNEVEN.user, UNEVEN.app, UNEVEN.permission
        for factor, prior in zip((users, model.function, model.privacy), priors, strict=True):
            posterior += gamma.logpdf(factor, prior.shape, scale=prior.scale).sum()
            posterior -= prior.penalty / 2 * np.sum(factor**2)
        return poisson.objective(model, counts, users) - posterior

    assert surplus(1) == pytest.approx(surplus(20), abs=1e-9)


@pytest.mark.parametrize("settings", [UNEVEN, PAPER, NOISY])
def test_gradients_match_finite_differences(settings):
    dense, mixture = small()
    counts = csr_array(dense)
    users, model = poisson.fit(counts, mixture, settings, steps=1)
    slopes = poisson.gradients(model, counts, users)
    for factor, slope in zip((users, model.function, model.privacy), slopes, strict=True):
        for entry in np.ndindex(factor.shape):
            value, heights = factor[entry], []
            for nudge in (1e-6, -1e-6, 0):
                factor[entry] = value + nudge
                heights.append(poisson.objective(model, counts, users))
            assert slope[entry] == pytest.approx((heights[0] - heights[1]) / 2e-6, abs=1e-5)


@pytest.mark.parametrize("settings", [UNEVEN, PAPER, NOISY])
@pytest.mark.parametrize("level", [None, *Level])
def test_the_objective_never_falls(settings, level):
    counts, mixture = small(level)
    steps = islice(poisson.iterate(csr_array(counts), mixture, settings), 60)
    heights = [poisson.objective(model, counts, users) for users, model in steps]
    assert all(after >= before - 1e-9 for before, after in pairwise(heights))
    assert heights[-1] > heights[0] + 1


@pytest.mark.parametrize("settings", [UNEVEN, NOISY])
def test_training_settles_where_the_gradients_vanish(settings):
    counts, mixture = small()
    users, model = poisson.fit(counts, mixture, settings, steps=1500)
    assert max(abs(slope).max() for slope in poisson.gradients(model, counts, users)) < 1e-5


def test_sparse_and_dense_counts_train_alike_in_their_own_precision():
    counts = np.random.default_rng(1).poisson(0.8, (150, 60)).astype(float)  # Several blocks.
    mixture = poisson.mixture(list(range(60)), Level.SENSITIVE)
    dense, _ = poisson.fit(counts, mixture, NOISY, 10)
    sparse, model = poisson.fit(csr_array(counts, dtype=np.float32), mixture, NOISY, 10)
    assert sparse.dtype == model.apps().dtype == np.float32
    assert sparse == pytest.approx(dense, rel=1e-3)


def test_it_recovers_planted_privacy_preferences():
    """A user's preference for a resource is u . p, taken against its mean over the resources."""
    random, masks = np.random.default_rng(2), list(FEATURES[Level.RESOURCES].values())
    bits = [sum(random.choice(np.array(masks, object), 2, replace=False)) for _ in range(200)]
    mixture = poisson.mixture(bits, Level.RESOURCES)
    settings = Settings(3, Prior(1.1, 1.0), Prior(1.1, 0.03), Prior(1.1, 0.3))
    u, v, p = (
        random.gamma(prior.shape, prior.scale, (rows, 3))
        for prior, rows in ((settings.user, 300), (settings.app, 200), (settings.permission, 10))
    )
    counts = random.poisson(u @ (v + mixture @ p).T).astype(float)

    def personal(preferences):
        """Without what all users share, or what a user gives every resource alike."""
        shares = preferences / preferences.sum(axis=1, keepdims=True)
        return (shares - shares.mean(axis=0)).ravel()

    def recovery(told):
        users, model = poisson.fit(counts, told, settings, steps=600)
        return np.corrcoef(personal(users @ model.privacy.T), personal(u @ p.T))[0, 1]

    assert recovery(mixture) > 0.8
    assert recovery(random.permutation(mixture)) < 0.3


@pytest.mark.parametrize("values", [(1, 1, 0), (2, 0, 0), (2, 1, -1), (float("nan"), 1, 0)])
def test_a_prior_without_a_positive_mode_is_refused(values):
    with pytest.raises(ValueError, match="prior"):
        Prior(*values)
