"""The transport that goes through an edge, on a network in memory whose direct dials can hang."""

import math
import os
from types import SimpleNamespace

import pytest
import trio

from ppmars_transport.driver import Driver
from ppmars_transport.forwarding import Forwarding
from ppmars_transport.memory import MemoryTransport
from protocol import limits
from protocol.edge import Edge
from protocol.limits import Pace
from protocol.scoring.multiplier import Multiplier
from sharing.keys import Identity
from simulation.harness.tap import Tap

GROUP, AT = b"g" * 32, ["/memory"]


class World:
    def __init__(self, nursery):
        self.nursery, self.online, self.members, self.edges = nursery, {}, set(), {}
        self.isolated = True
        self.edge = self.add_edge()

    def direct(self, id):
        self.online[id] = MemoryTransport(id, self.online)
        return Tap(self.online[id])

    def add_edge(self, serves=True):
        tap = self.direct(Identity().id)
        office = SimpleNamespace(connects=lambda *_: serves, lost=lambda _: None)
        self.nursery.start_soon(Driver(tap, Edge(office, Multiplier(Pace()))).run)
        self.edges[tap.id] = AT
        return tap

    async def member(self, identity=None):
        identity = identity or Identity()
        direct = self.direct(identity.id)
        connect = direct.connect

        async def firewalled(peer, addresses):
            if self.isolated and peer not in self.edges:
                await trio.sleep(5)
                return direct.linked(peer)
            return await connect(peer, addresses)

        direct.connect = firewalled
        own = Forwarding(
            direct, identity, GROUP, lambda: self.members, lambda: self.edges, self.nursery
        )
        own.direct, own.identity = direct, identity
        post, own.inbox = trio.open_memory_channel(math.inf)

        async def listen():
            while True:
                post.send_nowait(await own.receive())

        self.nursery.start_soon(listen)
        self.members.add(own.id)
        for edge in self.edges:
            await own.connect(edge, AT)
        return own


async def heard(member):
    await trio.sleep(0.01)
    return [
        member.inbox.receive_nowait() for _ in range(member.inbox.statistics().current_buffer_used)
    ]


async def talk(a, b):
    assert a.send(b.id, b"hello")
    assert await heard(b) == [(a.id, b"hello")]
    assert b.send(a.id, b"and you")
    assert await heard(a) == [(b.id, b"and you")]


@pytest.fixture
async def three(nursery):
    world = World(nursery)
    return world, await world.member(), await world.member()


async def test_a_dial_that_hangs_costs_a_fraction_of_a_roll_call(three, autojump_clock):
    _, ann, ben = three
    with trio.fail_after(Pace.patience / 4):
        assert await ann.connect(ben.id, AT)
    frames = [os.urandom(size) for size in (1, limits.FRAME_BYTES, 3)]
    assert all(ann.send(ben.id, frame) for frame in frames)
    assert await heard(ben) == [(ann.id, frame) for frame in frames]
    await talk(ben, ann)


async def test_the_edge_is_not_used_where_a_direct_link_can_be_had(three, autojump_clock):
    world, ann, ben = three
    world.isolated = False
    assert await ann.connect(ben.id, AT)
    await talk(ann, ben)
    assert not world.edge.bytes_received


async def test_a_direct_link_takes_over_in_order_and_then_the_edge_may_go(three, autojump_clock):
    world, ann, ben = three
    await ann.connect(ben.id, AT)
    world.isolated = False
    ann.send(ben.id, large := os.urandom(limits.FRAME_BYTES))
    await ann.connect(ben.id, AT)
    while not ann.direct.linked(ben.id):
        await trio.lowlevel.checkpoint()
    ann.send(ben.id, b"later")
    assert await heard(ben) == [(ann.id, large), (ann.id, b"later")]
    before = world.edge.bytes_received
    await talk(ben, ann)
    assert world.edge.bytes_received == before
    world.edge.drop(ann.id)
    assert (await heard(ann), await heard(ben)) == ([(world.edge.id, None)], [])
    await talk(ann, ben)


