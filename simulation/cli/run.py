"""`peer-sim demo` and `peer-sim run`: one real group on loopback."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from peer.cli.recommend import STAGES, model_option, show, top_option
from peer.usage.names import label
from ppmars.console import json_option, print_json, print_table, say
from ppmars.errors import Failure
from protocol import limits
from simulation.cli.options import data_option, seed_option, usage_from

if TYPE_CHECKING:
    from peer.recommending.results import Model
    from simulation.harness.clear import Usage
    from simulation.speed.meter import Metered

_DOZEN = 12


@click.command()
@data_option
@top_option
@model_option
@seed_option
@json_option
def demo(data: Path | None, top: int, model: "Model", seed: int, as_json: bool) -> None:
    """Watch a real edge and a dozen real peers answer one request."""
    from simulation.harness import cluster, life
    from simulation.speed.meter import metered

    usage = first_users(data, _DOZEN, seed)
    requester = next(iter(usage))
    say(f"Starting an edge and {_DOZEN} peers on loopback: libp2p, Noise, 3072-bit Paillier.")
    most_used = sorted(usage[requester], key=usage[requester].__getitem__, reverse=True)
    say(f"The requester uses {', '.join(map(label, most_used[:8]))}, {len(most_used)} apps in all.")
    transcript: list[tuple[bytes, bytes]] = []

    async def ask() -> "Metered":
        async with cluster.open_cluster(usage, transport="libp2p", seed=seed) as group:
            group.tap(life.EDGE).transcript = transcript
            return await metered(group, requester, top, model, lambda p: say(f"{STAGES[p]}..."))

    request = life.run(ask, "libp2p")
    if as_json:
        print_json({**request.outcome.result, "made_up": not data, "phases": request.summary()})
        return
    click.echo()
    _show_phases([request])
    click.echo("\nAll that the edge received:")
    _show_transcript([frame for _, frame in transcript], usage)
    click.echo("\nWhat the requester, and nobody else, can read:")
    _show_list(request)


@click.command()
@data_option
@click.option(
    "--members",
    type=click.IntRange(limits.LEAST_MEMBERS, limits.MEMBERS),
    default=_DOZEN,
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
        _show_list(done[-1])
        click.echo()
        _show_phases(done)


def first_users(data: Path | None, members: int, seed: int) -> "Usage":
    usage = dict(islice(usage_from(data, members, seed).items(), members))
    if len(usage) < members:
        raise Failure(f"{data} has {len(usage)} users, and {members} are needed.")
    return usage


def _show_list(request: "Metered") -> None:
    import msgspec

    from peer.recommending.results import Recommendations

    show(msgspec.convert(request.outcome.result, Recommendations))


def _show_phases(requests: "Sequence[Metered]") -> None:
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


def _show_transcript(frames: Sequence[bytes], usage: "Usage") -> None:
    from protocol import messages

    kinds = [type(messages.decode(frame)).__name__ for frame in frames]
    last = dict(zip(kinds, frames, strict=True))
    print_table(
        ["Message", ">Count", ">Bytes each", "Ends with"],
        (
            [kind, n, f"{len(last[kind]):,}", last[kind][-16:].hex()]
            for kind, n in Counter(kinds).items()
        ),
    )
    # A shorter name would turn up in random bytes by chance.
    apps = {app.encode() for own in usage.values() for app in own if len(app) >= 6}
    received = b"".join(frames)
    click.echo(
        f"Of the group's {len(apps)} app names, it holds {sum(a in received for a in apps)}."
    )
