"""What the commands share: results on stdout, progress on stderr, and one error handler."""

import io
import json
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any

import click

from ppmars.errors import Failure, unwrapped

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def printable(text: str) -> str:
    """Spell out control and direction characters, so that a name cannot drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(text: str) -> None:
    """Show one line of progress or advice."""
    click.echo(printable(text), err=True)


def print_json(result: object) -> None:
    click.echo(json.dumps(result))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print cells as plain text, never as markup. A heading that starts with > aligns right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        title = Text(printable(heading.removeprefix(">")))
        table.add_column(title, justify="right" if heading[:1] == ">" else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=width()).print(table)


def print_columns(rows: Sequence[Sequence[str]], alignments: str) -> None:
    """A plain table, for when Rich's would take longer over many rows than all the rest does.

    A first cell that would push its row off the terminal gets a line of its own.
    """
    from rich.cells import cell_len

    cells = [list(map(printable, row)) for row in rows]
    room, *widths = (max(map(cell_len, column)) for column in zip(*cells, strict=True))
    room = min(room, width() - sum(widths) - 2 * len(widths))
    for first, *others in cells:
        if cell_len(first) > room:
            click.echo(first)
            first = ""
        padded = map("{:{}{}}".format, others, alignments, widths)
        click.echo("  ".join([first + " " * (room - cell_len(first)), *padded]).rstrip())


def width() -> int:
    """The columns that a table may fill."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 200


class Commands(click.Group):
    """A program whose commands, given as `module:function`, are imported when they are used."""

    def __init__(self, name: str, summary: str, modules: Mapping[str, str]) -> None:
        super().__init__(
            name, help=summary, context_settings={"help_option_names": ["-h", "--help"]}
        )
        self._modules = modules
        click.version_option(package_name="ppmars")(self)

    def main(self, *args: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # as stderr is
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules:
            return None
        module, function = self._modules[cmd_name].split(":")
        command: click.Command = getattr(import_module(module), function)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with unwrapped():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except MemoryError:
            raise click.ClickException(
                "Memory ran out. Close other programs, or give a smaller input."
            ) from None
        except (Failure, OSError) as error:
            raise click.ClickException(printable(str(error))) from None
