import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sharing.packing import Slots
from sharing.paillier import PLAINTEXT_BITS, OutOfRange

cohorts = st.integers(1, 1000)
bounds = st.sampled_from([1, 255, 256, 768, 2**16 - 1]) | st.integers(1, 2**40)
signs = st.lists(st.sampled_from([-1, 0, 1]), min_size=1, max_size=700)


@given(cohorts, bounds, signs)
@example(1000, 2**16 - 1, [1] * 700)
@example(1000, 768, [-1] * 700)
@example(512, 256, [1, -1] * 350)
@example(1, 255, [-1, 1] * 350)
def test_a_whole_cohort_at_its_bounds_overflows_no_slot(members, bound, signs):
    slots, values = Slots(members * bound), [sign * bound for sign in signs]
    summed = [members * plaintext for plaintext in slots.pack(values)]
    assert len(summed) == slots.plaintexts(len(values))
    assert max(plaintext.bit_length() for plaintext in summed) <= PLAINTEXT_BITS
    assert slots.unpack(summed, len(values)) == [members * value for value in values]


@given(st.integers(1, 20), bounds, st.integers(1, 300), st.randoms(use_true_random=True))
def test_the_sum_of_packed_rows_is_the_packed_sum(members, bound, width, random):
    rows = [[random.randint(-bound, bound) for _ in range(width)] for _ in range(members)]
    slots = Slots(members * bound)
    summed = [sum(column) for column in zip(*map(slots.pack, rows), strict=True)]
    assert slots.unpack(summed, width) == [sum(column) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize("values", [[0, 101, 0], [-101, 0, 0], [0, 0, 0, 1], [0, 0, 0, -1]])
def test_a_value_past_the_bound_or_past_the_last_slot_is_refused(values):
    slots = Slots(100)
    with pytest.raises(OutOfRange):
        slots.unpack(slots.pack(values), 3)
