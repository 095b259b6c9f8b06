"""`peer-sim scenario`: a scripted run."""

from pathlib import Path

import click

from ppmars import console
from simulation.cli import options
from simulation.cli.options import EXISTING_FILE, Output
from simulation.experiments.report import Plot


@click.command()
@click.argument("file", type=EXISTING_FILE)
@options.output_options
def scenario(file: Path, output: Output) -> None:
    """Run the steps of a TOML file on a simulated group.

    \b
      members = 12        # also: protocol, transport, data, group, friends,
                          # threshold, top, seed
      [[step]]
      do = "corrupt"      # or recommend, join, drop, restart, use, wait
      members = [11, 12]  # names from the data, or places in the group
      inflate = ["org.example.junk"]  # also: deflate, bad_ballots,
                          # false_releases, bad_shares, spoil_uploads
    \b
      [[step]]
      do = "recommend"

    `use` takes a table of `apps` with amounts, and `wait` a number of four-week `periods`.
    """
    from simulation.experiments.scenario import load, play

    script = load(file)
    rows = play(script, console.say)
    asked = dict.fromkeys((row["step"], row["member"]) for row in rows)
    output.show(
        f"Scenario {file.name}",
        rows,
        [
            Plot(f"Step {step}: {member}", "app", "score", where={"step": step, "member": member})
            for step, member in asked
        ],
        f"{script.members} members of the {script.protocol} protocol over {script.transport}, "
        f"with {Path(script.data).name if script.data else 'made-up profiles'}.",
        protocol=script.protocol,
        transport=script.transport,
        seed=script.seed,
    )
