"""`peer-sim demo`: one real group on loopback, and what each party sees of it."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from peer.cli.recommend import STAGES, model_option, top_option
from peer.usage.names import label
from ppmars.console import json_option, print_json, print_table, printable, say
from simulation.cli.options import data_option, seed_option
from simulation.cli.run import DOZEN, first_users, show_list, show_phases

if TYPE_CHECKING:
    from peer.recommending.results import Model
    from simulation.harness.clear import Usage
    from simulation.harness.cluster import Cluster
    from simulation.harness.outcome import Outcome
    from simulation.speed.meter import Metered

_WIDTH = 79


@click.command()
@data_option
@top_option
@model_option
@seed_option
@json_option
def demo(data: Path | None, top: int, model: "Model", seed: int, as_json: bool) -> None:
    """Watch a real edge and a dozen real peers hold a poll and answer a request."""
    from simulation.harness import cluster, life
    from simulation.speed.meter import metered

    usage = first_users(data, DOZEN, seed)
    requester, *others = usage
    if not data:  # so that the count has something to keep secret
        usage = {name: {**own, f"org.example.only-{name}": 1.0} for name, own in usage.items()}
    say(f"Starting an edge and {DOZEN} peers on loopback: libp2p, Noise, 3072-bit Paillier.")
    apps = sorted(usage[requester], key=usage[requester].__getitem__, reverse=True)
    _tell(f"The requester uses {', '.join(map(label, apps[:8]))}, {len(apps)} apps in all.", True)
    transcript: list[tuple[bytes, bytes]] = []

    async def ask() -> "tuple[Cluster, Metered, Outcome]":
        async with cluster.open_cluster(usage, transport="libp2p", seed=seed) as group:
            group.tap(life.EDGE).transcript = transcript
            request = await metered(group, requester, top, model, lambda p: say(f"{STAGES[p]}..."))
            for name in life.EDGE, *others:
                await group.drop(name)
            return group, request, await group.recommend(requester, top, model=model)

    group, request, alone = life.run(ask, "libp2p")
    if as_json:
        print_json({**request.outcome.result, "made_up": not data, "phases": request.summary()})
        return
    click.echo()
    show_phases([request])
    click.echo("\nThe poll:")
    _show_poll(group, requester)
    click.echo("\nAll that the edge received:")
    _show_transcript([frame for _, frame in transcript], usage)
    click.echo("\nWhat the requester, and nobody else, can read:")
    show_list(request)
    again = len(set(alone.apps) & set(request.outcome.apps))
    click.echo(f"\nWith the edge and all others offline, it still lists {again} of these apps.")


def _show_poll(group: "Cluster", requester: str) -> None:
    """Only a simulation can look into every member's votes."""
    state, notes = group.states[requester], [each.notes for each in group.states.values()]
    if not (count := state.count):
        return
    yeses = Counter(at for own in notes if own.votes for at in own.votes.yeses)
    real = Counter(at for own in notes for at in own.voted_for)
    _tell(
        f"{count.members} members each cast a ballot of {count.length:,} randomised votes, "
        f"Shamir-shared among {len(state.group.seats)} seats. No seat can read one. "
        "The count opens their sum only where it is two or more."
    )

    def row(title: str, positions: Iterable[int]) -> list[object]:
        used = [at in real for at in positions]
        return [title, sum(used), len(used) - sum(used)]

    print_table(
        ["Positions with a yes", ">Apps in use", ">Decoys alone"],
        [row("Shown by the count", count.votes), row("Kept secret", yeses.keys() - count.votes)],
    )


def _show_transcript(frames: Iterable[bytes], usage: "Usage") -> None:
    from protocol import messages
    from protocol.parcels import Parcel

    kinds = defaultdict[str, list[bytes]](list)
    for frame in frames:
        kind = type(message := messages.decode(frame)).__name__
        if isinstance(message, messages.Post):
            kind += f": {message.parcel.peek(Parcel).kind.name.lower()}"
        kinds[kind].append(frame)
    print_table(
        ["Message", ">Count", ">Bytes", "The last ends with"],
        (
            [kind, len(own), f"{sum(map(len, own)):,}", own[-1][-16:].hex()]
            for kind, own in kinds.items()
        ),
    )
    # A shorter name would turn up in random bytes by chance.
    apps = {app.encode() for own in usage.values() for app in own if len(app) >= 6}
    received = b"".join(frame for own in kinds.values() for frame in own)
    click.echo(
        f"Of the group's {len(apps)} app names, it holds {sum(a in received for a in apps)}."
    )


def _tell(text: str, err: bool = False) -> None:
    click.echo(textwrap.fill(printable(text), _WIDTH), err=err)
