from contextlib import suppress
from itertools import combinations
from random import Random

import numpy as np
import pytest
from bad_ballots import BAD_BALLOTS, SEEN_BY_ANYONE, flipped, row
from benches import CONTEXT, looks_uniform, rank, seated
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sharing import field, keys
from sharing.ballots import BITS, MOST, REPEATS, BadBallot, Bench
from sharing.keys import Identity

LENGTH = 1500

pytestmark = pytest.mark.parametrize("t", [1, 2, 3])


@pytest.fixture
def random():
    return Random(0).randbytes


def shares(bench, seats, sealed):
    return {i: bench.open(CONTEXT, sealed, seat) for i, seat in enumerate(seats, 1)}


@settings(max_examples=5)
@given(yeses=st.sets(st.integers(0, LENGTH - 1)), random=st.randoms(use_true_random=True))
@example(yeses=set(), random=Random(0))
@example(yeses=set(range(LENGTH - MOST, LENGTH)), random=Random(0))
def test_every_seat_accepts_an_honest_ballot_and_any_t_plus_1_shares_give_it(t, yeses, random):
    bench, seats = seated(t, LENGTH)
    held = shares(bench, seats, bench.cast(CONTEXT, yeses, random.randbytes))
    votes = row(bench, dict.fromkeys(yeses, 1))[:LENGTH]
    for chosen in combinations(held, t + 1):
        assert np.array_equal(field.interpolate({i: held[i].row for i in chosen}, 0), votes)


def test_a_voter_with_too_many_yeses_casts_nothing(t, random):
    with pytest.raises(ValueError, match="at most 1023"):
        seated(t, LENGTH)[0].cast(CONTEXT, range(MOST + 1), random)


def test_a_ballots_size_says_nothing(t, random):
    bench, _ = seated(t, LENGTH)
    ballots = [bench.cast(CONTEXT, range(yeses), random) for yeses in (0, 1, MOST)]
    assert len({(*map(len, each.boxes), len(each.checks)) for each in ballots}) == 1


def test_t_shares_are_uniform_and_independent_whatever_the_votes(t, random):
    """No sum of multiples of them is constant over the noes, or over the yeses."""
    bench, seats = seated(t, 2 * MOST)
    held = shares(bench, seats, bench.cast(CONTEXT, range(MOST), random))
    for half in slice(MOST), slice(MOST, None):
        assert all(looks_uniform(share.row[half]) for share in held.values())
        for chosen in combinations(held.values(), t):
            assert rank([np.ones(16, int), *(share.row[half][:16] for share in chosen)]) == t + 1


def test_no_randomness_serves_two_ballots(t, random):
    bench, seats = seated(t, 16)
    both = [shares(bench, seats, bench.cast(CONTEXT, [], random)) for _ in range(2)]
    assert rank(share.row for held in both for share in held.values()) == 2 * t
    assert len({s for held in both for share in held.values() for s in share.seeds.values()}) == (
        2 * len(bench.sets)
    )


def test_the_published_checks_fit_any_guess_at_the_votes(t, random):
    """t seats who guess right know every x. What is left of the checks must be wholly free."""
    bench, seats = seated(t, 16)
    guess, left = row(bench, {3: 1}), []
    for _ in range(3):
        sealed = bench.cast(CONTEXT, [3], random)
        known = {0: guess}
        for i, seat in enumerate(seats[-t:], len(seats) - t + 1):
            box = keys.unlock_from(seat, sealed.key, sealed.boxes[i - 1])
            known[i] = field.from_bytes(box[: 2 * len(guess)], len(guess))
        weights = bench._weights(bench.inspect(CONTEXT, sealed))
        xs = [field.interpolate(known, i) for i in range(1, 2 * t + 1)]
        bare = [weights @ x for x in xs[: t + 1]] + [weights @ (x * (x - 1)) for x in xs]
        published = np.frombuffer(sealed.checks, "<u2")[: REPEATS * (3 * t + 1)]
        left.append(published.reshape(-1, REPEATS) - bare)
    assert rank(np.hstack(left)) == 3 * t + 1


def test_each_set_of_t_seats_lacks_just_one_seed_which_all_others_hold(t, random):
    bench, seats = seated(t, 16)
    held = shares(bench, seats, bench.cast(CONTEXT, [], random))
    for chosen in combinations(held, t):
        assert {s for i in chosen for s in held[i].seeds} == set(bench.sets) - {chosen}
        assert len({held[i].seeds[chosen] for i in held if i not in chosen}) == 1


