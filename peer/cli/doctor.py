"""`peer doctor`."""

import click

from peer.cli.presenting import group_option, plain
from peer.service.api import Api
from ppmars.console import json_option, print_json, print_table


@click.command()
@group_option
@json_option
def doctor(group: str | None, as_json: bool) -> None:
    """Check your node, group and edge, and say what to do next."""
    findings = Api().doctor(group)
    healthy = all(finding.status != "problem" for finding in findings)
    if as_json:
        print_json({"ok": healthy, "checks": plain(findings)})
    else:
        print_table(
            ["Check", "Status", "Detail"], ([f.check, f.status, f.detail] for f in findings)
        )
    raise SystemExit(0 if healthy else 1)
