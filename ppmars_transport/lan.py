"""TCP multiaddrs, and which of them are on our own network. Nothing else is ever dialled."""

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


def parse(address: str) -> tuple[Host, int]:
    """ValueError unless it is /ip4/HOST/tcp/PORT or /ip6/HOST/tcp/PORT."""
    from multiaddr import Multiaddr, exceptions

    with suppress(ValueError, exceptions.Error):
        (family, host), (transport, port) = Multiaddr(address).items()
        if family.name in ("ip4", "ip6") and transport.name == "tcp":
            return ip_address(host), int(port)
    raise ValueError("expected /ip4/HOST/tcp/PORT or /ip6/HOST/tcp/PORT")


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
    if host.is_multicast or host.is_unspecified:
        return False
    if host.is_global or host.is_link_local:
        return any(host in interface.network for interface in _interfaces())
    return True


def _interfaces() -> list[IPv4Interface | IPv6Interface]:
    found = [
        ip_interface((ip.ip if isinstance(ip.ip, str) else ip.ip[0], ip.network_prefix))
        for adapter in ifaddr.get_adapters()
        for ip in adapter.ips
    ]
    return [each for each in found if not (each.version == 6 and each.ip.is_link_local)]
