"""Random, mutated and forged input: no crash, no hang, and no node goes down."""

import random
from contextlib import suppress

import fuzzing
import msgpack
import msgspec
import pytest
import trio
from forging import Forger, look_at_everything, twin
from groups import NAMES, cluster, listed, right_answer
from hypothesis import given, settings
from hypothesis import strategies as st
from mishaps import withhold

from peer.group import tips
from ppmars.errors import Failure
from protocol import wire
from protocol.group.cards import Tip
from protocol.messages import Offer, Post, Present, RollCall
from protocol.parcels import ALLOWANCES, Kind
from protocol.wire import Signed
from sharing.derive import Label, digest
from simulation import EDGE

EVERYONE = NAMES[:6]
edits = st.lists(
    st.tuples(st.integers(0, 400), st.integers(0, 3), st.binary(max_size=3)), max_size=4
)


@pytest.mark.parametrize("target", fuzzing.DECODERS, ids=lambda target: target.__name__)
@settings(max_examples=150)
@given(noise=st.binary(max_size=200), which=st.integers(0, 100), edits=edits)
def test_decoders_raise_only_their_own_error(target, noise, which, edits):
    valid = fuzzing.corpus()[target]
    data = bytearray(valid[which % len(valid)])
    for start, length, replacement in edits:
        data[start : start + length] = replacement
    for each in (noise, bytes([wire.VERSION]) + noise, bytes(data), bytes(data[:which])):
        assert target(each) is None


ODD = [None, True, 0, 1, 2**40, "", "\x1b[2J", b"", bytes(32), b"\xff" * 32, bytes(384), []]


def warped(value, identity, rng):
    """Change one leaf. A signed document is signed afresh, so that it gets past the signature."""
    if not isinstance(value, list) or len(value) < 2:
        if isinstance(value, bytes) and rng.random() < 0.7:
            return rng.choice([rng.randbytes(len(value)), bytes(len(value)), value[:-1], value * 2])
        return rng.choice(ODD)
    if value[0] == Signed.__struct_config__.tag and rng.random() < 0.8:
        body = value[2][:1] + msgpack.packb(warped(msgpack.unpackb(value[2][1:]), identity, rng))
        signature = identity.sign(digest(Label.SIGNATURE, identity.id, body))
        return [value[0], identity.id, body, signature]
    place = rng.randrange(isinstance(value[0], int), len(value))
    return [*value[:place], warped(value[place], identity, rng), *value[place + 1 :]]


@pytest.mark.parametrize("villain", ["ann", "cat", EDGE])
async def test_no_node_goes_down_whatever_one_party_garbles(autojump_clock, villain):
    rng = random.Random(villain)
    async with cluster(6) as group:
        await group.recommend("dan")
        tap, identity = group.tap(villain), group._lives.identities[villain]
        send, sent = tap.send, []

        def garble(peer, frame):
            sent.append(frame)
            if rng.random() < 0.12:
                raw = warped(msgpack.unpackb(rng.choice([frame, *sent[-3:]])[1:]), identity, rng)
                frame = frame[:1] + msgpack.packb(raw)
            return send(peer, frame)

        tap.send = garble
        for _ in range(10):
            group.advance(hours=13)
            for name in EVERYONE:
                group.states[name].note(standings={})
            with trio.fail_after(120), suppress(Failure):
                await group.recommend(rng.choice(["ann", "ben"]))
        await group.drop(villain)
        outcome = await group.recommend("eve")
        assert len(sent) > 30
        assert outcome.apps
        assert outcome.cohort == len(set(EVERYONE) - {villain})


async def tell_all(group, villain, message):
    tap, frame = group.tap(villain), wire.encode(message)
    for peer in map(group.id, group.online.keys() - {villain}):
        await tap.connect(peer, ["/memory"])
        tap.send(peer, frame)
    await trio.sleep(0.1)


def check_sound(group, names):
    """Each shows its state, would open it again, and holds no more than the allowances."""
    for name in names:
        state = group.states[name]
        assert msgspec.json.encode(look_at_everything(state, group.devices[name], group.now()))
        assert twin(state).group.head == state.group.head
        for kind, allowance in ALLOWANCES.items():
            loose = [
                s for s in state.mailbox.slips(kind) if s.hash not in state.mailbox.rules.pinned
            ]
            assert len(loose) <= allowance.parcels * len(EVERYONE)


