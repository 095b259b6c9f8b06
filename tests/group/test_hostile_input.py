"""Random and mutated input: no crash, no hang, and no node goes down."""

import random
from contextlib import suppress

import fuzzing
import msgpack
import pytest
import trio
from groups import NAMES, cluster, listed, right_answer
from hypothesis import given, settings
from hypothesis import strategies as st

from ppmars.errors import Failure
from protocol import limits, messages, wire
from protocol.wire import BadMessage, Signed
from sharing.derive import Label, digest
from simulation import EDGE

edits = st.lists(
    st.tuples(st.integers(0, 400), st.integers(0, 3), st.binary(max_size=3)), max_size=4
)


@pytest.mark.parametrize("target", fuzzing.TARGETS, ids=lambda target: target.__name__)
@settings(max_examples=200)
@given(noise=st.binary(max_size=200), which=st.integers(0, 100), edits=edits)
def test_decoders_raise_only_their_own_error(target, noise, which, edits):
    valid = fuzzing.corpus()[target]
    data = bytearray(valid[which % len(valid)])
    for start, length, replacement in edits:
        data[start : start + length] = replacement
    for each in (noise, bytes([wire.VERSION]) + noise, bytes(data), bytes(data[:which])):
        assert target(each) is None


@pytest.mark.parametrize(
    "frame",
    [
        b"",
        b"\x02" + wire.encode(messages.News())[1:],
        wire.encode(messages.News()) + b"\0",
        b"\x01" + b"\x91" * 100_000,
        b"\x01\xdd\xff\xff\xff\xff",
        wire.encode(messages.Batch(bytes(32), bytes(limits.FRAME_BYTES))),
        wire.encode(messages.Knock(bytes(31))),
        wire.encode(messages.Knock("a" * 32)),
    ],
    ids=["empty", "version", "trailing", "nested", "long list", "large", "short id", "text id"],
)
def test_malformed_frames_are_refused(frame):
    with pytest.raises(BadMessage):
        messages.decode(frame)


ODD = [None, True, 0, 1, 2**40, "", "\x1b[2J", b"", bytes(32), b"\xff" * 32, bytes(384), []]


def warped(value, identity, rng):
    """Change one leaf. A signed document is signed afresh, so that it gets past the signature."""
    if not isinstance(value, list) or len(value) < 2:
        if isinstance(value, bytes) and rng.random() < 0.7:
            return rng.choice([rng.randbytes(len(value)), bytes(len(value)), value[:-1], value * 2])
        return rng.choice(ODD)
    if value[0] == Signed.__name__ and rng.random() < 0.8:
        body = value[2][:1] + msgpack.packb(warped(msgpack.unpackb(value[2][1:]), identity, rng))
        return [
            value[0],
            identity.id,
            body,
            identity.sign(digest(Label.SIGNATURE, identity.id, body)),
        ]
    place = rng.randrange(isinstance(value[0], str), len(value))
    return [*value[:place], warped(value[place], identity, rng), *value[place + 1 :]]


@pytest.mark.parametrize("villain", ["ann", "cat", EDGE])
async def test_no_node_goes_down_whatever_one_party_sends(autojump_clock, small_batches, villain):
    rng = random.Random(villain)
    async with cluster(6) as group:
        await group.recommend("dan")
        tap, identity = group.tap(villain), group._identities[villain]
        send, sent = tap.send, []

        def garble(peer, frame):
            sent.append(frame)
            if rng.random() < 0.12:
                raw = warped(msgpack.unpackb(rng.choice([frame, *sent[-3:]])[1:]), identity, rng)
                frame = frame[:1] + msgpack.packb(raw)
            return send(peer, frame)

        tap.send = garble
        for _ in range(15):
            group.advance(hours=13)
            for name in NAMES[:6]:
                group.node(name).state.notes.standings.clear()
            with trio.fail_after(120), suppress(Failure):
                await group.recommend(rng.choice(["ann", "ben"]))
        await group.drop(villain)
        honest = [name for name in NAMES[:6] if name != villain]
        group.advance(hours=50)
        outcome = await group.recommend("eve")
        assert len(sent) > 30
        assert listed(outcome) == right_answer(group, "eve", honest)
