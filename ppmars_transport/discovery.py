"""Finding members and edges on the LAN by mDNS. What is found is only a hint: Noise checks it.

An edge advertises its peer id. A member's laptop moves between networks, so it advertises nothing
that lasts: a name drawn afresh for each set of addresses, and two hashes salted with that name. One
lets those who know the group's id tell which member it is. The other, of 16 bits,
tells a newcomer that a group's name is taken.
mDNS is spoken only on the IPv4 addresses on which the node listens.
"""

import logging
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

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


Beacon: TypeAlias = Callable[[], tuple[str, dict[str, str]]]
"""Gives the name and the properties of a record."""


def edge_beacon(id: bytes) -> Beacon:
    return lambda: (names.peer_id(id), {"role": EDGE})


def member_beacon(id: bytes, group: bytes, group_name: str) -> Beacon:
    def record() -> tuple[str, dict[str, str]]:
        salt = secrets.token_hex(12)
        return salt, {"member": _member_tag(salt, group, id), "name": _name_tag(salt, group_name)}

    return record


@dataclass(frozen=True)
class Sighting:
    properties: Mapping[str, str | None]
    addresses: Sequence[str]


class Discovery:
    """zeroconf runs in threads of its own, and hands each change to trio."""

    def __init__(self, listening: Callable[[], Sequence[str]]) -> None:
        self._listening = listening
        self._sightings: dict[str, Sighting] = {}

    def edges(self) -> dict[bytes, Sequence[str]]:
        edges = {}
        for name, sighting in self._sightings.items():
            with suppress(ValueError):
                if sighting.properties.get("role") == EDGE:
                    edges[names.public_key(name)] = sighting.addresses
        return edges

    def named(self, group_name: str) -> list[str]:
        """The addresses of those who seem to be in a group of this name."""
        return self._tagged("name", lambda salt: _name_tag(salt, group_name))

    def addresses(self, group: bytes, peer: bytes) -> list[str]:
        """Of a member of this group, or of an edge."""
        members = self._tagged("member", lambda salt: _member_tag(salt, group, peer))
        return [*members, *self.edges().get(peer, ())]

    async def run(self, beacon: Beacon | None = None) -> None:
        """Browse and advertise, on whichever addresses we have at the time."""
        while True:
            addresses = self._listening()
            try:
                await self._run_on(addresses, beacon)
            except (OSError, Error) as error:  # an interface went away as we opened it
                log.debug("mDNS failed: %r", error)
            await trio.sleep(0 if addresses != self._listening() else _CHECK_ADDRESSES)

    def _tagged(self, key: str, tag: Callable[[str], str]) -> list[str]:
        found = (s for salt, s in self._sightings.items() if s.properties.get(key) == tag(salt))
        return [address for sighting in found for address in sighting.addresses]

    async def _run_on(self, addresses: Sequence[str], beacon: Beacon | None) -> None:
        parsed = [lan.parse(address) for address in addresses]
        hosts = [str(host) for host, _ in parsed if host.version == 4]
        if not hosts:
            return
        zeroconf = await trio.to_thread.run_sync(partial(Zeroconf, interfaces=hosts))
        changed = partial(self._changed, trio.lowlevel.current_trio_token())
        browser = ServiceBrowser(zeroconf, SERVICE, [changed])
        name, properties = beacon() if beacon else ("", {})
        try:
            while self._listening() == addresses:
                if name:
                    info = _record(name, properties, hosts, parsed[0][1])
                    await trio.to_thread.run_sync(zeroconf.update_service, info)
                with trio.move_on_after(_REPEAT_EDGE if "role" in properties else _REPEAT_MEMBER):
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
            gone = state_change is ServiceStateChange.Removed
            info = None if gone else zeroconf.get_service_info(service_type, name, timeout=500)
            token.run_sync_soon(self._note, name.partition(".")[0], info and _sighting(info))

    def _note(self, name: str, sighting: Sighting | None) -> None:
        self._sightings.pop(name, None)
        if sighting and len(self._sightings) < limits.CONNECTIONS:
            self._sightings[name] = sighting


def _member_tag(salt: str, group: bytes, member: bytes) -> str:
    return digest(Label.BEACON, salt.encode(), group, member)[:8].hex()


def _name_tag(salt: str, group_name: str) -> str:
    return digest(Label.BEACON, salt.encode(), names.folded(group_name).encode())[:2].hex()


def _record(name: str, properties: dict[str, str], hosts: list[str], port: int) -> ServiceInfo:
    return ServiceInfo(
        SERVICE,
        f"{name}.{SERVICE}",
        port,
        properties=properties,
        server=f"{name}.local.",
        parsed_addresses=hosts,
    )


def _sighting(info: ServiceInfo) -> Sighting:
    hosts = info.parsed_addresses()[: limits.ADDRESSES]
    addresses = [f"/ip4/{host}/tcp/{info.port}" for host in hosts if ":" not in host]
    return Sighting(info.decoded_properties, addresses)
