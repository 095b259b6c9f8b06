"""Promise 4: whatever the keeper writes, it learns only sums over a batch."""

import os

import pytest
from msgspec.structs import replace
from promises.room import FIVE, Room, slips
from promises.scene import MAPS, NOTES, USAGE

from peer.group import keeper, voter
from protocol.group.entries import CallCount, Carry, ChooseEdges, StartTerm, Waiver
from protocol.parcels import Kind, Parcel
from protocol.poll.count import in_the_clear
from protocol.wire import BadMessage, sign
from sharing import field

SEATS = set(FIVE) - {"ann"}
"""Those who follow the protocol, and are just enough for a count."""
LATE = ["eve", "fay", "gus"]


def renew(room):
    """A day later, everyone has a new ballot. Returns what the last count listed."""
    room.wait(days=1)
    voter.cast(room["ann"], room.devices["ann"], room.now)
    room.settle(but=["ann"])
    return dict(room["ann"].group.listing)


def counted_without(*late):
    room = Room({name: {} if name in late else apps for name, apps in USAGE.items()})
    room.settle()
    assert room["ben"].count.members == len(USAGE) - len(late)
    return room


def arrive(room, *names):
    for name in names:
        room.devices[name].use(USAGE[name])


def new_term(room, carry):
    term = room["ann"].group.term
    return room.write(StartTerm(term.seats, term.length, carry))


def carry_of(state):
    opened = state.notes.counts[state.count.call]
    return Carry(opened.count.call, opened.count.result, opened.releases)


def cast_in(room, term):
    return {room["ben"].name(s.author) for s in slips(room["ben"], Kind.BALLOT) if s.topic == term}


def read(room, name):
    """A member's newest ballot, as t + 1 seats together would read it."""
    state, ben = room["ben"], room["ben"].group
    signed = state.mailbox.read(state.mailbox.newest(Kind.BALLOT, room[name].id).hash)
    seats = [room[state.name(seat)].identity for seat in ben.term.seats[:2]]
    shares = {i: state.poll(ben.term).share(signed, seat).row for i, seat in enumerate(seats, 1)}
    return set(field.interpolate(shares, 0).nonzero()[0].tolist())


# Batches


@pytest.mark.parametrize(
    ("threshold", "ballots", "released"),
    [(4, 1, False), (4, 2, False), (4, 3, True), (6, 3, False), (6, 4, True)],
)
def test_a_first_count_takes_a_batch(threshold, ballots, released):
    room = Room(USAGE, threshold)
    room.cast()
    assert bool(room.call(room.listed(*list(USAGE)[:ballots]))) == released


def test_a_later_count_takes_a_batch_of_new_ballots(room):
    before = renew(room)
    assert not room.call(before)
    assert not room.call(before | room.listed("cat"))
    assert not room.call(before | room.listed("ann", "cat"))
    assert room.call(before | room.listed("ann", "cat", "dan")) == SEATS


def test_a_count_binds_the_next_although_it_was_never_opened():
    room = Room()
    room.cast()
    room["ann"].append(CallCount(tuple(room.listed("ann", "ben", "cat", "dan").values())), room.now)
    assert not room.call(room.listed(*FIVE))


def test_a_newcomer_cannot_be_hidden_among_renewed_ballots():
    """Those differ so little from the old that the difference would be the newcomer's apps."""
    room = counted_without(*LATE)
    arrive(room, *LATE)
    before, renewed = renew(room), room.listed("ann", "ben", "cat", "dan")
    assert not room.call(before | renewed | room.listed("gus"))
    assert not room.call(before | renewed | room.listed("fay", "gus"))
    assert room.call(before | room.listed(*LATE))


def test_an_honest_keeper_lets_newcomers_wait_for_each_other():
    room, early = counted_without(*LATE), ["ann", "ben", "cat", "dan"]
    for name in LATE:
        assert room["gus"].count.votes == room.sum_of(*early)
        arrive(room, name)
        room.wait(days=1)
        room.settle()
    assert room["gus"].count.votes == room.sum_of(*USAGE)


def test_only_the_newcomer_itself_can_choose_not_to_wait():
    room = counted_without("gus")
    arrive(room, "gus")
    room.settle()
    group, gus = room["ann"].group, room["gus"]
    keepers = sign(room["ann"].identity, Waiver(group.id))
    for waiver in keepers, replace(keepers, signer=gus.id), sign(gus.identity, Waiver(bytes(32))):
        assert not room.call(group.listing | room.listed("gus"), [waiver])
    gus.note(hurry=True)
    room.settle()
    assert room["ben"].count.votes == room.sum_of(*USAGE)


# What a count must keep


def test_a_count_keeps_everyone_who_was_listed(room):
    renew(room)
    assert not room.call(room.listed("ann", "ben", "dan", "eve"))
    assert room.call(room.listed(*FIVE)) == SEATS


def test_a_count_keeps_the_ballot_of_someone_who_has_left():
    room = Room(USAGE | {"hal": {MAPS: 1}})
    room.settle()
    keeper.evict(room["ann"], room["hal"].id, room.now)
    before, renewed = renew(room), room.listed(*USAGE)
    assert not room.call(renewed)
    assert room.call(before | renewed)
    assert room["ben"].count.votes == room.sum_of(*USAGE, "hal")


