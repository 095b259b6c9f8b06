import gmpy2
import numpy as np
import pytest
from benches import looks_uniform, rank
from hypothesis import given
from hypothesis import strategies as st

from protocol import limits
from sharing import field, shamir
from sharing.ballots import MOST, REPEATS
from sharing.derive import Label
from sharing.field import PRIME

elements = st.sampled_from([0, 1, PRIME - 1]) | st.integers(0, PRIME - 1)


def test_the_field_is_large_enough_for_the_limits():
    assert gmpy2.is_prime(PRIME)
    assert limits.POSITIONS < PRIME, "or the sum of a row could wrap round to 1,023"
    assert 2 * limits.MEMBERS < PRIME // 2
    assert MOST == limits.YESES
    assert PRIME**REPEATS > 2**101


@given(st.lists(elements, min_size=1, max_size=7), st.permutations(range(12)))
def test_interpolation_finds_the_polynomial_anywhere(coefficients, places):
    def at(x):
        return np.array([shamir.evaluate(coefficients, x, PRIME), 1])

    points = {x: at(x) for x in places[: len(coefficients)]}
    for x in range(12):
        assert field.interpolate(points, x).tolist() == at(x).tolist()


@given(st.lists(st.integers(-(2**62), 2**62), min_size=1))
def test_reducing_is_taking_the_remainder(values):
    assert field.reduced(np.array(values)).tolist() == [value % PRIME for value in values]


@given(st.lists(elements, min_size=1))
def test_a_row_survives_the_wire(values):
    data = field.to_bytes(np.array(values))
    assert data == b"".join(value.to_bytes(2, "little") for value in values)
    assert field.from_bytes(data, len(values)).tolist() == values


@pytest.mark.parametrize("data", [b"", bytes(3), bytes(6), bytes(2) + PRIME.to_bytes(2, "little")])
def test_bytes_that_are_not_the_row_are_refused(data):
    with pytest.raises(ValueError):
        field.from_bytes(data, 2)


@pytest.mark.parametrize("size", [1, 7, REPEATS * limits.POSITIONS])
def test_a_uniform_row_has_its_size_and_stays_in_the_field(size):
    row = field.uniform(Label.WEIGHTS, size, b"seed")
    assert len(row) == size
    assert 0 <= row.min() <= row.max() < PRIME


def test_no_number_is_favoured():
    """A remainder of 16 bits would give each of the first 15 twice its due."""
    row = field.uniform(Label.WEIGHTS, 20 * PRIME, b"seed")
    assert looks_uniform(row)
    assert (row < 15).sum() == pytest.approx(20 * 15, abs=70)


def test_each_label_and_seed_gives_a_row_of_its_own():
    sources = [(Label.ZERO, b"a", b"b"), (Label.ZERO, b"ab", b""), (Label.WEIGHTS, b"a", b"b")]
    assert rank(field.uniform(label, 8, *parts) for label, *parts in sources * 2) == 3


def test_a_longer_row_of_coins_starts_with_the_same_ones():
    short, long = (field.coins(Label.VOTE, size, b"key") for size in (1000, 10_000))
    assert short.tolist() == long[:1000].tolist()
    assert looks_uniform((long * PRIME).astype(int))
