"""Reads our own files in `labels/`. Each says in its heading what its columns hold."""

from collections.abc import Iterator
from pathlib import Path

from directory.categories import HARMLESS
from directory.record import Identifier, Record
from peer.directory import SENSITIVE
from peer.directory.keys import ALIAS

FOLDER = Path(__file__).with_name("labels")
CURATED, LABELS = "curated", "labels"


def curated() -> Iterator[Record]:
    """The apps whose label and identifiers we chose. No two of them are ever merged."""
    for key, label, category, fame, others, summary, link in rows(FOLDER / "apps.tsv", 7):
        identifiers = _identifiers(f"{key};{others}")
        yield Record(CURATED, identifiers, label, _category(category), link, int(fame), summary)


def labels() -> Iterator[Record]:
    """Categories, fame and summaries. A row with a name may add an app that no source has."""
    for file, prefix in (("android.tsv", "android:"), ("computer.tsv", "")):
        for key, category, fame, summary, label, others, link in rows(FOLDER / file, 7):
            identifiers = _identifiers(f"{prefix}{key};{others}")
            yield Record(LABELS, identifiers, label, _category(category), link, int(fame), summary)


def names(file: str) -> set[str]:
    return {name for (name,) in rows(FOLDER / file, 1)}


def rows(path: Path, width: int) -> Iterator[list[str]]:
    """A file's rows, of which the last cells may be left out."""
    for line in path.read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            cells = line.split("\t")
            yield cells + [""] * (width - len(cells))


def _identifiers(cell: str) -> list[Identifier]:
    """Each is `scheme:identifier`, or else a name that people know the app by."""
    texts = filter(None, cell.split(";"))
    return [Identifier.parse(text) if ":" in text else Identifier(ALIAS, text) for text in texts]


def _category(name: str) -> str | None:
    if name and name not in HARMLESS | SENSITIVE:
        raise ValueError(f"{name!r} is not a category")
    return name or None
