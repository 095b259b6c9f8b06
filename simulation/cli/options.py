"""Flags that the research commands share, and the one way in which they show results.

@click.command()
@data_option          # data: Path | None, for `usage_from`
@seed_option          # seed: int
@sweep_options        # jobs, scheduler: for `simulation.experiments.sweep.sweep`
@output_options       # output: Output
def command(data, seed, jobs, scheduler, output):
    output.show("Title", rows, plots, about="What was measured.")
"""

import functools
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ppmars import console, system
from simulation import extras
from simulation.experiments import report

Command = Callable[..., None]

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

data_option = click.option(
    "--data",
    type=EXISTING_FILE,
    help="A CSV file of user,app,count, or Frappe's zip.  [default: made-up profiles]",
)
least_apps_option = click.option(
    "--least-apps",
    type=click.IntRange(2),
    default=10,
    show_default=True,
    help="Leave out users with fewer apps.",
)
seed_option = click.option(
    "--seed", default=1, show_default=True, help="The same seed gives the same result."
)


class Several(click.ParamType[list[Any]]):
    """A list with commas, such as `--members 10,30,100`. Give its default as text."""

    name = "list"

    def __init__(self, each: click.ParamType[Any]) -> None:
        self._each = each

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> list[Any]:
        parts = value.split(",") if isinstance(value, str) else value
        return list(dict.fromkeys(self._each.convert(str(p).strip(), param, ctx) for p in parts))


def usage_from(data: Path | None, members: int, seed: int) -> dict[str, dict[str, float]]:
    """All the users of `--data`, or else this many made-up ones."""
    from simulation import datasets

    if data:
        return datasets.load(data)
    console.say("These profiles are made up. Pass --data FILE for real ones.")
    return datasets.generate(members, seed)


def sweep_options(command: Command) -> Command:
    jobs = click.option(
        "--jobs", type=click.IntRange(1), help="Processes to run on.  [default: all cores]"
    )
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    return jobs(scheduler(command))


@dataclass(frozen=True)
class Output:
    as_json: bool
    as_csv: bool
    page: Path | None

    def show(
        self,
        title: str,
        rows: Sequence[report.Row],
        plots: Iterable[report.Plot] = (),
        about: str = "",
        **extra: object,
    ) -> None:
        """Print the rows, and write the page if one was asked for. `extra` is for JSON alone."""
        if self.as_json:
            console.print_json({**extra, "rows": rows})
        elif self.as_csv:
            click.echo(report.as_csv(rows), nl=False)
        else:
            for part in report.tables(rows, console.width()):
                console.print_table(*part)
                click.echo()
            if about:
                console.say(about)
        if self.page:
            command = " ".join(["peer-sim", *map(system.quote, sys.argv[1:])])
            self.page.write_text(report.as_html(title, rows, plots, about, command), "utf-8")
            console.say(f"Wrote {self.page}")


def output_options(command: Command) -> Command:
    """Adds --json, --csv and --report, and checks them before any work is done."""

    @console.json_option
    @click.option("--csv", "as_csv", is_flag=True, help="Print the result as CSV.")
    @click.option(
        "--report",
        "page",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        help="Also write one self-contained HTML page with plots.",
    )
    @functools.wraps(command)
    def with_output(as_json: bool, as_csv: bool, page: Path | None, **others: Any) -> None:
        if as_json and as_csv:
            raise click.UsageError("Choose one of --json and --csv.")
        if page and not (page.parent.is_dir() and os.access(page.parent, os.W_OK)):
            raise click.UsageError(f"--report: {page.parent} is not a folder that you can write.")
        if page and page.exists() and page.suffix.lower() not in (".html", ".htm"):
            raise click.UsageError(f"--report would overwrite {page}. Name an .html file.")
        if page:
            extras.require("research", "--report")
        command(output=Output(as_json, as_csv, page), **others)

    return with_output
