import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from protocol.scoring.layouts import Scoring
from sharing.packing import Slots
from sharing.paillier import PLAINTEXT_BITS, OutOfRange

bounds = st.lists(
    st.sampled_from([1, 255, 256, 768, 2**16 - 1]) | st.integers(1, 2**22), min_size=1, max_size=40
)


@given(st.integers(1, 1000), bounds, st.lists(st.booleans(), min_size=40, max_size=40))
@example(1000, [2**22] * 40, [True] * 40)
@example(512, [256, 1] * 20, [True, False] * 20)
def test_a_whole_cohort_at_its_bounds_overflows_no_slot(members, bounds, full):
    slots = Slots([members * bound for bound in bounds])
    values = [bound * yes for bound, yes in zip(bounds, full, strict=False)]
    summed = members * slots.pack(values)
    assert summed.bit_length() <= PLAINTEXT_BITS
    assert slots.unpack(summed) == [members * value for value in values]


@given(st.integers(1, 20), bounds, st.randoms(use_true_random=True))
def test_the_sum_of_packed_rows_is_the_packed_sum(members, bounds, random):
    rows = [[random.randint(0, bound) for bound in bounds] for _ in range(members)]
    slots = Slots([members * bound for bound in bounds])
    assert slots.unpack(sum(map(slots.pack, rows))) == list(map(sum, zip(*rows, strict=True)))


@pytest.mark.parametrize("values", [[0, 101, 0], [-1, 1, 0], [0, 0, 0, 1], [0, 0, 0, -1]])
def test_a_value_past_the_bound_or_past_the_last_slot_is_refused(values):
    slots = Slots([100] * 3)
    with pytest.raises(OutOfRange):
        slots.unpack(slots.pack(values))


def test_slots_that_would_not_fit_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        Slots([1] * (PLAINTEXT_BITS + 1))


@given(st.integers(1, 256), st.integers(2, 999))
@example(256, 2)
def test_every_catalogue_and_cohort_has_a_layout(apps, members):
    layout = Scoring(apps, members)
    assert (layout.ciphertexts - 1) * layout.run <= apps < layout.ciphertexts * layout.run
