"""The stored sources, in one file so that an import happens whole or not at all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from peer.usage import summary
from peer.usage.records.ledger import Ledger
from peer.usage.records.phone import Phone
from peer.usage.records.source import Index, Installed, Source
from peer.usage.records.tally import Tally
from peer.usage.records.timeline import Timeline
from peer.usage.summarise import hidden_apps, owned, summarise
from ppmars import storage
from ppmars.errors import Failure


def load(home: Path) -> list[Source]:
    kind = list[Timeline | Ledger | Phone | Tally | Installed | Index]
    return list(storage.load(home / summary.HISTORY, kind) or [])


@contextmanager
def editing(home: Path) -> Iterator[list[Source]]:
    """Lend the sources, and store them with their summary unless the block fails."""
    with storage.locked(home / summary.HISTORY):
        sources = load(home)
        yield sources
        result = summarise(sources, summary.choices(home))
        storage.save(home / summary.HISTORY, sources)
        summary.store(home, result)


def add(sources: list[Source], new: Source) -> tuple[Source, bool]:
    """Fold `new` into the source that it continues. Returns that, and whether it was there."""
    for stored in sources:
        named = new.device.casefold() == stored.name.casefold()
        if stored.format == new.format and (named or new.continues(stored)):
            stored.absorb(new)
            return stored, True
    taken = {source.name.casefold() for source in sources}
    base = new.device or new.name
    options = (base if n == 1 else f"{base}-{n}" for n in count(1))
    new.name = next(name for name in options if name.casefold() not in taken)
    sources.append(new)
    return new, False


def forget(home: Path, names: Iterable[str] | None) -> list[Source]:
    """Remove the named sources, or all."""
    with editing(home) as sources:
        kept = {source.name.casefold(): source for source in sources}
        gone = []
        for name in list(kept) if names is None else dict.fromkeys(map(str.casefold, names)):
            if name not in kept:
                raise Failure(f"There is no source called {name}. `peer sources` lists them.")
            gone.append(kept.pop(name))
        choices = summary.choices(home)
        before = hidden_apps(sources, choices)
        sources[:] = kept.values()
        if followed(gone):  # the next refresh would bring it back
            for source in followed(sources):
                source.port = None
        # The source may have given the category that hid an app which I still have.
        if exposed := (before & owned(sources)) - hidden_apps(sources, choices):
            storage.save(home / summary.CHOICES, choices | dict.fromkeys(exposed, True))
    return gone


def followed(sources: Iterable[Source]) -> list[Timeline]:
    """The sources that a running node keeps fresh."""
    return [source for source in sources if isinstance(source, Timeline) and source.port]


def choose(home: Path, apps: Iterable[str], *, hidden: bool) -> None:
    """Record that apps are hidden, or that they take part even if they would start hidden."""
    with storage.locked(home / summary.HISTORY):
        choices = summary.choices(home) | dict.fromkeys(apps, hidden)
        result = summarise(load(home), choices)
        storage.save(home / summary.CHOICES, choices)
        summary.store(home, result)
