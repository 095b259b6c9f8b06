"""`peer-sim bench`."""

import multiprocessing
import random
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from ppmars.console import print_table, say
from protocol import limits
from simulation.cli.options import (
    Output,
    Several,
    data_option,
    least_apps_option,
    output_options,
    seed_option,
    usage_from,
)
from simulation.experiments import report

_PROCESSES = 10


@click.command()
@data_option
@click.option(
    "--members",
    type=Several(click.IntRange(limits.DEFAULT_THRESHOLD + 1, limits.MEMBERS)),
    default="10,30,100,1000",
    show_default=True,
    help="Group sizes. Those over 200 run in memory.",
)
@click.option(
    "--requests",
    type=click.IntRange(1),
    default=3,
    show_default=True,
    help="Take the median of so many.",
)
@click.option("--first", is_flag=True, help="Take the file's first users, not a random draw.")
@click.option("--memory", is_flag=True, help="Run every size in memory.")
@click.option(
    "--baseline-up-to",
    default=100,
    show_default=True,
    help="The largest size at which to run the published scheme.",
)
@click.option("--training/--no-training", default=True, help="Time the Poisson model too.")
@click.option(
    "--processes/--no-processes",
    default=True,
    help="Time the commands too, in a group of 10 processes.",
)
@click.option(
    "--idle",
    type=click.FloatRange(0),
    default=60.0,
    show_default=True,
    help="Seconds to watch idle nodes.",
)
@click.option(
    "--phases", is_flag=True, help="Show each phase and role, not the totals. JSON has both."
)
@least_apps_option
@seed_option
@output_options
def bench(
    data: Path | None,
    members: list[int],
    requests: int,
    first: bool,
    memory: bool,
    baseline_up_to: int,
    training: bool,
    processes: bool,
    idle: float,
    phases: bool,
    least_apps: int,
    seed: int,
    output: Output,
) -> None:
    """Time the product beside the published scheme. Run it on an idle machine."""
    from simulation import published
    from simulation.quality.evaluate import eligible
    from simulation.speed import bench

    everyone = usage_from(data, max(*members, _PROCESSES), seed)
    users = list(eligible(everyone, least_apps, limits.DEFAULT_THRESHOLD + 1).values())
    if not first:
        random.Random(seed).shuffle(users)

    def drawn(size: int) -> dict[str, Mapping[str, float]]:
        """A data set with too few users goes round again."""
        return {f"member{place}": users[place % len(users)] for place in range(size)}

    totals, details = [], []
    for size in members:
        say(f"A group of {size}...")
        usage = drawn(size)
        transport = "memory" if memory or size > bench.LARGEST_OVER_LIBP2P else "libp2p"
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            row, by_phase = fresh.submit(
                bench.group, usage, seed, requests, transport, training
            ).result()
        baseline = published.baseline_cpu(usage, "member0") if size <= baseline_up_to else None
        speed_up = baseline and baseline / row["request_cpu_s"]
        totals.append(row | {"baseline_cpu_s": baseline, "speed_up": speed_up})
        details += by_phase
    commands = []
    if processes:
        say(f"A group of {_PROCESSES} processes...")
        commands = bench.processes(drawn(_PROCESSES), max(requests, 5), idle)
    about = "CPU is that of all parties together. The baseline is the published Algorithm 1 on phe."
    output.show(
        "Speed",
        details if phases else totals,
        (),
        about,
        totals=totals,
        phases=details,
        commands=commands,
    )
    if commands and not (output.as_json or output.as_csv):
        print_table(*report.table(commands))