@pytest.mark.parametrize("counted", [False, True], ids=["in the first term", "after a count"])
@pytest.mark.parametrize("seed", range(3))
async def test_a_members_forgeries_stop_no_count(autojump_clock, seed, counted):
    honest = EVERYONE[:5]
    async with cluster(6) as group:
        group.set_usage("fay", {})
        if counted:
            await group.recommend("ann")
        else:
            group.advance(hours=2)
            group.syncer("ann").work()
        forger = Forger(group.states["fay"], random.Random(seed), group.now())
        for kind in list(Kind) * 4:
            await tell_all(group, "fay", Post(forger.state.group.id, forger.parcel(kind)))
            await tell_all(group, "fay", forger.message())
            check_sound(group, ["ann"])
        before = group.states["ben"].counted
        await group.next_period()
        await group.drop("fay")
        with trio.fail_after(10):
            outcome = await group.recommend("ben")
        assert group.states["ben"].counted is not before
        assert group.states["ben"].counted.voters >= set(map(group.id, honest))
        assert outcome.cohort == 5
        assert set(outcome.apps) >= {app for app, _ in right_answer("ben", honest)[:2]}
        check_sound(group, honest)


@pytest.mark.parametrize("seed", range(6))
async def test_a_keepers_forgeries_take_no_node_down(autojump_clock, seed):
    """A keeper can stop the poll, but the last count still serves."""
    async with cluster(6) as group:
        await group.recommend("ben")
        forger = Forger(ann := group.states["ann"], random.Random(seed), group.now())
        for kind in [Kind.ENTRY, Kind.ENTRY, Kind.NOTICE, None] * 8:
            ann.log.add(parcel := forger.parcel(kind))
            await tell_all(group, "ann", Post(ann.group.id, parcel))
            check_sound(group, ["ben"])
        group.advance(hours=30 * 24)
        await group.drop("ann")
        await group.restart(EDGE)
        for name in EVERYONE[1:]:
            with trio.fail_after(60):
                await group.syncer(name).visit()
        check_sound(group, EVERYONE[1:])
        assert group.states["ben"].count


async def test_a_member_that_never_comes_level_holds_nobody_for_long(autojump_clock):
    async with cluster(6) as group, trio.open_nursery() as nursery:
        await group.recommend("ben")
        await group.drop("fay")
        tap = (await group._lives.again("fay")).tap

        async def stall():
            while True:
                peer, frame = await tap.receive()
                with suppress(wire.BadMessage):
                    call = wire.decode(frame or b"", RollCall)
                    await trio.sleep(1.5)
                    digests = tuple(random.randbytes(32) for _ in Kind)
                    tap.send(peer, wire.encode(Present(call.exchange, digests)))

        nursery.start_soon(stall)
        with trio.fail_after(130):
            outcome = await group.recommend("ben")
        assert listed(outcome) == right_answer("ben", EVERYONE, EVERYONE[:5])
        nursery.cancel_scope.cancel()


async def pester(group, name, make):
    while True:
        await tell_all(group, name, make())
        await trio.sleep(0.4)


async def test_a_stream_of_ballots_from_one_member_does_not_put_off_the_count(autojump_clock):
    async with cluster(6) as group, trio.open_nursery() as nursery:
        await group.drop("eve")  # so the keeper waits for a ballot that may come
        group.advance(hours=2)
        group.syncer("ann").work()
        await trio.sleep(0.1)
        fay = group.states["fay"]

        def ballot():
            term, version = fay.group.term, fay.next_version(Kind.BALLOT, group.now())
            cast = fay.poll(term).cast(fay.id, version, [], fay.random)
            fay.send(parcel := fay.wrapped(Kind.BALLOT, cast, version, term.hash, term.key))
            return Post(fay.group.id, parcel)

        nursery.start_soon(pester, group, "fay", ballot)
        await trio.sleep(4)
        assert group.states["ann"].group.call
        nursery.cancel_scope.cancel()


async def test_a_seat_that_withholds_and_chatters_holds_no_request(autojump_clock, monkeypatch):
    async with cluster(4) as group, trio.open_nursery() as nursery:
        cat = group.states["cat"]
        withhold(monkeypatch, cat.id.__eq__)
        call = RollCall(bytes(32), cat.group.id, (None,) * len(Kind))
        nursery.start_soon(pester, group, "cat", lambda: call)
        with trio.fail_after(10), pytest.raises(Failure, match="the count: cat"):
            await group.recommend("ben")
        nursery.cancel_scope.cancel()


async def test_a_member_that_offers_what_it_never_sends_keeps_nothing_from_us(autojump_clock):
    async with cluster(5) as group:
        await group.recommend("ann")
        await group.drop("ann")
        ben = group.states["ben"]
        tips.give(ben, Tip("app", "", "", "", None, 0), group.now())
        slip = ben.mailbox.newest(Kind.TIPS, ben.id)
        for name in "ben", "cat", "dan", EDGE:
            group.tap(name).frozen = True
        await group.restart("ann")
        group.tap("ben").frozen = False
        for _ in range(2):
            await tell_all(group, "eve", Offer(ben.group.id, (slip,)))
            await group.syncer("ann").visit([ben.id])
            await trio.sleep(3)
        assert slip.hash in group.states["ann"].mailbox
