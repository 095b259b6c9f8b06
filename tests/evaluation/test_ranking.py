import math
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from peer.recommending import ranking
from protocol.limits import CATALOGUE, YEAR
from protocol.poll.count import Count
from protocol.poll.positions import HASHED
from protocol.scoring.similarity import Sums, sums_in_the_clear

SIZE = 24_576
FAMOUS = HASHED + 20_000


class Directory:
    """Its entries from FAMOUS on have some fame, and the last hundred much."""

    def __len__(self):
        return SIZE

    def fame(self, index):
        return 0 if HASHED + index < FAMOUS else 1 if index < SIZE - 100 else 3


def count(members, votes, age=0):
    return Count(b"", members, HASHED + SIZE, age, 0, votes)


def weights(members, votes, own=(0,), age=0):
    return ranking.weights(count(members, votes, age), own, Directory())


def obscure(positions, votes, start=0):
    return {HASHED + start + n: votes for n in range(positions)}


def lifts(own, members, seed=0):
    """Each letter is an app, and each of `members` has the letters to which it says yes."""
    counted = count(len(members) + 1, Counter(map(ord, "".join(members))))
    trust = {ord(app): 1.0 for app in own}
    rows = [[chr(at) in member for at in counted.catalogue] for member in members]
    sums = sums_in_the_clear(ranking.query(trust, counted.catalogue), rows)
    return {chr(at): x for at, x in ranking.lifts(counted, trust, sums, Random(seed)).items()}


def test_the_sums_of_a_small_case():
    sums = sums_in_the_clear([3, 0, 1], [[True, True, False], [True, False, True], [False] * 3])
    assert sums == Sums(3, 7, [7, 3, 4], [2, 1, 1], [4, 2, 2])


def test_a_weight_is_the_share_of_users_less_the_chance_of_decoys():
    f = 1 / (1 + math.exp(6))
    doubt = 20_000 * 3 * f**2 * (1 - f) / 20
    expected = (1 - doubt) * (2 - 3 * f) / 3
    assert list(weights(4, obscure(20, 2)).values()) == pytest.approx([expected] * 20, rel=1e-4)


def test_my_own_vote_does_not_count():
    votes = {HASHED: 2, HASHED + 1: 3, HASHED + 2: 2}
    found = weights(4, votes, own=[HASHED, HASHED + 1])
    assert found.keys() == {HASHED + 1, HASHED + 2}
    assert found[HASHED + 1] == found[HASHED + 2]


def test_no_more_positions_than_decoys_would_give_are_left_out():
    sure = obscure(5, 9, start=1000)
    assert weights(30, obscure(50, 2) | sure).keys() == sure.keys()
    assert len(weights(4, obscure(50, 2))) == 50
    assert weights(1000, obscure(900, 5) | obscure(1, 20, start=1000)).keys() == {HASHED + 1000}


def test_two_votes_count_for_more_where_few_decoys_fall():
    household = {HASHED + SIZE - n: 2 for n in range(1, 5)}
    assert weights(4, household | obscure(1, 2)).keys() == household.keys()


def test_an_old_group_has_more_decoys():
    young, old = (weights(4, obscure(4, 2), age=age) for age in (0, 2 * YEAR))
    assert old[HASHED] < 0.9 * young[HASHED]
    assert weights(4, obscure(1, 2))
    assert not weights(4, obscure(1, 2), age=2 * YEAR)


def test_hashed_positions_stand_out_alone_and_unknown_ones_never():
    named = obscure(20, 2)
    found = weights(4, named | {5: 3, 6: 2, HASHED + SIZE: 3})
    assert 5 in found
    assert HASHED + SIZE not in found
    assert {at: found[at] for at in named} == weights(4, named)


@given(
    st.integers(0, 1000),
    st.dictionaries(st.integers(0, 60_000), st.integers(2, 40_000), max_size=9),
    st.integers(-YEAR, 50 * YEAR),
)
def test_any_count_gives_weights_above_0(members, votes, age):
    assert all(0 < weight < 2 for weight in weights(members, votes, age=age).values())


def test_the_catalogue_has_the_most_voted_and_prefers_names():
    votes = dict.fromkeys(range(200), 2) | {7: 3} | obscure(CATALOGUE, 2)
    assert count(9, votes).catalogue == [7, *obscure(CATALOGUE - 1, 2)]


def test_members_like_me_lift_their_apps_and_others_lower_theirs():
    found = lifts("abc", ["abcx"] * 4 + ["defy"] * 6)
    assert found["x"] > 0 > found["y"]


def test_overlap_that_comes_of_having_many_apps_counts_less():
    found = lifts("abc", ["abcx"] * 8 + ["abcdefghijy"] * 8)
    assert found["x"] > found["y"]


def test_nothing_in_common_gives_no_lift():
    assert set(lifts("q", ["z", "zy", "zyx"]).values()) == {0}


def test_a_member_alone_lifts_its_app_at_most_one_time_in_four():
    members = ["abcdefx", *["ghijkly"] * 5]
    lifted = sum(lifts("abcdef", members, seed)["x"] > 0 for seed in range(1000))
    assert 200 < lifted < 290


def test_lifts_are_coarse_and_capped():
    shown = ranking.blurred({n: (n / 7, 0.01) for n in range(-99, 99)}, Random(1))
    assert set(shown.values()) == {step / 4 for step in range(-10, 11)}


def test_noise_changes_with_the_cohort_and_nothing_else():
    def shown(cohort, positions=range(100)):
        return ranking.blurred(dict.fromkeys(positions, (1.1, 1.0)), ranking.blur(b"key", cohort))

    assert shown("abc") == shown("cba") != shown("ab")
    assert shown("abc", range(50, 100)).items() < shown("abc").items()


@given(st.lists(st.integers(0, 2**40), min_size=10, max_size=10), st.integers(1, 1000))
def test_any_sums_give_scores_from_0_to_1(numbers, members):
    sums = Sums(members, numbers[0], numbers[1:4], numbers[4:7], numbers[7:])
    found = ranking.lifts(count(9, {1: 2, 2: 5, 3: 9}), {1: 1.0}, sums, Random(1))
    scores = ranking.scores({2: 0.5, 3: 1.0, 4: 0.25}, found)
    assert all(0 < score < 1 for score in scores.values())
    assert scores[4] == 0.2


def test_ties_favour_no_name_and_survive_an_exclusion():
    firsts = Counter(ranking.ranked(dict.fromkeys("abc", n / 300), ())[0][0] for n in range(300))
    assert min(firsts[app] for app in "abc") > 75
    scores = dict.fromkeys("abcdefg", 0.5) | {"z": 0.6}
    everything = ranking.ranked(scores, ())
    assert everything[0] == ("z", 0.6)
    assert ranking.ranked(scores, {"c"}) == [pair for pair in everything if pair[0] != "c"]
