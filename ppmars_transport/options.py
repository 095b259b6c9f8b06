"""The network flags that `peer join` and `edge-sp serve` share."""

import click

from ppmars_transport import lan
from protocol import limits, names

_FORMS = "/ip4/HOST/tcp/PORT, /ip6/HOST/tcp/PORT or /dns/NAME/tcp/PORT"


def _listen(context: click.Context, option: click.Parameter, address: str) -> str:
    try:
        lan.parse(address)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return address


def whole_address(
    context: click.Context, option: click.Parameter, whole: str | None
) -> dict[bytes, list[str]]:
    """The peer in a multiaddr and its address; nothing if the flag was left out."""
    try:
        return {} if whole is None else edge_at(whole)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def edge_at(whole: str) -> dict[bytes, list[str]]:
    try:
        peer, address = names.split_address(whole)
    except ValueError:
        raise ValueError(f"expected {_FORMS}, then /p2p/ID, as `edge-sp` prints it") from None
    return {peer: [_dialable(address)]}


def _announce(context: click.Context, option: click.Parameter, address: str | None) -> str | None:
    try:
        return None if address is None else _dialable(address)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _dialable(address: str) -> str:
    """An edge's address, if members could store it and would dial it."""
    if len(address) > limits.ADDRESS_LENGTH:
        raise ValueError(f"an address has at most {limits.ADDRESS_LENGTH} characters before /p2p/")
    if name := lan.named(address):
        port = name[1]
    else:
        try:
            host, port = lan.parse(address)
        except ValueError:
            raise ValueError(f"expected {_FORMS}") from None
        if not (lan.is_local(host) or lan.is_public(host)):
            raise ValueError(f"{host} is neither public nor on your local network")
    if not port:
        raise ValueError("nobody can dial port 0")
    return address


announce_option = click.option(
    "--announce",
    metavar="MULTIADDR",
    callback=_announce,
    help="The address to print, if members reach this edge by a name or through a router: "
    "/dns/edge.example.org/tcp/4747, say.",
)
listen_option = click.option(
    "--listen",
    default=lan.ANYWHERE,
    show_default=True,
    metavar="MULTIADDR",
    callback=_listen,
    help="Where to listen. Port 0 means the last one used, or any free one.",
)
discovery_option = click.option(
    "--no-discovery", is_flag=True, help="Neither advertise nor look for nodes by mDNS."
)
