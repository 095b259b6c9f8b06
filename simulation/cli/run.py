"""`peer-sim run`: one real group on loopback."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from peer.cli.recommend import model_option, show, top_option
from ppmars.console import json_option, print_json, print_table, say
from ppmars.errors import Failure
from protocol import limits
from simulation.cli.options import data_option, seed_option, usage_from

if TYPE_CHECKING:
    from peer.recommending.results import Model
    from simulation.harness.clear import Usage
    from simulation.speed.meter import Metered

DOZEN = 12


@click.command()
@data_option
@click.option(
    "--members",
    type=click.IntRange(limits.LEAST_MEMBERS, limits.MEMBERS),
    default=DOZEN,
    show_default=True,
    help="The group is the file's first so many users.",
)
@click.option(
    "--requests",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    help="How often the first user asks.",
)
@click.option(
    "--transport", type=click.Choice(["libp2p", "memory"]), default="libp2p", show_default=True
)
@top_option
@model_option
@seed_option
@json_option
def run(
    data: Path | None,
    members: int,
    requests: int,
    transport: str,
    top: int,
    model: "Model",
    seed: int,
    as_json: bool,
) -> None:
    """Run one group, with the time and bytes of each phase."""
    from simulation.harness import cluster, life
    from simulation.speed.meter import metered

    usage = first_users(data, members, seed)
    requester = next(iter(usage))

    async def ask() -> "list[Metered]":
        done = []
        async with cluster.open_cluster(usage, transport=transport, seed=seed) as group:
            for number in range(1, requests + 1):
                say(f"Request {number} of {requests}, among {members} members...")
                group.states[requester].note(trained=None)  # each request is afresh
                done.append(await metered(group, requester, top, model))
        return done

    done = life.run(ask, transport)
    if as_json:
        phases = [{"request": n} | row for n, each in enumerate(done, 1) for row in each.summary()]
        print_json({**done[-1].outcome.result, "phases": phases})
    else:
        show_list(done[-1])
        click.echo()
        show_phases(done)


def first_users(data: Path | None, members: int, seed: int) -> "Usage":
    usage = dict(islice(usage_from(data, members, seed).items(), members))
    if len(usage) < members:
        raise Failure(f"{data} has {len(usage)} users, and {members} are needed.")
    return usage


def show_list(request: "Metered") -> None:
    import msgspec

    from peer.recommending.results import Recommendations

    result = msgspec.convert(request.outcome.result, Recommendations)
    result.edge = result.edge and result.edge[:16]  # a whole id would not fit the line
    show(result)


def show_phases(requests: "Sequence[Metered]") -> None:
    print_table(
        [">Request", "Phase", ">Seconds", ">CPU seconds", ">Bytes"],
        (
            [
                n,
                row["phase"],
                f"{row['seconds']:.3f}",
                f"{row['cpu_seconds']:.3f}",
                f"{row['bytes']:,}",
            ]
            for n, request in enumerate(requests, 1)
            for row in request.summary()
        ),
    )
