"""A node that wakes, or sights a member, has its links back within 5 s of the mock clock."""

from types import SimpleNamespace

import trio
from groups import NAMES, cluster

from peer.node import following, syncing
from ppmars_transport.moves import LOOK
from simulation.harness.life import EDGE


async def test_a_node_that_wakes_calls_all_who_had_a_link_to_it(autojump_clock, monkeypatch):
    monkeypatch.setattr(syncing, "CONTACTS", 1)
    moves = SimpleNamespace(next=trio.Event())
    async with cluster(9) as group, trio.open_nursery() as nursery:
        ben, syncer = group.tap("ben"), group.syncer("ben")
        others = set(map(group.id, [EDGE, *NAMES])) - {ben.id}
        await syncer.visit(others)
        assert others - syncer.contacts()
        nursery.start_soon(following.follow, syncer, moves)
        await trio.sleep(1.2)
        for peer in others:
            ben.drop(peer)
        woke, moves.next = moves.next, trio.Event()
        woke.set()
        await trio.sleep(5 - LOOK)
        assert all(map(ben.linked, others))
        nursery.cancel_scope.cancel()


async def test_a_member_who_is_sighted_at_a_new_address_is_called(autojump_clock):
    async with cluster(4) as group, trio.open_nursery() as nursery:
        ben, cat = group.tap("ben"), group.id("cat")
        moves = SimpleNamespace(next=trio.Event())
        nursery.start_soon(following.follow, group.syncer("ben"), moves)
        await trio.sleep(1)
        ben.drop(cat)
        await trio.sleep(3)
        assert not ben.linked(cat)
        group.node("ben").outside.sighted = lambda peer: ["/elsewhere"] * (peer == cat)
        await trio.sleep(1)
        assert ben.linked(cat)
        nursery.cancel_scope.cancel()


async def test_a_far_edge_is_heard_though_its_link_takes_longer_than_a_roll_call(autojump_clock):
    async with cluster(4) as group:
        ben, edge, node = group.tap("ben"), group.id(EDGE), group.node("ben")
        node.outside.edges, connect = {edge: ["/dns/edge.test/tcp/1"]}, ben.connect

        async def slowly(peer, addresses):
            await trio.sleep(3)
            return await connect(peer, addresses)

        ben.connect = slowly
        ben.drop(edge)
        await following.dial_far_edges(node)
        assert edge in (await group.syncer("ben").visit([edge])).present
