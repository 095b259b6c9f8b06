"""`python -m directory SOURCES` rebuilds the table."""

from collections.abc import Iterable
from pathlib import Path

import click

import peer.directory
from directory import labelling, sources, table
from directory.app import App
from directory.merging import merge

IDS = Path(__file__).with_name("ids.tsv")
BUILT = Path(peer.directory.__file__).parent


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Build the directory from FOLDER, which holds a copy of each source in docs/directory.md."""
    try:
        records = [*labelling.curated(), *sources.read(folder), *labelling.labels()]
        shipped = [table.Position(*row) for row in labelling.rows(IDS, 2)]
        groups = merge(records, labelling.names("same.txt"), labelling.names("apart.txt"))
        placed = table.place([App(group) for group in groups], shipped)
        keys = table.keys(placed)
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from error
    _write(IDS, ("\t".join(position) for position, _ in placed))
    _write(BUILT / "entries.tsv", table.entries(placed))
    _write(BUILT / "keys.tsv", keys)
    click.echo(f"{len(placed)} entries, of which {len(placed) - len(shipped)} are new")


def _write(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
