"""Keeping a node's links while it sleeps and moves, and while the others do."""

from collections.abc import Collection, Sequence

import trio

from peer.node.node import Node
from peer.node.syncing import Syncer
from ppmars_transport import lan
from ppmars_transport.moves import Moves

_FAR_DIAL = 4.0
_LOOK = 0.5
_LOOKS_TO_A_REDIAL = 120
"""Dialling a member who is reached through an edge gives a direct link, once there can be one."""

_SETTLE = 1.0
"""A new address can come before its route, or before the network lets anything through."""


async def dial_far_edges(node: Node) -> None:
    """A link takes eight round trips, which over the internet can outlast a roll call."""
    with trio.move_on_after(_FAR_DIAL):
        async with trio.open_nursery() as nursery:
            for edge in {*node.edges, *node.doors}:
                if any(map(lan.is_far, node.vouched(edge))):
                    nursery.start_soon(node.transport.connect, edge, node.addresses(edge))


async def follow(syncer: Syncer, moves: Moves) -> None:
    """After our own move, call all who had a link to us: they cannot know that it is dead."""
    node, known, looks = syncer.node, dict[bytes, Sequence[str]](), 0
    moved = moves.next
    async with trio.open_nursery() as nursery:
        while True:
            linked = set(filter(node.transport.linked, node.group.members))
            with trio.move_on_after(_LOOK):
                await moved.wait()
            if moved.is_set():
                moved, known = moves.next, {}
                nursery.start_soon(_recall, syncer, linked | syncer.contacts())
            if not (looks := (looks + 1) % _LOOKS_TO_A_REDIAL):
                known = {}
            with syncer.survived():
                for peer in syncer.contacts():
                    if known.get(peer) != (addresses := node.addresses(peer)):
                        known[peer] = addresses
                        nursery.start_soon(_reach, syncer, peer, addresses)


async def _recall(syncer: Syncer, parties: Collection[bytes]) -> None:
    if silent := (await syncer.visit(parties)).silent:
        await trio.sleep(_SETTLE)
        await syncer.visit(silent)


async def _reach(syncer: Syncer, peer: bytes, addresses: Sequence[str]) -> None:
    transport = syncer.node.transport
    was_linked = transport.linked(peer)
    if await transport.connect(peer, addresses) and not was_linked:
        await syncer.visit([peer])
