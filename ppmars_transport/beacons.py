"""What a node's mDNS record says, and what can be read from another's.

An edge stays put, and shows its peer id and addresses. A member's laptop moves, so a stranger sees
nothing in its record that lasts: the name is drawn afresh at each move, and the addresses and the
port are locked under that name and the member's peer id. A keeper who awaits a newcomer adds 16
salted bits of the group's name, so that the newcomer does not found a second group by mistake.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Address
from typing import TypeAlias

from ppmars_transport import lan
from protocol import limits, names
from sharing import keys
from sharing.derive import Label, digest

_EDGE = "edge"
_HOST_BYTES = 4


@dataclass(frozen=True)
class Beacon:
    name: str
    properties: Mapping[str, str | None]
    hosts: Sequence[IPv4Address] = ()
    port: int = 0

    @cached_property
    def edge(self) -> bytes | None:
        """A name that was taken has gained a number (RFC 6762, section 9)."""
        with suppress(ValueError):
            if self.properties.get("role") == _EDGE:
                return names.public_key(self.name.partition("-")[0])
        return None

    @property
    def is_locked(self) -> bool:
        return "at" in self.properties

    def addresses(self, peer: bytes) -> list[str]:
        """Where it says that this peer is, on our own network. Nowhere, if it is another's."""
        hosts, port = (self.hosts, self.port) if self.edge == peer else self._unlocked(peer)
        return [lan.address(host, port) for host in hosts if lan.is_local(host)]

    def invites_to(self, group_name: str) -> bool:
        return self.properties.get("name") == _name_tag(self.name, group_name)

    def _unlocked(self, member: bytes) -> tuple[Sequence[IPv4Address], int]:
        with suppress(ValueError):
            locked = bytes.fromhex(self.properties.get("at") or "")
            if plain := keys.unlock(_key(self.name, member), locked):
                starts = range(2, len(plain), _HOST_BYTES)[: limits.ADDRESSES]
                hosts = [IPv4Address(plain[start : start + _HOST_BYTES]) for start in starts]
                return hosts, int.from_bytes(plain[:2])
        return (), 0


Maker: TypeAlias = Callable[[str, Sequence[IPv4Address], int], Beacon]
"""From a salt, and the hosts and the port to tell of. A salt never serves other hosts."""


def of_edge(id: bytes) -> Maker:
    return lambda _, hosts, port: Beacon(names.peer_id(id), {"role": _EDGE}, hosts, port)


def of_member(id: bytes, invites_to: Callable[[], str | None]) -> Maker:
    def make(salt: str, hosts: Sequence[IPv4Address], port: int) -> Beacon:
        packed = b"".join(host.packed for host in hosts)
        plain = port.to_bytes(2) + packed.ljust(_HOST_BYTES * limits.ADDRESSES, b"\0")
        properties = {"at": keys.lock(_key(salt, id), plain).hex()}
        if group_name := invites_to():
            properties["name"] = _name_tag(salt, group_name)
        return Beacon(salt, properties)

    return make


def _key(salt: str, member: bytes) -> bytes:
    return digest(Label.BEACON, b"at", salt.encode(), member)


def _name_tag(salt: str, group_name: str) -> str:
    return digest(Label.BEACON, salt.encode(), names.folded(group_name).encode())[:2].hex()
