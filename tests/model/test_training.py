import subprocess
import sys
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peer.recommending import poisson, training
from protocol.poll.count import Count
from protocol.poll.votes import ANSWER_EPSILON, flip_rate

FEW = [None, 0, 5, 1 << 127]
ENTRIES = len(training.start(FEW)) // 4


def group(members, apps):
    """Even members like even apps, and odd members odd ones. Answers are flipped as in a group."""
    random = np.random.default_rng(apps)
    liked = (np.arange(members)[:, None] + np.arange(apps)) % 2 == 0
    rows = liked & (random.random(liked.shape) < 0.5)
    bits = [None, *random.integers(2**23, size=apps - 1).tolist()]
    return rows ^ (random.random(rows.shape) < flip_rate(ANSWER_EPSILON)), bits


def train(rows, bits):
    model = training.start(bits)
    for _ in range(training.STEPS):
        parts = [training.contribute(model, row, bits) for row in rows.tolist()]
        assert {len(part) for part in parts} == {training.width(len(bits))}
        model = training.step(model, list(map(sum, zip(*parts, strict=True))), len(rows), bits)
    return model


def rates(model, trust, bits):
    trained = training._unpack(model, bits)
    user, _ = poisson.user_step(trained, np.array([trust]), rounds=training.ROUNDS)
    return trained.apps() @ user[0]


@pytest.mark.parametrize(("members", "apps"), [(3, 1), (30, 100), (12, 256)])
def test_integer_sums_train_as_floating_point_does(members, apps):
    rows, bits = group(members, apps)
    model = poisson.initial(poisson.mixture(bits, training.LEVEL), training.SETTINGS)
    for _ in range(training.STEPS):
        _, sums = poisson.user_step(model, rows.astype(float), rounds=training.ROUNDS)
        model = poisson.global_step(model, sums)
    trust = np.random.default_rng(0).random((1, apps)) ** 4
    user, _ = poisson.user_step(model, trust, rounds=training.ROUNDS)
    found = rates(train(rows, bits), trust[0].tolist(), bits)
    assert found == pytest.approx(model.apps() @ user[0], rel=1e-3)


def test_one_model_serves_each_requesters_own_taste():
    rows, bits = group(30, 60)
    model = train(rows, bits)
    for taste in (0, 1):
        trust = [float(app < 20 and app % 2 == taste) for app in range(60)]
        best = np.argsort(rates(model, trust, bits)[20:])[-10:]
        assert set(best % 2) == {taste}


def test_lifts_follow_the_requesters_taste():
    rows, bits = group(60, 60)
    count = Count(b"", 60, 60, 0, 0, dict(enumerate(rows.sum(axis=0).tolist())))
    trust = dict.fromkeys(range(0, 20, 2), 1.0)
    lifts = training.lifts(train(rows, bits), count, trust, bits, Random(1))
    assert sum(lifts[app] > 0 for app in range(20, 60, 2)) > 10
    assert all(-2.5 <= lifts[app] <= 0 for app in range(1, 60, 2))


def test_a_requester_without_apps_gets_the_most_used():
    rows = np.array([[True, member < 5, member < 1] for member in range(10)])
    first, second, third = rates(train(rows, [0] * 3), [0.0] * 3, [0] * 3)
    assert first > second > third


@settings(deadline=None)
@given(
    st.lists(st.sampled_from([2.0**-30, 1.0, 2.0**30]), min_size=ENTRIES, max_size=ENTRIES),
    st.lists(st.booleans(), min_size=4, max_size=4),
)
def test_no_accepted_model_drives_a_contribution_out_of_bounds(entries, row):
    part = training.contribute(np.array(entries, "<f4").tobytes(), row, FEW)
    assert all(type(entry) is int and 0 <= entry <= training.BOUND for entry in part)


@pytest.mark.parametrize("row", [[False] * 4, [True] * 4])
def test_a_malformed_model_is_refused_whatever_the_answers(row):
    good = training.start(FEW)
    entries = [np.array(x, "<f4").tobytes() for x in (0, -1, 1e-38, 1e38, np.inf, np.nan)]
    spoilt = [entry + good[4:] for entry in [*entries, b"\x01\x00\x80\x7f"]]
    for model in [b"", good[:-1], good + good[:4], good[:-4] + entries[-1], *spoilt]:
        with pytest.raises(ValueError, match="the model"):
            training.contribute(model, row, FEW)


@pytest.mark.parametrize("totals", [(0, 0), (-(10**30), 10**30), (10**30, 0)])
def test_false_sums_leave_a_model_that_members_accept(totals):
    model, share, user = training.start(FEW), *totals
    factors = training.SETTINGS.factors
    for _ in range(training.STEPS):
        model = training.step(model, [share] * 4 * factors + [user] * factors, 1000, FEW)
    assert np.isfinite(rates(model, [1.0] * 4, FEW)).all()
    count = Count(b"", 4, 4, 0, 0, dict.fromkeys(range(4), 4))
    assert all(abs(x) <= 2.5 for x in training.lifts(model, count, {}, FEW, Random(1)).values())


def test_sums_for_another_catalogue_are_refused():
    with pytest.raises(ValueError, match="sums"):
        training.step(training.start(FEW), [0] * training.width(5), 3, FEW)


def test_members_load_no_more_than_they_need():
    check = """if True:
        import sys, peer.recommending.permissions, peer.recommending.preference
        assert "numpy" not in sys.modules
        import peer.recommending.training
        assert "scipy" not in sys.modules"""
    subprocess.run([sys.executable, "-c", check], check=True)