async def test_both_may_call_at_once_and_more_than_once(three, autojump_clock):
    _, ann, ben = three
    async with trio.open_nursery() as nursery:
        for one, other in [(ann, ben), (ben, ann)] * 2:
            nursery.start_soon(one.connect, other.id, AT)
    await talk(ann, ben)


@pytest.mark.parametrize("first", [min, max])
async def test_a_call_that_went_unheard_does_not_block_the_others(three, autojump_clock, first):
    world, *both = three
    early = first(both, key=lambda member: member.id)
    [late] = set(both) - {early}
    late.direct.frozen = True
    world.nursery.start_soon(early.connect, late.id, AT)
    await trio.sleep(1)
    late.direct.frozen = False
    with trio.fail_after(Pace.patience / 4):
        assert await late.connect(early.id, AT)
    await talk(late, early)


@pytest.mark.parametrize("how", ["dropped", "cut off"])
async def test_both_hear_when_a_circuit_ends_and_can_call_again(three, autojump_clock, how):
    world, ann, ben = three
    await ann.connect(ben.id, AT)
    await talk(ann, ben)
    ann.drop(ben.id if how == "dropped" else world.edge.id)
    assert ((ben.id, None) in await heard(ann), await heard(ben)) == (True, [(ann.id, None)])
    assert not (ann.send(ben.id, b"lost") or ben.linked(ann.id))
    assert await ann.connect(ben.id, AT)
    await talk(ann, ben)


async def test_a_member_who_has_moved_is_not_answered_on_its_dead_link(three, autojump_clock):
    world, ann, ben = three
    world.isolated = False
    await ann.connect(ben.id, AT)
    world.isolated, ann.direct.frozen = True, True
    moved = await world.member(ann.identity)
    assert await moved.connect(ben.id, AT)
    await talk(moved, ben)
    ben.direct.drop(ann.id)  # as its silence would, later
    await talk(moved, ben)


async def test_a_circuit_from_before_a_restart_is_ended(three, autojump_clock):
    world, ann, ben = three
    await ann.connect(ben.id, AT)
    await talk(ann, ben)
    again = await world.member(ben.identity)
    ann.send(ben.id, b"to the old one")
    assert (await heard(again), await heard(ann)) == ([], [(ben.id, None)])


async def test_the_next_edge_is_tried(three, autojump_clock):
    world, *_ = three
    world.edges.clear()
    world.add_edge(serves=False), world.add_edge()
    ann, ben = await world.member(), await world.member()
    assert await ann.connect(ben.id, AT)
    await talk(ann, ben)


async def test_nobody_answers_for_one_who_is_away_or_calls_as_a_stranger(three, autojump_clock):
    world, ann, ben = three
    world.members.add(away := Identity().id)
    assert not await ann.connect(away, AT)
    world.members.remove(ben.id)
    assert not await ben.connect(ann.id, AT)
    assert await heard(ann) == []


async def test_an_edge_that_changes_a_piece_only_ends_the_circuit(three, autojump_clock):
    world, ann, ben = three
    await ann.connect(ben.id, AT)
    await talk(ann, ben)
    world.edge.meddle = lambda _, m: type(m)(
        m.exchange, m.group, m.peer, m.content and m.content[::-1]
    )
    ann.send(ben.id, b"hello")
    assert (await heard(ben), await heard(ann)) == ([(ann.id, None)], [(ben.id, None)])


async def test_a_member_who_takes_nothing_is_dropped(three, autojump_clock, monkeypatch):
    _, ann, ben = three
    monkeypatch.setattr(limits, "BACKLOG_BYTES", 1 << 20)
    await ann.connect(ben.id, AT)
    ben.direct.frozen = True
    for _ in range(3):
        ann.send(ben.id, bytes(400_000))
    assert await heard(ann) == [(ben.id, None)]
