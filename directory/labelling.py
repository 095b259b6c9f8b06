"""Reads our own files in `labels/`. Each says in its heading what its columns hold."""

from collections.abc import Iterator
from pathlib import Path

from directory.categories import HARMLESS
from directory.record import Identifier, Record
from peer.directory import SENSITIVE
from peer.directory.keys import ALIAS, SCHEMES

FOLDER = Path(__file__).with_name("labels")
CURATED, LABELS = "curated", "labels"


def curated() -> Iterator[Record]:
    """The apps whose label and identifiers we chose. No two of them are ever merged."""
    for key, label, category, fame, others, summary in rows(FOLDER / "apps.tsv", 6):
        identifiers = [_identifier(text) for text in (key, *others.split(";")) if text]
        yield Record(
            CURATED, identifiers, label, _category(category), fame=int(fame), summary=summary
        )


def labels() -> Iterator[Record]:
    """Categories, fame and summaries. A row with a name also adds an app that no source has."""
    for file, prefix in (("android.tsv", "android:"), ("computer.tsv", "")):
        for key, category, fame, summary, label in rows(FOLDER / file, 5):
            identifiers = [Identifier.parse(prefix + key)]
            yield Record(
                LABELS,
                identifiers,
                label,
                _category(category),
                fame=int(fame or 0),
                summary=summary,
            )


def rows(path: Path, width: int) -> Iterator[list[str]]:
    """A file's rows, of which the last cells may be left out."""
    for line in path.read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            cells = line.split("\t")
            yield cells + [""] * (width - len(cells))


def _identifier(text: str) -> Identifier:
    scheme = text.partition(":")[0]
    return Identifier.parse(text) if scheme in SCHEMES and ":" in text else Identifier(ALIAS, text)


def _category(name: str) -> str | None:
    if name and name not in HARMLESS | SENSITIVE:
        raise ValueError(f"{name!r} is not a category")
    return name or None
