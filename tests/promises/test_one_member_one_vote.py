"""Promise 6: one vote each. A bad ballot names its sender, and a bad count is refused."""

import os

import pytest
from bad_ballots import BAD_BALLOTS
from msgspec.structs import replace
from promises.room import FIVE, Room, slips
from promises.scene import ALL, CHESS, MAPS, NOTES, RADIO, USAGE

from peer.group import tips
from peer.recommending import results
from protocol.group.cards import Accusations, Tip
from protocol.group.entries import CallCount, Waiver
from protocol.messages import Post
from protocol.parcels import Kind, Parcel
from protocol.poll.ballots import Ballot, Release
from protocol.poll.count import in_the_clear
from protocol.wire import BadMessage
from sharing import field

FOUR = dict(list(USAGE.items())[:4])


def rewrite(state, kind, change):
    """The member wraps `change(document, version)` in place of each parcel of that kind."""
    honest = state.wrapped

    def wrapped(of, document, version, *rest):
        return honest(of, change(document, version) if of is kind else document, version, *rest)

    state.wrapped = wrapped


def cast_badly(state, flaw, victim):
    def bad(_, version):
        poll = state.poll(state.group.term)
        context = poll.context(state.id, version)
        return Ballot(*BAD_BALLOTS[flaw](poll.bench, context, os.urandom, victim))

    rewrite(state, Kind.BALLOT, bad)


def release_falsely(state, position):
    """With the first two other seats, its release gives two votes where there are none."""

    def false(release, _):
        term = state.group.term
        i, nothing = term.seats.index(state.id) + 1, field.row(term.length, {})
        others = [j for j in (1, 2, 3) if j != i][:2]
        shift = {0: field.row(term.length, {position: 2})} | dict.fromkeys(others, nothing)
        row = field.from_bytes(release.row, term.length) + field.interpolate(shift, i)
        return Release(field.to_bytes(field.reduced(row)))

    rewrite(state, Kind.RELEASE, false)


def assert_counted_without(cheat, states):
    honest = [state for state in states.values() if state is not states[cheat]]
    for state in honest:
        assert state.group.cheats == {states[cheat].id}
        assert state.count.votes == in_the_clear((each.notes.votes.yeses for each in honest), {})
        assert state.count.members == len(honest)


@pytest.mark.parametrize("flaw", ["forged", "doubled", "overweight", "garbled"])
async def test_among_nodes_a_bad_ballot_names_its_sender_and_the_list_comes_without_it(
    autojump_clock, new_group, flaw
):
    notices = []
    new_group.node("ben").outside.notify = notices.append
    cast_badly(new_group.state("cat"), flaw, new_group.id("dan"))
    for name in "cat", "fay", "gus":  # so that the count needs Dan, whose share alone may be bad
        rewrite(new_group.state(name), Kind.RELEASE, lambda *_: Release(b""))
    outcome = await new_group.ask()
    await new_group.cluster.settle()
    assert_counted_without("cat", new_group.cluster.states)
    assert (outcome.result["counted"], set(outcome.apps)) == (len(ALL) - 1, {CHESS, RADIO})
    assert "cat sent a bad ballot, and is left out of the counts." in notices


@pytest.mark.parametrize("flaw", BAD_BALLOTS)
def test_a_bad_ballot_names_its_sender_and_the_count_goes_on_without_it(flaw):
    room = Room(FOUR)
    cast_badly(room["cat"], flaw, room["dan"].id)
    room.settle()
    assert_counted_without("cat", room.states)
    assert room["ann"].standing(room["cat"].id).value == 0


@pytest.mark.parametrize("flaw", ["no ballot", "under another key", "another's"])
def test_a_parcel_that_holds_no_ballot_of_its_own_names_its_sender(flaw):
    room = Room(FOUR)
    cat = room["cat"]
    room.work("ann")
    room.spread()
    if flaw == "under another key":
        wrapped, first_key = cat.wrapped, cat.origin.group().key
        cat.wrapped = lambda k, *a: (
            wrapped(k, *a[:3], first_key) if k is Kind.BALLOT else wrapped(k, *a)
        )
    else:
        anns = cat.said(Kind.BALLOT, room["ann"].id, Ballot)
        rewrite(cat, Kind.BALLOT, lambda *_: anns if flaw == "another's" else Waiver(cat.id))
    room.settle()
    assert_counted_without("cat", room.states)
    assert room["ben"].group.accused[cat.id].evidence == b""


@pytest.mark.parametrize("flaw", ["doubled", "overweight", "forged"])
def test_no_count_opens_with_a_bad_ballot_that_the_keeper_lets_through(flaw):
    room = Room()
    cast_badly(room["ann"], flaw, None)
    room.cast()
    released = room.call(room.listed(*FIVE))
    assert len(released) <= 2  # a voter can suit its checks to 2t seats
    for name in FIVE.keys() - {"ann", *released}:
        assert room[name].standing(room["ann"].id).value == 0


