"""Promise 3: an app with one vote is not revealed to any t members, whatever they read at home."""

import numpy as np
import pytest
from promises.room import FIVE, Room, slips
from promises.scene import MAPS, NOTES, USAGE

from protocol.parcels import Kind, Parcel
from protocol.poll.ballots import Release
from sharing import field, keys, releases
from sharing.ballots import Share
from sharing.keys import NONCE_BYTES


def test_a_count_shows_two_votes_and_not_one(room):
    assert room.at(NOTES) in room.yeses("ann")
    for state in room.states.values():
        assert state.count.votes == room.sum_of(*FIVE)
        assert state.count.votes[room.at(MAPS)] == 5
        assert min(state.count.votes.values()) == 2
        assert room.at(NOTES) not in [*state.count.votes, *state.count.catalogue]


@pytest.mark.parametrize(("threshold", "spies"), [(4, ["ben"]), (6, ["ben", "fay"])])
def test_t_seats_cannot_test_a_guess_against_the_releases(threshold, spies):
    """With their shares, a guess at the sum gives them every other seat's share of it."""
    room = Room(dict(list(USAGE.items())[: threshold + 1]), threshold)
    room.settle()
    state = room[spies[0]]
    poll, call = state.poll(state.group.term), state.group.call
    bench, ballots = poll.bench, [state.mailbox.read(each.ballot) for each in call.listing.values()]
    number = {seat: i for i, seat in enumerate(bench.seats, 1)}
    held = {number[room[s].id]: [poll.share(b, room[s].identity) for b in ballots] for s in spies}
    votes = sum(field.row(bench.length, dict.fromkeys(room.yeses(name), 1)) for name in room.states)
    sums = {0: votes} | {i: sum(share.row for share in shares) for i, shares in held.items()}
    seeds = [
        {k: v for own in held.values() for k, v in own[n].seeds.items()}
        for n in range(len(ballots))
    ]

    theirs = [slip for slip in slips(state, Kind.RELEASE) if number[slip.author] not in held]
    assert len(theirs) >= bench.degree + 2
    for slip in theirs:
        i = number[slip.author]
        rows = [field.interpolate(sums, i), *[0] * (len(ballots) - 1)]
        known = [{k: seed for k, seed in each.items() if i not in k} for each in seeds]
        guess = releases.release(bench, slip.author, map(Share, rows, known), {}, call.hash)
        true = state.log.keyring.unlock(state.mailbox.read(slip.hash).peek(Parcel), Release).row
        fits = np.frombuffer(guess, "<u2") == np.frombuffer(true, "<u2")
        assert fits.sum() < 8  # by chance, one in 65,521 does


def test_no_parcel_that_a_member_can_open_holds_the_name_of_an_app(room):
    state = room["ben"]
    kinds = [kind for kind in Kind if kind is not Kind.NOTICE]
    for slip in slips(state, *kinds):
        parcel = state.mailbox.read(slip.hash).peek(Parcel)
        nonce, locked = parcel.content[:NONCE_BYTES], parcel.content[NONCE_BYTES:]
        assert b"org.example" not in keys.unlock(state.log.keyring[parcel.key], locked, nonce)


def test_a_renewed_ballot_does_not_second_its_own_vote(room):
    first = room["ben"].count
    room.wait(days=1)
    room.settle()
    assert room["ben"].count.call != first.call
    assert room["ben"].count.votes == room.sum_of(*FIVE)
