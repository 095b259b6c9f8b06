"""The transport over real sockets, with a test for each known fault of py-libp2p 0.8.1."""

import logging
import os
import sys
from contextlib import asynccontextmanager
from functools import partial
from ipaddress import ip_address, ip_interface
from pathlib import Path

import pytest
import trio
import trio.testing

from ppmars.errors import Failure
from ppmars_transport import lan, link
from ppmars_transport.driver import Driver
from ppmars_transport.libp2p import open_transport
from protocol import limits, messages, names, wire
from protocol.scoring.multiplier import Multiplier
from sharing.keys import Identity

DEAD = "/ip4/127.0.0.1/tcp/1"


@asynccontextmanager
async def pair():
    with trio.fail_after(120):
        async with open_transport(Identity()) as a, open_transport(Identity()) as b:
            yield a, b


async def passes(a, b, frame=b"hello"):
    assert a.send(b.id, frame)
    assert await b.receive() == (a.id, frame)


async def until(condition):
    while not condition():
        await trio.sleep(0.01)


@asynccontextmanager
async def relay(target, piece=65536):
    """A TCP relay that forwards in small pieces, and stops when its gate is taken."""
    gate = trio.Lock()

    async def pump(source, sink):
        async for data in source:
            for start in range(0, len(data), piece):
                async with gate:
                    pass
                await sink.send_all(data[start : start + piece])
                if piece < len(data):
                    await trio.sleep(0.001)

    async def forward(near):
        async with await trio.open_tcp_stream("127.0.0.1", target.port) as far:
            try:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(pump, near, far)
                    nursery.start_soon(pump, far, near)
            except* trio.BrokenResourceError:
                pass

    async with trio.open_nursery() as nursery:
        [listener] = await nursery.start(partial(trio.serve_tcp, forward, 0, host="127.0.0.1"))
        yield f"/ip4/127.0.0.1/tcp/{listener.socket.getsockname()[1]}", gate
        nursery.cancel_scope.cancel()


async def test_frames_of_any_size_arrive_whole_in_order_and_both_ways():
    async with pair() as (a, b):
        assert not a.send(b.id, b"too early")
        assert await a.connect(b.id, b.addresses)
        frames = [os.urandom(size) for size in (1, 65_536, limits.FRAME_BYTES, 3)]
        for frame in frames:
            a.send(b.id, frame)
        assert [await b.receive() for _ in frames] == [(a.id, frame) for frame in frames]
        await passes(b, a)


async def test_a_stock_libp2p_host_can_dial_us_but_not_in_plaintext():
    async def dial(security):
        command = [sys.executable, Path(__file__).with_name("stock_host.py"), address, security]
        ended = await trio.run_process(command, capture_stdout=True)
        outcomes.append(ended.stdout.decode().strip())

    async with pair() as (_, b), trio.open_nursery() as nursery:
        address, outcomes = names.whole_address(b.addresses[0], b.id), []
        await dial("plaintext")
        nursery.start_soon(dial, "noise")
        peer, frame = await b.receive()
        assert (peer, frame) == (Identity(bytes(range(32))).id, b"hi")
        b.send(peer, b"ho")
    assert outcomes == ["refused", "answered"]


async def test_a_peer_with_another_key_is_not_linked():
    async with pair() as (a, b):
        assert not await a.connect(Identity().id, b.addresses)
        assert not a.peers


async def test_hundreds_of_connections_are_accepted_and_leave_no_task_or_log(caplog):
    caplog.set_level(logging.WARNING)
    async with pair() as (a, b):
        await trio.testing.wait_all_tasks_blocked()
        tasks = trio.lowlevel.current_statistics().tasks_living
        for _ in range(260):
            assert await a.connect(b.id, b.addresses)
            await passes(a, b)
            a.drop(b.id)
            assert (await a.receive(), await b.receive()) == ((b.id, None), (a.id, None))
        await until(lambda: trio.lowlevel.current_statistics().tasks_living <= tasks)
        assert not (a.peers or b.peers), "nobody dials by itself"
    assert not [record for record in caplog.records if not record.name.startswith("libp2p")]
    assert not logging.getLogger("libp2p").propagate


async def test_connections_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "CONNECTIONS", 1)
    async with pair() as (a, b), open_transport(Identity()) as c:
        assert await a.connect(b.id, b.addresses)
        assert not await c.connect(b.id, b.addresses)
        await passes(a, b)


async def test_a_failed_dial_blocks_nothing_and_later_addresses_are_tried():
    async with pair() as (a, b):
        assert not await a.connect(b.id, [DEAD])
        assert await a.connect(b.id, [DEAD, "nonsense", *b.addresses])


async def test_both_ends_may_dial_at_once():
    async with pair() as (a, b):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(a.connect, b.id, b.addresses)
            nursery.start_soon(b.connect, a.id, a.addresses)
        await passes(a, b)
        await passes(b, a)


async def test_cancelling_a_caller_never_harms_the_link():
    async with pair() as (a, b):
        with trio.move_on_after(0.001):
            await a.connect(b.id, b.addresses)
        assert await a.connect(b.id, b.addresses)
        for step in range(30):
            a.send(b.id, frame := os.urandom(200_000))
            received = None
            while received is None:
                with trio.move_on_after((1 + step) / 10_000):
                    received = await b.receive()
            assert received == (a.id, frame)


