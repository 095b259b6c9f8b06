"""The `edge-sp` command."""

import re
from functools import partial

import click

from ppmars.console import Commands, json_option, print_json
from ppmars_transport.options import announce_option, discovery_option, listen_option

main = Commands(
    "edge-sp",
    "Keep groups' mail and combine their masked uploads, without being able to read them.",
    {"serve": "edge_sp.cli:serve"},
)


def _group_ids(
    context: click.Context, option: click.Parameter, ids: tuple[str, ...]
) -> set[bytes] | None:
    if not all(re.fullmatch("[0-9a-f]{64}", id) for id in ids):
        raise click.BadParameter("expected a group id of 64 hex digits, as `peer doctor` shows it")
    return set(map(bytes.fromhex, ids)) or None


@click.command()
@listen_option
@announce_option
@discovery_option
@click.option(
    "--allow",
    multiple=True,
    metavar="GROUP_ID",
    callback=_group_ids,
    help="Serve only this group. May be repeated. Default: serve all.",
)
@click.option(
    "--quota",
    type=click.IntRange(min=1),
    default=4096,
    show_default=True,
    metavar="MIB",
    help="The most mail to keep for all groups together.",
)
@click.option(
    "--group-quota",
    type=click.IntRange(min=1),
    default=1024,
    show_default=True,
    metavar="MIB",
    help="The most mail to keep for one group.",
)
@click.option(
    "--metrics", type=click.IntRange(1, 65535), metavar="PORT", help="Serve Prometheus metrics."
)
@click.option("--metrics-host", default="127.0.0.1", show_default=True, help="Where to serve them.")
@json_option
def serve(
    listen: str,
    announce: str | None,
    no_discovery: bool,
    allow: set[bytes] | None,
    quota: int,
    group_quota: int,
    metrics: int | None,
    metrics_host: str,
    as_json: bool,
) -> None:
    """Serve any number of groups. Logs go to stderr, one JSON object a line."""
    from edge_sp import server
    from edge_sp.telemetry import Telemetry
    from ppmars_transport.runtime import run_until_signal
    from protocol.mail.office import Quota

    def online(address: str) -> None:
        if as_json:
            print_json({"event": "online", "address": address})
        else:
            click.echo(f"Online at {address}")

    telemetry = Telemetry()
    if metrics:
        telemetry.serve(metrics_host, metrics)
    room = Quota(group=group_quota << 20, total=quota << 20)
    run_until_signal(
        partial(server.serve, listen, announce, not no_discovery, allow, room, telemetry, online)
    )