def test_a_count_cannot_go_back_to_older_ballots(room):
    """Going back and forth, batch by batch, would leave one member's change."""
    old = renew(room)
    assert room.call(room.listed(*FIVE)) == SEATS
    head = room["ben"].group.head
    room.write(CallCount(tuple(old.values())))
    assert room["ben"].group.head == head


def test_old_ballots_under_new_versions_do_not_fill_a_batch(room):
    before = renew(room)
    relabelled = {m: replace(each, version=each.version + 1) for m, each in before.items()}
    assert not room.call(relabelled | room.listed("cat"))
    assert room["ben"].group.listing == relabelled | room.listed("cat"), "the log cannot tell"


def test_one_ballot_under_three_names_is_no_batch():
    room = Room()
    room.cast()
    [cats] = room.listed("cat").values()
    assert not room.call({name: replace(cats, member=room[name].id) for name in FIVE})
    assert room["ben"].group.call, "the log cannot tell"


@pytest.mark.parametrize("evidence", ["its own share", "none", "another's bad ballot"])
def test_an_honest_ballot_cannot_be_dropped_by_accusing_it(room, evidence):
    ann, listed = room["ann"], room.listed("cat")[room["cat"].id]
    term, ballot = ann.group.term, ann.mailbox.read(listed.ballot)
    accusation = ann.poll(term).accusation(ballot, ann.identity, os.urandom)
    if evidence == "none":
        accusation = replace(accusation, evidence=b"")
    elif evidence == "another's bad ballot":
        junk = ann.wrapped(Kind.BALLOT, Waiver(ann.id), room.now + 1, term.hash)
        ann.send(junk)
        accusation = replace(accusation, ballot=junk.hash)
    room.write(accusation)
    assert not room.call(ann.group.listing)
    assert room["cat"].id not in room["ben"].group.call.listing, "the log cannot tell"


def test_only_the_keeper_calls_a_count(room):
    renew(room)
    assert not room.released(room.write(CallCount(tuple(room.listed(*FIVE).values())), "cat"))


def test_whoever_has_seen_two_logs_releases_nothing(room):
    renew(room)
    ann = room["ann"]
    other = ann.log.written(ChooseEdges(()), room.now, os.urandom)
    ann.append(CallCount(tuple(room.listed(*FIVE).values())), room.now)
    ann.send(other)
    room.settle(but=["ann"])
    assert room["ben"].log.forked
    assert not room.released(ann.group.head)


# Across terms


def test_no_vote_is_cast_in_two_terms(room):
    """It would count twice, and a lone one would stand out."""
    carried = room["ben"].count.votes
    assert read(room, "ann") == set(room.yeses("ann"))
    spent = {name: len(room.yeses(name)) for name in FIVE}
    room.devices["cat"].use(USAGE["cat"] | {NOTES: 1})
    for _ in range(2):
        room.wait(days=28)
        new_term(room, carry_of(room["ann"]))
        room.settle()
        new = {name: room.yeses(name)[spent[name] :] for name in FIVE}
        assert {name: read(room, name) for name in FIVE} == {n: set(v) for n, v in new.items()}
        assert room["ben"].counted.term is room["ben"].group.term
        assert room["ben"].count.votes == (carried := in_the_clear(new.values(), carried))
        spent = {name: len(room.yeses(name)) for name in FIVE}
    assert room.at(NOTES) in room.yeses("cat")
    assert room.at(NOTES) not in carried


def test_a_member_who_has_forgotten_its_ballot_does_not_cast_its_votes_again(room):
    spent = room.yeses("cat")
    room["cat"].note(votes=None, ballots={})
    room.work("cat")
    room.wait(days=1)
    new_term(room, carry_of(room["ann"]))
    assert read(room, "cat").isdisjoint(spent)


@pytest.mark.parametrize("carried", ["nothing", "an earlier count", "a false result"])
def test_nobody_casts_in_a_term_that_does_not_carry_the_last_count(room, carried):
    """The keeper could list the same votes again, with one member left out."""
    earlier = carry_of(room["ann"])
    if carried == "an earlier count":
        opened = room["ann"].notes.counts
        room.wait(days=1)
        room.settle()
        for state in room.states.values():
            state.note(counts=state.notes.counts | opened)  # as if shown its releases again
    room.wait(days=7)
    false = replace(earlier, result=bytes(32))
    term = new_term(room, {"an earlier count": earlier, "a false result": false}.get(carried))
    assert room["ben"].group.term.hash == term
    assert not cast_in(room, term)
    assert cast_in(room, new_term(room, carry_of(room["ann"]))) == SEATS


def test_a_ballot_of_an_earlier_term_is_not_counted_again(room):
    old, term = room.listed(*FIVE), room["ann"].group.term
    room["ann"].append(StartTerm(term.seats, term.length, carry_of(room["ann"])), room.now)
    assert not room.call(old)


def test_someone_who_was_evicted_cannot_read_what_follows(room):
    keeper.evict(room["ann"], room["eve"].id, room.now)
    room.wait(days=1)
    room.settle()
    state = room["ben"]
    later = [slip for slip in slips(state, Kind.RELEASE) if slip.topic == state.group.call.hash]
    assert len(later) == 4
    assert room["eve"].id in room["eve"].group.former
    for slip in later:
        with pytest.raises(BadMessage, match="unknown key"):
            room["eve"].log.keyring.unlock(state.mailbox.read(slip.hash).peek(Parcel), object)
