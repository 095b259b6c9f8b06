"""Run in a namespace: a member and an edge advertise, and the member moves. Prints what was seen.

trio's clock runs fast, so that ten of the nodes' minutes pass, while zeroconf keeps real time.
"""

import json
import socket
import subprocess
import time

import trio
import trio.testing
from zeroconf import DNSIncoming

from ppmars_transport import beacons, discovery, lan
from ppmars_transport.discovery import Discovery
from ppmars_transport.libp2p import open_transport
from sharing.keys import Identity

CLOCK = trio.testing.MockClock(rate=10)
packets, phase = [], ["start"]


async def overhear():
    with trio.socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as ear:
        ear.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        await ear.bind(("224.0.0.251", 5353))
        group = socket.inet_aton("224.0.0.251") + socket.inet_aton("10.9.0.2")
        ear.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group)
        while True:
            data, (source, _) = await ear.recvfrom(9000)
            if source != "10.9.0.2":
                continue
            packet = DNSIncoming(data)
            kind = "probe" if packet.is_probe() else "query" if packet.is_query() else "answer"
            records = [
                {
                    "name": getattr(record, "alias", record.name),
                    "ttl": record.ttl,
                    "port": getattr(record, "port", None),
                    "text": getattr(record, "text", b"").decode("latin-1"),
                    "address": getattr(record, "address", b"").hex(),
                }
                for record in packet.answers()
            ]
            packets.append({"phase": phase[0], "kind": kind, "records": records})


async def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, phase
        await trio.sleep(0.2)


async def pause(seconds):
    await trio.to_thread.run_sync(time.sleep, seconds)


async def main():
    discovery.ServiceBrowser, browser = quiet_browser(), discovery.ServiceBrowser
    inviting = [None]
    async with (
        open_transport(Identity(), lan.ANYWHERE) as member,
        open_transport(Identity(), lan.ANYWHERE) as edge,
        trio.open_nursery() as nursery,
    ):
        nursery.start_soon(overhear)
        nursery.start_soon(
            Discovery().run, member, beacons.of_member(member.id, lambda: inviting[0])
        )
        nursery.start_soon(Discovery().run, edge, beacons.of_edge(edge.id))
        await until(lambda: sum(packet["kind"] == "answer" for packet in packets) >= 6)
        await pause(0.3)
        phase[0], CLOCK.rate = "quiet", 500
        await pause(1.5)
        phase[0], CLOCK.rate, discovery.ServiceBrowser = "late", 10, browser
        nursery.start_soon((late := Discovery()).run, edge)

        def found():
            return all({*each.addresses} <= {*late.addresses(each.id)} for each in (member, edge))

        await until(found)
        assert list(late.edges()) == [edge.id]
        assert not (late.addresses(Identity().id) or late.has_group("club"))
        inviting[0] = "Club"
        await until(lambda: late.has_group("club"))
        await pause(1.3)  # for the last announcements and answers
        # The old address stays, so that nothing but the node keeps its old name off the network.
        subprocess.run(["ip", "address", "add", "10.8.0.7/24", "dev", "eth0"], check=True)
        phase[0], inviting[0] = "moved", None
        await until(lambda: found() and not late.has_group("club"))
        await pause(0.2)
        nursery.cancel_scope.cancel()
    print(json.dumps(packets))


def quiet_browser():
    """It asks nothing, so that whatever is heard at first was said unasked."""
    return lambda *_: type("Browser", (), {"cancel": lambda _: None})()


trio.run(main, clock=CLOCK)