def test_the_weights_follow_from_all_that_the_voter_could_suit_to_them(t, random):
    bench, _ = seated(t, 16)
    sealed = bench.cast(CONTEXT, [], random)
    changed = [sealed, sealed._replace(key=flipped(sealed.key))]
    for name in "boxes", "seeds":
        parts = getattr(sealed, name)
        for i, part in enumerate(parts):
            changed.append(sealed._replace(**{name: (*parts[:i], flipped(part), *parts[i + 1 :])}))
    headers = [bench._header(CONTEXT, each) for each in changed]
    headers += [bench._header(b"", sealed), Bench(bench.seats, t, 17)._header(CONTEXT, sealed)]
    assert len({bench._weights(header).tobytes() for header in headers}) == len(headers)
    assert rank(bench._weights(headers[0])) == REPEATS < 16 + BITS


@pytest.mark.parametrize("flaw", BAD_BALLOTS)
def test_a_bad_ballot_fails_at_an_honest_seat_whose_evidence_convinces_anyone(t, flaw, random):
    bench, seats = seated(t, LENGTH, 2 * t + 2)
    seat = seats[-1]
    sealed = BAD_BALLOTS[flaw](bench, CONTEXT, random, seat.id)
    with pytest.raises(BadBallot):
        bench.open(CONTEXT, sealed, seat)
    assert bench.proves(CONTEXT, sealed, seat.id, bench.evidence(CONTEXT, sealed, seat, random))
    assert bench.proves(CONTEXT, sealed, seat.id, b"") == (flaw in SEEN_BY_ANYONE)


@pytest.mark.parametrize("flaw", ["doubled", "negative", "overweight"])
def test_no_2t_plus_1_seats_all_accept_bad_votes(t, flaw, random):
    bench, seats = seated(t, LENGTH)
    sealed, content = BAD_BALLOTS[flaw](bench, CONTEXT, random, None), []
    for seat in seats:
        with suppress(BadBallot):
            content.append(bench.open(CONTEXT, sealed, seat))
    assert len(content) <= 2 * t


def test_a_garbled_seed_fails_at_a_seat_whose_share_is_free(t, random):
    bench, seats = seated(t, 16)
    sealed = BAD_BALLOTS["garbled"](bench, CONTEXT, random, seats[0].id)
    evidence = bench.evidence(CONTEXT, sealed, seats[0], random)
    assert bench.proves(CONTEXT, sealed, seats[0].id, evidence)


def test_no_evidence_convicts_an_honest_ballot(t, random):
    bench, seats = seated(t, 16)
    sealed, other = (bench.cast(CONTEXT, [3], random) for _ in range(2))
    stranger = Identity(random(32))
    for seat, neighbour in zip([*seats, stranger], [stranger, *seats], strict=True):
        true = bench.evidence(CONTEXT, sealed, seat, random)
        for evidence in (
            true,
            b"",
            true[:32],
            bytes(96),
            random(96),
            stranger.id + true[32:],
            *(flipped(true, place) for place in (0, 32, 95)),
            bench.evidence(CONTEXT, other, seat, random),
            bench.evidence(CONTEXT, sealed, neighbour, random),
        ):
            assert not bench.proves(CONTEXT, sealed, seat.id, evidence)


def test_evidence_opens_one_box_of_one_ballot(t, random):
    bench, seats = seated(t, 16)
    ballots = [bench.cast(CONTEXT, [3], random) for _ in range(2)]
    point = bench.evidence(CONTEXT, ballots[0], seats[0], random)[:32]
    opened = [
        keys.unlock(keys.sealing_key(point, sealed.key, seat), box) is not None
        for sealed in ballots
        for seat, box in zip(bench.seats, sealed.boxes, strict=True)
    ]
    assert opened == [True] + [False] * (2 * len(seats) - 1)


def test_a_copied_one_time_key_makes_no_seat_disclose_anything(t, random):
    """The point that a seat shares with that key would open its box of the honest ballot."""
    bench, seats = seated(t, 16)
    honest, own = bench.cast(b"honest", [3], random), bench.cast(CONTEXT, [], random)
    signed_too = own._replace(key=honest.key, signature=honest.signature)
    for copy in honest, own._replace(key=honest.key), signed_too:
        for seat in seats:
            assert bench.evidence(CONTEXT, copy, seat, random) == b""
            assert bench.proves(CONTEXT, copy, seat.id, b"")
