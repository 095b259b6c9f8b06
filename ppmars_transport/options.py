"""The network flags that `peer join` and `edge-sp serve` share."""

import click

from ppmars_transport import lan
from protocol import names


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
        host, _ = lan.parse(address)
    except ValueError:
        raise ValueError("expected /ip4/HOST/tcp/PORT/p2p/ID, as `edge-sp` prints it") from None
    if not lan.is_local(host):
        raise ValueError(f"{host} is not on your local network")
    return {peer: [address]}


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
