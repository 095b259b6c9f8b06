from itertools import combinations
from random import Random

import numpy as np
import pytest
from benches import CONTEXT, looks_uniform, rank, seated
from hypothesis import example, given, settings
from hypothesis import strategies as st

from protocol import limits
from protocol.poll.count import in_the_clear
from sharing import field, releases
from sharing.ballots import Share
from sharing.field import PRIME

LENGTH = 12
CALL = b"call"
ROWS = [{0, 1, 2}, {0, 1, 3}, {0}]

pytestmark = pytest.mark.parametrize("t", [1, 2, 3])

positions = st.integers(0, LENGTH - 1)


def dealt(bench, seats, rows, seed=0):
    """Each seat's shares, by its number."""
    random = Random(seed).randbytes
    ballots = [bench.cast(CONTEXT, row, random) for row in rows]
    return {i: [bench.open(CONTEXT, b, seat) for b in ballots] for i, seat in enumerate(seats, 1)}


def released(bench, held, carried=None, call=CALL):
    return {
        bench.seats[i - 1]: releases.release(bench, bench.seats[i - 1], shares, carried or {}, call)
        for i, shares in held.items()
    }


def numbers(rows):
    return np.array([np.frombuffer(row, "<u2") for row in rows.values()], np.int64)


@settings(max_examples=4)
@given(
    rows=st.lists(st.sets(positions), min_size=1, max_size=4),
    carried=st.dictionaries(positions, st.integers(2, 2 * limits.MEMBERS)),
)
@example(rows=ROWS, carried={3: 2, 4: 2, 5: 2 * limits.MEMBERS})
def test_every_quorum_opens_to_the_sum_in_the_clear(t, rows, carried):
    bench, seats = seated(t, LENGTH)
    all_rows = released(bench, dealt(bench, seats, rows), carried)
    for quorum in combinations(all_rows, 2 * t + 2):
        opened = releases.opened(bench, {seat: all_rows[seat] for seat in quorum})
        assert opened == (in_the_clear(rows, carried), list(quorum))


def test_one_release_short_of_a_quorum_opens_nothing(t):
    bench, seats = seated(t, LENGTH, 2 * t + 2)
    rows = released(bench, dealt(bench, seats, ROWS))
    assert releases.opened(bench, rows)[0] == {0: 3, 1: 2}
    for seat in bench.seats:
        assert releases.opened(bench, {s: row for s, row in rows.items() if s != seat}) is None


def test_a_false_release_is_refused_and_a_spare_seat_stands_in(t):
    """The liar moves the value at zero from 0 to 2 for one choice of the others: two votes."""
    bench, seats = seated(t, LENGTH, 2 * t + 3)
    true = released(bench, dealt(bench, seats, ROWS))
    for i, liar in enumerate(bench.seats[:-1], 1):
        others = [j for j in bench.numbers if j != i][: 2 * t]
        shift = {0: field.row(LENGTH, {7: 2})} | dict.fromkeys(others, field.row(LENGTH, {}))
        aimed = field.reduced(field.from_bytes(true[liar], LENGTH) + field.interpolate(shift, i))
        for lie in field.to_bytes(aimed), b"", true[liar][:-1], b"\xff" * 2 * LENGTH:
            rows = true | {liar: lie}
            assert releases.opened(bench, rows) == ({0: 3, 1: 2}, [s for s in rows if s != liar])
            assert releases.opened(bench, dict(list(rows.items())[:-1])) is None


def test_releases_that_agree_on_no_count_are_refused(t):
    bench, _ = seated(t, LENGTH)
    counts = np.arange(PRIME)
    no_product = min(set(range(PRIME)) - set((counts * (counts - 1) % PRIME).tolist()))
    row = field.to_bytes(field.row(LENGTH, {0: no_product}))
    assert releases.opened(bench, dict.fromkeys(bench.seats, row)) is None


def test_t_seats_cannot_tell_one_vote_from_none(t):
    """Two worlds differ in one vote at each position, and give these seats the same shares.

    The seed that they lack moves the releases over a space of t dimensions, and the difference
    between the two worlds lies within it. So both give them the same distribution.
    """
    bench, seats = seated(t, LENGTH, 2 * t + 2)
    held = dealt(bench, seats, [set()] * 2)
    none, ones = numbers(released(bench, held)), np.ones(LENGTH, np.int64)

    def difference(change):
        changed = {i: [change(i, first), second] for i, (first, second) in held.items()}
        return (numbers(released(bench, changed)) - none) % PRIME

    for spies in bench.sets:
        vote = {0: ones} | dict.fromkeys(spies, 0 * ones)

        def voted(i, share, vote=vote):
            return Share(share.row + field.interpolate(vote, i), share.seeds)

        def reseeded(i, share, spies=spies):
            return share if i in spies else Share(share.row, share.seeds | {spies: bytes(32)})

        by_vote, by_seed = difference(voted), difference(reseeded)
        assert by_vote.any()
        assert not by_seed[[i - 1 for i in spies]].any()
        assert rank(by_seed) == rank(np.hstack([by_seed, by_vote])) == t


def test_releases_look_uniform_at_no_vote_and_at_one(t):
    """Without the share of zero, only half of the field could occur."""
    bench, seats = seated(t, 2000, 2 * t + 2)
    counts = np.arange(PRIME)
    for row in numbers(released(bench, dealt(bench, seats, [range(1000)]))):
        for half in row[:1000], row[1000:]:
            assert looks_uniform(half)
            assert np.isin(half, counts * (counts - 1) % PRIME).mean() == pytest.approx(0.5, 0.15)


def test_no_share_of_zero_serves_two_calls(t):
    bench, seats = seated(t, LENGTH)
    held = dealt(bench, seats, ROWS)
    first, second = (numbers(released(bench, held, call=call)) for call in (CALL, b"next"))
    assert rank(first - second) == 2 * t
