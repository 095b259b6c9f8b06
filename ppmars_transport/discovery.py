"""Finding members and edges on the LAN by mDNS. What is found is only a hint: Noise checks it.

A member advertises its peer id and a hash of its group's name; an edge advertises its peer id.
mDNS is spoken only on the IPv4 addresses on which the node listens.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import trio
from zeroconf import Error, ServiceBrowser, ServiceInfo, ServiceStateChange, Zeroconf

from ppmars_transport import lan
from protocol import limits, names
from sharing.derive import Label, digest

log = logging.getLogger(__name__)
logging.getLogger("zeroconf").addHandler(logging.NullHandler())

SERVICE = "_ppmars._tcp.local."
EDGE = "edge"

_CHECK_ADDRESSES = 3.0
_REPEAT_EDGE, _REPEAT_MEMBER = 20.0, 600.0
"""Browsers stop asking after a while, so those who missed an announcement need another."""


def beacon(group_name: str) -> str:
    """The role that the members of a group advertise."""
    return digest(Label.BEACON, group_name.encode())[:8].hex()


@dataclass(frozen=True)
class Sighting:
    role: str
    addresses: Sequence[str]


class Discovery:
    """zeroconf runs in threads of its own, and hands each change to trio."""

    def __init__(self, listening: Callable[[], Sequence[str]]) -> None:
        self._listening = listening
        self._sightings: dict[bytes, Sighting] = {}

    def find(self, role: str) -> dict[bytes, Sequence[str]]:
        return {peer: s.addresses for peer, s in self._sightings.items() if s.role == role}

    def addresses(self, peer: bytes) -> Sequence[str]:
        return self._sightings[peer].addresses if peer in self._sightings else ()

    async def run(self, own: bytes | None = None, role: str = "") -> None:
        """Browse, and advertise the key `own`, on whichever addresses we have at the time."""
        while True:
            addresses = self._listening()
            try:
                await self._run_on(addresses, own, role)
            except (OSError, Error) as error:  # an interface went away as we opened it
                log.debug("mDNS failed: %r", error)
            await trio.sleep(0 if addresses != self._listening() else _CHECK_ADDRESSES)

    async def _run_on(self, addresses: Sequence[str], own: bytes | None, role: str) -> None:
        parsed = [lan.parse(address) for address in addresses]
        hosts = [str(host) for host, _ in parsed if host.version == 4]
        if not hosts:
            return
        zeroconf = await trio.to_thread.run_sync(partial(Zeroconf, interfaces=hosts))
        changed = partial(self._changed, trio.lowlevel.current_trio_token())
        browser = ServiceBrowser(zeroconf, SERVICE, [changed])
        try:
            while self._listening() == addresses:
                if own:
                    info = _record(own, role, hosts, parsed[0][1])
                    await trio.to_thread.run_sync(zeroconf.update_service, info)
                with trio.move_on_after(_REPEAT_EDGE if role == EDGE else _REPEAT_MEMBER):
                    while self._listening() == addresses:
                        await trio.sleep(_CHECK_ADDRESSES)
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
            peer = names.public_key(name.partition(".")[0])
            gone = state_change is ServiceStateChange.Removed
            info = None if gone else zeroconf.get_service_info(service_type, name, timeout=500)
            token.run_sync_soon(self._note, peer, info and _sighting(info))

    def _note(self, peer: bytes, sighting: Sighting | None) -> None:
        self._sightings.pop(peer, None)
        if sighting and len(self._sightings) < limits.CONNECTIONS:
            self._sightings[peer] = sighting


def _record(own: bytes, role: str, hosts: list[str], port: int) -> ServiceInfo:
    name = names.peer_id(own)
    return ServiceInfo(
        SERVICE,
        f"{name}.{SERVICE}",
        port,
        properties={"role": role},
        server=f"{name}.local.",
        parsed_addresses=hosts,
    )


def _sighting(info: ServiceInfo) -> Sighting:
    hosts = info.parsed_addresses()[: limits.ADDRESSES]
    role = info.decoded_properties.get("role") or ""
    return Sighting(role, [f"/ip4/{host}/tcp/{info.port}" for host in hosts if ":" not in host])
