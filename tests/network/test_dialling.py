"""Which addresses are dialled, and what a move does to links. No test here leaves loopback."""

import socket
import time
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
import trio
from groups import cluster

from ppmars_transport import lan, moves
from ppmars_transport.libp2p import open_transport
from ppmars_transport.options import edge_at
from protocol import names
from protocol.group import invite
from sharing.keys import Identity
from simulation.harness.life import EDGE


@pytest.fixture
async def pair(monkeypatch):
    monkeypatch.setattr(moves, "LOOK", 0.02)
    async with open_transport(Identity()) as a, open_transport(Identity()) as b:
        yield a, b


@pytest.fixture
def dialled(monkeypatch):
    """Nothing is really dialled or looked up."""
    seen = []

    async def dial(host, port):
        seen.append(host)
        await trio.sleep(0.01)
        raise OSError

    async def look_up(name, port, *_):
        seen.append(name)
        return [(socket.AF_INET, 0, 0, "", (host, port)) for host in ("169.254.1.1", "11.0.0.3")]

    monkeypatch.setattr(trio, "open_tcp_stream", dial)
    monkeypatch.setattr(trio.socket, "getaddrinfo", look_up)
    monkeypatch.setattr(lan, "_interfaces", list)
    return seen


async def test_only_a_vouched_address_may_be_public_or_a_name(dialled, pair):
    a, b = pair
    vouched = ["/ip4/11.0.0.1/tcp/1", "/ip4/224.0.0.251/tcp/1", "/dns/edge.test/tcp/1"]
    others = ["/ip4/11.0.0.2/tcp/1", "/dns/other.test/tcp/1"]
    a.vouched = lambda peer: vouched if peer == b.id else ()
    assert not await a.connect(Identity().id, vouched)
    assert not await a.connect(b.id, [*others, *vouched])
    assert dialled == ["11.0.0.1", "edge.test", "11.0.0.3"]


async def test_many_callers_share_one_dial(dialled, pair):
    a, b = pair
    async with trio.open_nursery() as nursery:
        for _ in range(20):
            nursery.start_soon(a.connect, b.id, b.addresses)
    assert dialled == ["127.0.0.1"]


async def test_a_link_from_an_address_that_is_lost_ends_at_once(pair, monkeypatch):
    a, b = pair
    assert await a.connect(b.id, b.addresses)
    for hosts, linked in [({"127.0.0.1", "10.0.0.2"}, True), ({"10.0.0.2"}, False)]:
        moved = a.moves.next
        monkeypatch.setattr(lan, "own_hosts", lambda hosts=hosts: set(map(ip_address, hosts)))
        await moved.wait()
        with trio.move_on_after(0.2 if linked else 5):
            assert await a.receive() == (b.id, None)
        assert a.linked(b.id) == linked


async def test_a_sleep_counts_as_a_move(pair, monkeypatch):
    moved = pair[0].moves.next
    await trio.sleep(0.1)
    assert not moved.is_set()
    monkeypatch.setattr(moves, "time", SimpleNamespace(time=lambda: time.time() + 60))
    with trio.fail_after(5):
        await moved.wait()


@pytest.mark.parametrize(
    ("address", "refusal"),
    [
        ("/ip4/11.0.0.1/tcp/4747", None),
        ("/dns4/ec2-203-0-113-25.eu-central-1.compute.example.org/tcp/4747", None),
        ("/dns/edge.example.org/tcp/0", "port 0"),
        ("/dns/edge.example.org/tcp/65536", "expected"),
        ("/dns/edge example/tcp/4747", "expected"),
        ("edge.example.org:4747", "expected"),
        ("/ip4/0.0.0.0/tcp/4747", "neither public nor"),
        ("/dns/" + "a." * 60 + "org/tcp/4747", "at most 128"),
    ],
)
def test_an_edges_address_is_refused_unless_it_fits_an_invite_and_can_be_dialled(address, refusal):
    id = Identity().id
    if refusal:
        with pytest.raises(ValueError, match=refusal):
            edge_at(names.whole_address(address, id))
    else:
        edges = edge_at(names.whole_address(address, id))
        code = invite.Invite.of("club", Identity().id, [], edges, bytes(16)).code
        assert invite.parse(code).doors[id] == [address]


async def test_a_node_vouches_for_its_edges_and_for_no_member(autojump_clock):
    async with cluster(4) as group:
        node, given = group.node("ben"), Identity().id
        node.outside.edges = {given: ["/dns/edge.test/tcp/1"]}
        node.outside.sighted = lambda _: ["/ip4/11.0.0.9/tcp/1"]
        node.state.note(hints=dict.fromkeys(node.group.members, ("/ip4/11.0.0.9/tcp/1",)))
        vouched = [list(node.vouched(id)) for id in (given, group.id(EDGE), group.id("cat"))]
        assert vouched == [["/dns/edge.test/tcp/1"], ["/memory"], []]