def test_a_keeper_who_is_no_seat_checks_what_it_can():
    room = Room()
    cast_badly(room["cat"], "forged", None)
    room.cast()
    state, listed = room["ben"], room.listed("cat", "dan").values()
    poll, outsider = state.poll(state.group.term), Room()["ann"].identity
    assert [poll.passes(state.mailbox.read(b.ballot), outsider) for b in listed] == [False, True]


def test_a_seat_cannot_have_an_honest_ballot_dropped(room):
    dan, before = room["dan"], room["ben"].count
    ballot = dan.mailbox.read(dan.group.listing[room["cat"].id].ballot)
    accusation = dan.poll(dan.group.term).accusation(ballot, dan.identity, os.urandom)
    card = replace(accusation, ballot=dan.mailbox.newest(Kind.CARD, room["cat"].id).hash)
    lies = accusation, replace(accusation, evidence=b""), card
    dan.publish(Kind.ACCUSATION, Accusations(lies), room.now, dan.group.call.hash)
    room.settle()
    assert not room["ben"].group.cheats
    assert room["ben"].count == before
    assert room["ann"].standing(room["cat"].id).value > 0


def test_a_member_is_listed_once():
    room = Room()
    room.cast()
    ballots = (*room.listed(*FIVE).values(), *room.listed("ann").values())
    assert not room.released(room.write(CallCount(ballots)))


def test_two_ballots_of_one_member_are_one_vote():
    room = Room()
    room.cast()
    cat, term = room["cat"], room["cat"].group.term
    for version in room.now + 1, room.now + 2:
        ballot = cat.poll(term).cast(cat.id, version, room.yeses("cat"), os.urandom)
        cat.send(cat.wrapped(Kind.BALLOT, ballot, version, term.hash, term.key))
        room.spread()
    room.settle()
    assert room["ben"].count.votes == room.sum_of(*FIVE)


async def test_nobody_can_cast_release_or_tip_in_anothers_name(autojump_clock, group):
    gus, ben = group.state("gus"), group.node("ben")
    for kind in Kind.BALLOT, Kind.RELEASE, Kind.TIPS:
        forged = replace(gus.wrapped(kind, Waiver(gus.id), 2**40), signer=group.id("cat"))
        with pytest.raises(BadMessage, match="signature"):
            ben.receive(gus.id, Post(gus.group.id, forged), 0)
        assert forged.hash not in ben.state.mailbox


async def test_among_nodes_a_false_release_is_passed_over(autojump_clock, new_group):
    release_falsely(new_group.state("ben"), 7)
    await new_group.ask()
    states = new_group.cluster.states.values()
    for state in states:
        assert state.count.votes == in_the_clear((each.notes.votes.yeses for each in states), {})


@pytest.mark.parametrize("lie", ["two votes", "no release"])
def test_with_only_q_seats_a_false_release_leaves_the_last_count_in_place(lie):
    room = Room(FOUR)
    room.settle()
    before = room["ann"].count
    if lie == "two votes":
        release_falsely(room["cat"], 7)
    else:
        rewrite(room["cat"], Kind.RELEASE, lambda *_: Waiver(bytes(32)))
    room.wait(days=1)
    room.settle()
    assert room.released(room["ann"].group.call.hash) == set(FOUR)
    assert room["ann"].group.call.hash != before.call
    assert all(state.count == before for state in room.states.values())


@pytest.mark.parametrize("later", [-1, 1])
def test_a_seat_cannot_hide_its_true_release_behind_a_false_one(later):
    """Whoever came later could not open the count that every further term carries."""
    room = Room(FOUR)
    room.settle()
    ben, cat, count = room["ben"], room["cat"], room["ben"].count
    cat.send(cat.wrapped(Kind.RELEASE, Release(b""), room.now + later, count.call))
    room.spread()
    assert len(slips(ben, Kind.RELEASE)) == len(FOUR) + 1
    opened = ben.notes.counts
    ben.note(counts={})
    room.work("ben")
    assert ben.notes.counts == opened


def test_a_member_who_is_no_seat_cannot_stand_in_for_one():
    room = Room(USAGE | {"hal": {MAPS: 1}})
    room.settle(but=["dan", "eve", "fay", "gus"])
    hal, call = room["hal"], room["hal"].group.call
    assert room.released(call.hash) == {"ann", "ben", "cat"}
    parcel = hal.mailbox.read(slips(hal, Kind.RELEASE)[0].hash).peek(Parcel)
    hal.publish(Kind.RELEASE, hal.log.keyring.unlock(parcel, Release), room.now, call.hash)
    room.settle(but=["dan", "eve", "fay", "gus"])
    assert room["ann"].count is None


def test_a_tip_shows_its_author_and_adds_no_app_and_no_vote(room):
    def shown():
        state, device = room["ann"], room.devices["ann"]
        listed = results.present(state, device, state.count, "similarity", None, 10)
        return {each.app: (each.score, each.tipped_by) for each in listed.recommendations}

    before = shown()
    for app in CHESS, NOTES, "org.example.unused":
        tips.give(room["cat"], Tip(app, "", "", "", None, 0), room.now)
    room.settle()
    assert shown() == before | {CHESS: (before[CHESS][0], "cat")}
