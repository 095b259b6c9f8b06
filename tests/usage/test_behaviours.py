import pytest
from hypothesis import given
from hypothesis import strategies as st

from peer.usage.behaviours import NEUTRAL, Use, assess


def on(days, seconds=600, launches=3):
    days = frozenset(20_000 + day for day in days)
    return Use(seconds * len(days), launches * len(days), days)


def judge(use):
    return assess([{"app": use, "other": on(range(100))}], {})["app"]


@pytest.mark.parametrize(
    "use",
    [
        *(on(range(100)), on(range(0, 100, 7)), on(range(5, 100, 30)), on(range(97, 100))),
        *(on(range(85)), Use(300), Use(None, 5), Use(900, 10, last=20_099)),
    ],
)
def test_steady_use_is_fully_trusted(use):
    assert judge(use).trust == 1


@pytest.mark.parametrize(
    "use",
    [
        *(on([50], 3600, 8), on([99], 1800, 1), on(range(40)), Use(30), Use(None, 1), Use(0, 0)),
        Use(90_000, 400, last=20_020, returned=True),
    ],
)
def test_tried_once_or_abandoned_is_not(use):
    assert judge(use).trust == 0


def test_what_a_source_cannot_show_is_neutral():
    result = judge(Use(6000))
    assert (result.rb, result.cb, result.launches) == (NEUTRAL, NEUTRAL, None)


def test_regular_use_beats_the_same_use_in_one_burst():
    assert judge(on(range(9, 100, 10))).ub > judge(on(range(10))).ub


def test_correlation_compares_within_a_kind_and_keeps_a_second_choice_trusted():
    kinds = {"a": frozenset({"mail"}), "b": frozenset({"mail"}), "c": frozenset({"maps"})}
    result = assess([{"a": Use(9000), "b": Use(1000), "c": Use(1e6)}], kinds)
    assert [(b.cb, b.trust) for b in result.values()] == [(0.9, 1), (0.1, 1), (NEUTRAL, 1)]


def test_an_older_export_is_not_abandoned_because_another_device_is_newer():
    assert assess([{"old": on(range(30))}, {"new": on(range(400, 430))}], {})["old"].trust == 1


def test_small_changes_seldom_move_trust_and_never_in_steady_use():
    amounts = [30 * 1.02**n for n in range(400)]
    moved = [s for s in amounts if judge(Use(s)).trust != judge(Use(1.02 * s)).trust]
    assert len(moved) == 4
    assert max(moved) < 300


uses = st.builds(
    Use,
    st.none() | st.floats(0, 1e10),
    st.none() | st.integers(0, 10**9),
    st.frozensets(st.integers(19_000, 20_000), max_size=9),
    st.none() | st.integers(19_000, 20_000),
    st.booleans(),
)


@given(st.lists(st.dictionaries(st.sampled_from("abc"), uses), max_size=3))
def test_every_value_is_between_0_and_1(devices):
    for result in assess(devices, dict.fromkeys("ab", frozenset({"kind"}))).values():
        assert all(0 <= value <= 1 for value in result[2:])
