import pytest
from hypothesis import given
from hypothesis import strategies as st

from peer.usage.behaviours import INSTALLED, NEUTRAL, Use, correlation, reflection, trust, using


def on(days, seconds=600, launches=3):
    """Use on these days, in a record that is complete up to day 99."""
    days = frozenset(20_000 + day for day in days)
    return Use(seconds * len(days), launches * len(days), days, until=20_099)


@pytest.mark.parametrize(
    "use",
    [
        *(on(range(100)), on(range(0, 100, 7)), on(range(5, 100, 30)), on(range(97, 100))),
        *(on(range(85)), Use(300), Use(None, 5), Use(900, 10, last=20_099), Use(6400, 0)),
    ],
)
def test_steady_use_is_fully_trusted(use):
    assert trust([use]) == 1


@pytest.mark.parametrize("use", [on([99], 1800, 1), Use(30), Use(None, 1), Use(0, 0)])
def test_an_app_tried_once_is_not(use):
    assert trust([use]) == 0


@pytest.mark.parametrize(
    "use",
    [on([50], 3600, 8), on(range(40)), Use(90_000, 400, last=20_020, returned=True, until=20_099)],
)
def test_an_abandoned_app_counts_as_installed_where_the_record_says_how_far_it_reaches(use):
    assert trust([use]) == INSTALLED
    assert trust([use._replace(until=None)]) == 1
    assert trust([use, on(range(95, 100))]) == 1


def test_what_a_source_cannot_show_is_neutral():
    assert reflection([Use(6000)]) == NEUTRAL


def test_use_that_goes_on_beats_the_same_use_in_one_day():
    assert reflection([on(range(90, 100))]) > reflection([on([99], 6000, 30)])


def test_regular_use_beats_the_same_use_in_two_bursts():
    assert using([on(range(9, 100, 10))]) > using([on([*range(5), *range(95, 100)])])


def test_correlation_compares_within_a_kind():
    kinds = {"a": {"mail"}, "b": {"mail"}, "c": {"maps"}}
    assert correlation({"a": 9000, "b": 1000, "c": 1e6}, kinds) == {"a": 0.9, "b": 0.1, "c": 0.5}


def test_small_changes_seldom_move_trust_and_never_in_steady_use():
    amounts = [30 * 1.02**n for n in range(400)]
    moved = [s for s in amounts if trust([Use(s)]) != trust([Use(1.02 * s)])]
    assert len(moved) == 4
    assert max(moved) < 300


uses = st.builds(
    Use,
    st.none() | st.floats(0, 1e10),
    st.none() | st.integers(0, 10**9),
    st.frozensets(st.integers(19_000, 20_000), max_size=9),
    st.none() | st.integers(19_000, 20_000),
    st.booleans(),
    st.none() | st.integers(19_000, 20_000),
)


@given(st.lists(uses, max_size=3))
def test_every_value_is_between_0_and_1(devices):
    assert all(0 <= value(devices) <= 1 for value in (using, reflection, trust))
