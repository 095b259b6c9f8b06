from collections import Counter
from itertools import combinations, product
from random import Random
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sharing import commitments, shamir

TINY = 7
RANDOM = Random(0).randbytes


@st.composite
def dealings(draw):
    holders = draw(st.integers(3, 40))
    threshold = draw(st.integers(3, holders))
    secret = draw(st.integers(0, shamir.PRIME - 1))
    return secret, threshold, shamir.split(secret, threshold, holders, RANDOM)


def encoded(shares):
    return [share.to_bytes(shamir.ELEMENT_BYTES) for share in shares]


@given(dealings(), st.randoms())
def test_any_quorum_rebuilds_the_secret_and_one_fewer_does_not(dealing, random):
    secret, threshold, shares = dealing
    chosen = random.sample(list(enumerate(shares, 1)), threshold)
    assert shamir.rebuild(dict(chosen)) == secret
    assert shamir.rebuild(dict(chosen[1:])) != secret


@given(dealings(), st.data())
def test_a_changed_share_is_the_only_one_that_fails_its_commitment(dealing, data):
    shares = dealing[2]
    root, paths = commitments.commit(encoded(shares))
    cheat = data.draw(st.integers(0, len(shares) - 1))
    shares[cheat] ^= 1 << data.draw(st.integers(0, 255))
    failed = [
        place
        for place, share in enumerate(encoded(shares))
        if not commitments.committed(root, place, share, paths[place])
    ]
    assert failed == [cheat]


@pytest.mark.parametrize("holders", [3, 4, 5, 8, 9, 1000])
def test_a_share_is_committed_to_one_position(holders):
    shares = encoded(range(holders))
    root, paths = commitments.commit(shares)
    fitting = [p for p in range(2048) if commitments.committed(root, p, shares[-1], paths[-1])]
    assert fitting == [holders - 1]


@pytest.mark.parametrize("threshold", range(1, TINY))
def test_every_quorum_of_a_tiny_field_rebuilds_every_secret(threshold):
    for secret in range(TINY):
        shares = shamir.split(secret, threshold, TINY - 1, RANDOM, TINY)
        for quorum in combinations(enumerate(shares, 1), threshold):
            assert shamir.rebuild(dict(quorum), TINY) == secret


@pytest.mark.parametrize("secret", range(TINY))
def test_one_share_too_few_is_uniform_whatever_the_secret(secret):
    """Over all of the dealer's coins, two holders see each pair of values exactly once."""
    dealt = []
    for coins in product(range(TINY), repeat=2):
        with mock.patch.object(shamir, "below", side_effect=coins) as draw:
            dealt.append(shamir.split(secret, 3, 5, RANDOM, TINY))
        assert draw.call_args_list == [mock.call(RANDOM, TINY)] * 2
    for pair in combinations(range(5), 2):
        views = Counter(tuple(shares[place] for place in pair) for shares in dealt)
        assert views == Counter(product(range(TINY), repeat=2))


@pytest.mark.parametrize(("threshold", "holders"), [(0, 3), (4, 3), (3, TINY)])
def test_impossible_splits_are_refused(threshold, holders):
    """The share at x = prime would be the secret itself."""
    with pytest.raises(ValueError, match="cannot split"):
        shamir.split(1, threshold, holders, RANDOM, TINY)
