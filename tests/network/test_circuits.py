"""The two ends of a circuit, with a modified edge between them."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol import circuit, limits, messages, wire
from protocol.circuit import Circuit, Greeting, is_call
from protocol.messages import Forward
from protocol.switchboard import Switchboard
from protocol.wire import BadMessage
from sharing.keys import Identity

ANN, BEN, EVE = Identity(), Identity(), Identity()
GROUP = b"g" * 32


def end(own, peer, group=GROUP):
    return Circuit(own, group, peer.id, os.urandom)


def carry(messages_, to, back, seen=None):
    """Until both fall silent. Returns the frames that came out of `to`."""
    frames = []
    while messages_:
        replies = []
        for message in messages_:
            frame, more = to.receive(messages.decode(wire.encode(message)).content)
            frames, replies = frames + [frame] * bool(frame), replies + more
        if seen is not None:
            seen += messages_ + replies
        messages_ = [more for reply in replies for more in back.receive(reply.content)[1]]
    return frames


def opened(seen=None):
    ann, ben = end(ANN, BEN), end(BEN, ANN)
    [call] = ann.call()
    answer = ben.answer(call)
    assert (is_call(call), is_call(answer[0]), ben.is_open) == (True, False, False)
    if seen is not None:
        seen.append(call)
    carry(answer, ann, ben, seen)
    assert ann.is_open and ben.is_open
    return ann, ben


@given(st.lists(st.sampled_from([1, 500, circuit.PIECE_BYTES, 65_537, 300_000]), max_size=6))
def test_frames_arrive_whole_and_in_order_both_ways(sizes):
    ann, ben = opened()
    for one, other in (ann, ben), (ben, ann):
        frames = list(map(os.urandom, sizes))
        assert carry([m for frame in frames for m in one.send(frame)], other, one) == frames
        assert not one.backlog


@pytest.mark.parametrize(("size", "frames"), [(limits.FRAME_BYTES, 1), (1, 5000)])
def test_no_more_than_a_window_is_on_its_way(size, frames):
    ann, ben = opened()
    sent = [message for _ in range(frames) for message in ann.send(bytes(size))]
    assert sum(len(wire.encode(m)) for m in sent) < 1.25 * circuit.WINDOW_BYTES
    assert carry(sent, ben, ann) == [bytes(size)] * frames


def test_the_edge_sees_no_frame_and_no_two_circuits_look_alike():
    seen, secret = [], b"org.example.secret" * 10
    for _ in range(2):
        ann, ben = opened(seen)
        assert carry(ann.send(secret) + ann.send(secret), ben, ann, seen) == [secret] * 2
    assert not any(secret[:8] in wire.encode(message) for message in seen)
    assert len({message.content for message in seen}) == len(seen)


@pytest.mark.parametrize("trick", ["repeat", "skip", "change", "reflect", "old", "greet", "long"])
def test_a_piece_that_was_tampered_with_is_refused(trick):
    (ann, ben), (earlier, _) = opened(), opened()
    first, second, third = (ann.send(b"%d" % n)[0].content for n in range(3))
    frame, [receipt] = ben.receive(first)
    assert frame == b"0"
    with pytest.raises(BadMessage):
        if trick == "long":
            ben.receive(second), ben.receive(third)
            ann, ben = opened()
            carry(ann.send(bytes(limits.FRAME_BYTES + 1)), ben, ann)
        tricks = {
            "repeat": first,
            "skip": third,
            "change": second[:-1] + bytes([second[-1] ^ 1]),
            "reflect": receipt.content,
            "old": (earlier.send(b"0") + earlier.send(b"1"))[1].content,
            "greet": ann.call()[0].content,
        }
        ben.receive(tricks.get(trick, second))


def test_a_replayed_call_opens_nothing():
    seen = []
    opened(seen)
    ben = end(BEN, ANN)
    ben.answer(seen[0])
    with pytest.raises(BadMessage):
        ben.receive(seen[-1].content)
    assert not ben.is_open


def test_a_call_must_be_the_callers_for_us_in_this_group_and_with_a_real_key():
    weak = Forward(
        bytes(32), GROUP, ANN.id, wire.sign(ANN, Greeting(bytes(32), GROUP, BEN.id, bytes(32)))
    )
    calls = [end(EVE, BEN), end(ANN, EVE), end(ANN, BEN, b"h" * 32)]
    for call in [weak, Forward(GROUP, GROUP, ANN.id, b"x"), *(each.call()[0] for each in calls)]:
        with pytest.raises(BadMessage):
            end(BEN, ANN).answer(call)


def test_an_answer_to_an_earlier_call_is_refused():
    answer, _ = end(BEN, ANN).answer(end(ANN, BEN).call()[0])
    with pytest.raises(BadMessage):
        end(ANN, BEN).receive(answer.content)


def switchboard(crowded=()):
    def serves(group, members):
        return group == GROUP and set(members) <= {ANN.id, BEN.id}

    return Switchboard(serves, crowded.__contains__)


def test_the_edge_names_the_sender_and_says_once_when_it_has_gone():
    edge, id = switchboard(), b"c" * 32
    passed = edge.forward(ANN.id, Forward(id, GROUP, BEN.id, b"piece"))
    assert passed == [(BEN.id, Forward(id, GROUP, ANN.id, b"piece"))]
    assert edge.lost(BEN.id) == [(ANN.id, Forward(id, GROUP, BEN.id, None))]
    assert edge.lost(BEN.id) == edge.lost(ANN.id) == []


@pytest.mark.parametrize(
    ("sender", "group", "peer", "crowded"),
    [
        (EVE, GROUP, BEN, ()),
        (ANN, GROUP, EVE, ()),
        (ANN, GROUP, ANN, ()),
        (ANN, b"h" * 32, BEN, ()),
        (ANN, GROUP, BEN, (BEN.id,)),
    ],
)
def test_the_edge_forwards_only_within_a_group_and_while_there_is_room(
    sender, group, peer, crowded
):
    sends = switchboard(crowded).forward(sender.id, Forward(b"c" * 32, group, peer.id, b"piece"))
    assert sends == [(sender.id, Forward(b"c" * 32, group, peer.id, None))]