async def test_heartbeats_keep_a_quiet_link_and_end_a_frozen_one(monkeypatch):
    monkeypatch.setattr(link, "HEARTBEAT", 0.05)
    monkeypatch.setattr(link, "SILENCE", 1.5)
    async with pair() as (a, b), relay(b) as (address, gate):
        assert await a.connect(b.id, [address])
        await trio.sleep(2)
        await passes(a, b)
        await gate.acquire()
        a.send(b.id, bytes(limits.FRAME_BYTES))
        assert await a.receive() == (b.id, None)


async def test_a_large_frame_crosses_a_link_with_a_small_mtu():
    async with pair() as (a, b), relay(b, piece=536) as (address, _):
        assert await a.connect(b.id, [address])
        await passes(a, b, os.urandom(100_000))


async def test_long_arithmetic_leaves_the_links_served():
    async with pair() as (a, b):
        assert await a.connect(b.id, b.addresses)
        assert await b.compute(lambda: trio.from_thread.run(passes, a, b) or "done") == "done"


async def test_a_frame_past_the_limit_ends_the_link():
    async with pair() as (a, b):
        assert await a.connect(b.id, b.addresses)
        a.send(b.id, bytes(limits.FRAME_BYTES + 1))
        assert await b.receive() == (a.id, None)


async def test_garbage_and_a_failing_handler_take_down_one_link_only(caplog):
    class Faulty(Multiplier):
        def receive(self, sender, message, now):
            return [(sender, message)] if any(message.exchange) else 1 / 0

    async with pair() as (a, b), trio.open_nursery() as nursery:
        await nursery.start(Driver(b, Faulty(limits.Pace())).run)
        async with await trio.open_tcp_stream("127.0.0.1", b.port) as raw:
            await raw.send_all(os.urandom(5000))
        good = wire.encode(messages.Knock(b"k" * 32))
        for frame, reply in [
            (b"junk", None),
            (wire.encode(messages.Knock(bytes(32))), None),
            (good, good),
        ]:
            assert await a.connect(b.id, b.addresses)
            a.send(b.id, frame)
            assert await a.receive() == (b.id, reply)
        nursery.cancel_scope.cancel()
    assert "ZeroDivisionError" in caplog.text
    caplog.clear()


async def test_a_port_is_never_shared_and_the_last_one_is_preferred():
    async with pair() as (a, _):
        with pytest.raises(Failure, match="Cannot listen.*in use"):
            async with open_transport(Identity(), a.addresses[0]):
                pass
        async with open_transport(Identity(), last_port=a.port) as other:
            assert other.port != a.port
    async with open_transport(Identity(), last_port=a.port) as again:
        assert again.port == a.port


@pytest.mark.parametrize("stored", [99999, -1])
async def test_a_last_port_that_cannot_exist_is_passed_over(stored):
    async with open_transport(Identity(), last_port=stored) as a, open_transport(Identity()) as b:
        assert await b.connect(a.id, a.addresses)


NO_DNS = """
import io, dns.resolver, dns.asyncresolver, pytest, trio
base = dns.resolver.BaseResolver
read = base.read_resolv_conf
base.read_resolv_conf = base.read_registry = lambda self, *_: read(self, io.StringIO("search lan"))

from ppmars_transport.libp2p import open_transport
from sharing.keys import Identity

async def main():
    async with open_transport(Identity()) as a, open_transport(Identity()) as b:
        assert await a.connect(b.id, b.addresses)

trio.run(main)
pytest.raises(dns.resolver.NoResolverConfiguration, dns.asyncresolver.Resolver)
"""


async def test_a_machine_needs_no_name_server():
    await trio.run_process([sys.executable, "-c", NO_DNS])


@pytest.mark.parametrize(
    "address",
    ["", "/ip4/::1/tcp/1", "/ip4/10.0.0.1/udp/1", "/ip4/10.0.0.1/tcp/65536", "/ip4/10.0.0.1"],
)
def test_only_tcp_addresses_parse(address):
    with pytest.raises(ValueError, match="expected /ip4/HOST/tcp/PORT"):
        lan.parse(address)


def test_addresses_of_unplugged_adapters_come_last(monkeypatch):
    own = ["127.0.0.1/8", "169.254.3.4/16", "192.168.1.2/24"]
    monkeypatch.setattr(lan, "_interfaces", lambda: list(map(ip_interface, own)))
    reachable = lan.reachable_at(*lan.parse("/ip4/0.0.0.0/tcp/9"))
    assert reachable == ["/ip4/192.168.1.2/tcp/9", "/ip4/169.254.3.4/tcp/9"]


async def test_a_host_outside_the_lan_is_never_dialled(monkeypatch):
    dialled = []

    async def record(host, port):
        dialled.append(host)
        raise OSError

    monkeypatch.setattr(trio, "open_tcp_stream", record)
    monkeypatch.setattr(lan, "_interfaces", list)
    hosts = ["8.8.8.8", "169.254.1.1", "224.0.0.251", "0.0.0.0", "192.168.1.2"]
    async with pair() as (a, b):
        outside = [lan.address(ip_address(host), 80) for host in hosts]
        assert not await a.connect(
            b.id, [*outside, "/dns4/example.org/tcp/80", "/ip6/::ffff:8.8.8.8/tcp/80"]
        )
    assert dialled == ["192.168.1.2"]
