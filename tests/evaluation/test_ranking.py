from hypothesis import given
from hypothesis import strategies as st

from peer.recommending import ranking
from protocol.scoring.similarity import Sums, sums_in_the_clear
from simulation import datasets
from simulation.harness import clear


def scored(own, members):
    apps = sorted({app for member in members for app in member})
    trust, rows = dict.fromkeys(own, 1.0), [[app in member for app in apps] for member in members]
    sums = sums_in_the_clear(ranking.query(trust, apps), rows)
    return dict(ranking.ranked(apps, ranking.scores(trust, apps, sums), trust))


def test_the_sums_of_a_small_case():
    sums = sums_in_the_clear([3, 0, 1], [[True, True, False], [True, False, True], [False] * 3])
    assert sums == Sums(3, 7, [7, 3, 4], [2, 1, 1], [4, 2, 2])


def test_a_few_like_me_outweigh_more_who_are_not():
    scores = scored("abc", ["abcx"] * 4 + ["defy"] * 6)
    assert scores["x"] > scores["y"]


def test_overlap_that_comes_of_having_many_apps_counts_less():
    scores = scored("abc", ["abcx"] * 4 + ["abcdefghijy"] * 4)
    assert scores["x"] > scores["y"]


def test_with_nothing_in_common_the_most_used_lead():
    assert list(scored("q", ["z", "zy", "zyx"])) == ["z", "y", "x"]


def test_ties_go_by_name():
    assert ranking.ranked("cbad", [1, 1, 1, 2], {"b"}) == [("d", 2), ("a", 1), ("c", 1)]


@given(st.lists(st.integers(0, 2**40), min_size=10, max_size=10), st.integers(1, 1000))
def test_any_sums_give_scores_from_0_to_1(numbers, members):
    scores = ranking.scores(
        {"a": 1.0}, "abc", Sums(members, numbers[0], numbers[1:4], numbers[4:7], numbers[7:])
    )
    assert len(scores) == 3
    assert all(0 <= score <= 1 for score in scores)


def test_a_list_has_only_apps_that_three_others_use_and_the_requester_lacks():
    usage = datasets.generate(12, seed=1)
    listed = clear.recommend(usage, "member1", seed=1)
    assert listed
    for app, _ in listed:
        assert app not in usage["member1"]
        assert sum(app in own for own in usage.values()) >= 3


def test_the_requester_does_not_report():
    usage = {user: {"a": 1} for user in "xy"} | {"me": {"a": 1, "b": 1}}
    assert clear.census(clear.devices(usage, "me", 1), epsilon=50) == []
    assert clear.recommend(usage, "me", seed=1) == []


def test_a_list_depends_on_the_seed_but_not_on_the_unit_or_order():
    usage = datasets.generate(30, seed=1)
    hours = {user: {a: n / 60 for a, n in own.items()} for user, own in reversed(usage.items())}
    listed = clear.recommend(usage, "member1", seed=1)
    assert clear.recommend(hours, "member1", seed=1) == listed
    assert clear.recommend(usage, "member1", seed=2) != listed
