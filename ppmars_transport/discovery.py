"""Finding members and edges on the LAN by mDNS. What is found is only a hint: Noise checks it.

As RFC 6762 asks, a node probes and announces when it starts or moves, and after that only answers.
mDNS is spoken only on the IPv4 addresses on which the node listens.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Address
from typing import Any

import trio
from zeroconf import (  # type: ignore[attr-defined]
    DNSOutgoing,
    DNSQuestion,
    Error,
    IPVersion,
    ServiceBrowser,
    ServiceInfo,
    ServiceStateChange,
    Zeroconf,
    current_time_millis,
)

from ppmars_transport import lan, moves
from ppmars_transport.beacons import Beacon, Maker
from ppmars_transport.libp2p import Libp2pTransport
from protocol import limits

log = logging.getLogger(__name__)
logging.getLogger("zeroconf").addHandler(logging.NullHandler())

SERVICE = "_ppmars._tcp.local."

_ASK_AGAIN = 32.0
_PTR, _INTERNET = 12, 1


class _OnOneNetwork(Zeroconf):
    """It falls silent as soon as we move: an answer or a goodbye would say our old name."""

    def __init__(self, hosts: Sequence[IPv4Address], has_moved: Callable[[], bool]) -> None:
        self._has_moved = has_moved
        super().__init__(list(map(str, hosts)))

    def async_send(self, *arguments: Any, **options: Any) -> None:
        if not self._has_moved():
            super().async_send(*arguments, **options)


class Discovery:
    """zeroconf runs in threads of its own, and hands each change to trio."""

    def __init__(self) -> None:
        self._seen: dict[str, Beacon] = {}
        self._sought: dict[bytes, dict[str, list[str]]] = {}
        """For each peer that was asked for, its records, so that none is tried on it twice."""

    def edges(self) -> dict[bytes, Sequence[str]]:
        return {each.edge: each.addresses(each.edge) for each in self._seen.values() if each.edge}

    def has_group(self, name: str) -> bool:
        """Whether a keeper here seems to await a newcomer to a group of this name."""
        return any(beacon.invites_to(name) for beacon in self._seen.values())

    def addresses(self, peer: bytes) -> list[str]:
        """The newest come first, as a node that moves takes no leave."""
        if peer not in self._sought:
            tried = ((name, beacon.addresses(peer)) for name, beacon in self._seen.items())
            self._sought[peer] = {name: addresses for name, addresses in tried if addresses}
        return [at for each in reversed(self._sought[peer].values()) for at in each][
            : limits.ADDRESSES
        ]

    async def run(self, transport: Libp2pTransport, make: Maker | None = None) -> None:
        """Browse and advertise, afresh after each move."""
        while True:
            moved = transport.moves.next
            listening = (host for host, _ in map(lan.parse, transport.addresses))
            hosts = [host for host in listening if isinstance(host, IPv4Address)]
            beacon = make and partial(make, secrets.token_hex(12), hosts, transport.port)
            open = partial(_OnOneNetwork, hosts, partial(transport.moves.has_come, moved))
            try:
                await (self._run_on(open, beacon, moved) if hosts else moved.wait())
            except* (OSError, Error) as error:  # an interface went away as we opened it
                log.debug("mDNS failed: %r", error)
                await trio.sleep(moves.LOOK)
            self._seen, self._sought = {}, {}

    async def _run_on(
        self, open: Callable[[], Zeroconf], beacon: Callable[[], Beacon] | None, moved: trio.Event
    ) -> None:
        zeroconf = await trio.to_thread.run_sync(open)
        changed = partial(self._changed, trio.lowlevel.current_trio_token())
        browser = ServiceBrowser(zeroconf, SERVICE, [changed])
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_keep_asking, zeroconf)
                if beacon:
                    nursery.start_soon(_advertise, zeroconf, beacon)
                await moved.wait()
                nursery.cancel_scope.cancel()
        finally:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(browser.cancel)
                await trio.to_thread.run_sync(zeroconf.close)

    def _changed(
        self,
        token: trio.lowlevel.TrioToken,
        zeroconf: Zeroconf,
        service_type: str,
        name: str,
        state_change: ServiceStateChange,
    ) -> None:
        with suppress(ValueError, Error, trio.RunFinishedError):
            gone = state_change is ServiceStateChange.Removed
            token.run_sync_soon(self._note, name, None if gone else _read(zeroconf, name))

    def _note(self, name: str, beacon: Beacon | None) -> None:
        self._seen.pop(name, None)
        for own in self._sought.values():
            own.pop(name, None)
        if beacon and len(self._seen) < limits.CONNECTIONS:
            self._seen[name] = beacon
            for peer, own in self._sought.items():
                if addresses := beacon.addresses(peer):
                    own[name] = addresses


async def _advertise(zeroconf: Zeroconf, beacon: Callable[[], Beacon]) -> None:
    """Probing takes over a second, and is cancelled so that a short visit need not wait for it."""
    assert zeroconf.loop
    start = partial(asyncio.run_coroutine_threadsafe, loop=zeroconf.loop)
    info = _info(shown := beacon())
    step = start(zeroconf.async_register_service(info, allow_name_change=True))
    try:
        while True:
            await trio.sleep(moves.LOOK)
            if step.done() and step.result() and shown != (shown := beacon()):
                step = start(zeroconf.async_update_service(_info(shown, info.name)))
    finally:
        step.cancel()


async def _keep_asking(zeroconf: Zeroconf) -> None:
    """Ever more rarely (section 5.2), for those whom we missed. zeroconf gives up after 14 s."""
    pause = _ASK_AGAIN
    while True:
        await trio.sleep(pause)
        pause, now, query = min(2 * pause, limits.HOUR), current_time_millis(), DNSOutgoing(0)
        query.add_question(DNSQuestion(SERVICE, _PTR, _INTERNET))
        for known in zeroconf.cache.get_all_by_details(SERVICE, _PTR, _INTERNET):
            if not known.is_stale(now):
                query.add_answer_at_time(known, now)
        zeroconf.send(query)


def _info(beacon: Beacon, name: str | None = None) -> ServiceInfo:
    return ServiceInfo(
        SERVICE,
        name or f"{beacon.name}.{SERVICE}",
        beacon.port,
        properties=dict(beacon.properties),
        server=f"{beacon.name}.local.",
        addresses=[host.packed for host in beacon.hosts],
    )


def _read(zeroconf: Zeroconf, name: str) -> Beacon:
    """zeroconf would wait for an address, which a member's record never has."""
    info = ServiceInfo(SERVICE, name)

    def beacon() -> Beacon:
        hosts = info.addresses_by_version(IPVersion.V4Only)[: limits.ADDRESSES]
        return Beacon(
            info.get_name(), info.decoded_properties, list(map(IPv4Address, hosts)), info.port or 0
        )

    if not (info.load_from_cache(zeroconf) or beacon().is_locked):
        info.request(zeroconf, timeout=500)
    return beacon()
