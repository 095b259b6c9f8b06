"""TCP multiaddrs, and which of them are on our own network. Only an edge is dialled beyond it."""

import re
import socket
from contextlib import suppress
from ipaddress import (
    IPv4Address,
    IPv4Interface,
    IPv6Address,
    IPv6Interface,
    ip_address,
    ip_interface,
)
from typing import TypeAlias

import ifaddr

from protocol import limits

Host: TypeAlias = IPv4Address | IPv6Address

ANYWHERE = "/ip4/0.0.0.0/tcp/0"
LOOPBACK = "/ip4/127.0.0.1/tcp/0"

_FAMILIES = {"dns": socket.AF_UNSPEC, "dns4": socket.AF_INET, "dns6": socket.AF_INET6}
_NAMED = re.compile(r"/(dns[46]?)/((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)/tcp/(\d{1,5})", re.ASCII)


def parse(address: str) -> tuple[Host, int]:
    """ValueError unless it is /ip4/HOST/tcp/PORT or /ip6/HOST/tcp/PORT."""
    from multiaddr import Multiaddr, exceptions

    with suppress(ValueError, exceptions.Error):
        (family, host), (transport, port) = Multiaddr(address).items()
        if family.name in ("ip4", "ip6") and transport.name == "tcp":
            return ip_address(host), int(port)
    raise ValueError("expected /ip4/HOST/tcp/PORT or /ip6/HOST/tcp/PORT")


def named(address: str) -> tuple[str, int, socket.AddressFamily] | None:
    """The name, port and family of /dns/NAME/tcp/PORT, or of the same with dns4 or dns6."""
    match = _NAMED.fullmatch(address)
    if not match or int(match[3]) > 65535:
        return None
    return match[2], int(match[3]), _FAMILIES[match[1]]


def address(host: Host, port: int) -> str:
    return f"/ip{host.version}/{host}/tcp/{port}"


def reachable_at(host: Host, port: int) -> list[str]:
    """The addresses of a listener as they are now. Loopback counts only if there is no other."""
    if not host.is_unspecified:
        return [address(host, port)]
    own = [interface.ip for interface in _interfaces() if interface.version == host.version]
    chosen = [ip for ip in own if not ip.is_loopback] or own
    chosen.sort(key=lambda ip: ip.is_link_local)  # Windows gives one to each unplugged adapter
    return [address(ip, port) for ip in chosen[: limits.ADDRESSES]]


def is_local(host: Host) -> bool:
    """A private address, or a public one on the subnet of one of our interfaces."""
    host = getattr(host, "ipv4_mapped", None) or host
    if host.is_multicast or host.is_unspecified:
        return False
    if host.is_global or host.is_link_local:
        return any(host in interface.network for interface in _interfaces())
    return True


def is_public(host: Host) -> bool:
    return host.is_global and not host.is_multicast


def is_far(address: str) -> bool:
    """Whether it is a name, or an address beyond our own network."""
    try:
        return not is_local(parse(address)[0])
    except ValueError:
        return bool(named(address))


def own_hosts() -> set[Host]:
    return {interface.ip for interface in _interfaces()}


def _interfaces() -> list[IPv4Interface | IPv6Interface]:
    found = [
        ip_interface((ip.ip if isinstance(ip.ip, str) else ip.ip[0], ip.network_prefix))
        for adapter in ifaddr.get_adapters()
        for ip in adapter.ips
    ]
    return [each for each in found if not (each.version == 6 and each.ip.is_link_local)]
