"""The stored sources, in one file so that an import happens whole or not at all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from peer.usage import names
from peer.usage.records.ledger import Ledger
from peer.usage.records.phone import Phone
from peer.usage.records.source import THIS_COMPUTER, Index, Installed, Source
from peer.usage.records.tally import Tally
from peer.usage.records.timeline import Timeline
from ppmars import storage
from ppmars.errors import Failure

FILE = "usage/history.json"


def load(home: Path) -> list[Source]:
    """Apps come under today's keys: the directory may have learnt a name since it was stored."""
    kind = list[Timeline | Ledger | Phone | Tally | Installed | Index]
    sources: list[Source] = list(storage.load(home / FILE, kind) or [])
    for source in sources:
        apps = (app for app, facts in source.facts.items() if names.WEBSITE not in facts.categories)
        if keys := {app: key for app in apps if (key := names.key(app)) and key != app}:
            source.rekey(keys)
    return sources


def save(home: Path, sources: list[Source]) -> None:
    """The caller holds the lock on FILE."""
    storage.save(home / FILE, sources)


@contextmanager
def editing(home: Path) -> Iterator[list[Source]]:
    """Lend the sources, and store them unless the block fails."""
    with storage.locked(home / FILE):
        sources = load(home)
        yield sources
        save(home, sources)


def add(sources: list[Source], new: Source) -> tuple[Source, bool]:
    """Fold `new` into the source that it continues. Returns that, and whether it was there."""
    for stored in sources:
        named = new.device.casefold() == stored.name.casefold()
        if stored.format == new.format and (named or new.continues(stored)):
            stored.absorb(new)
            return stored, True
    taken = {source.name.casefold() for source in sources}
    base = new.name if new.device in ("", THIS_COMPUTER) else new.device
    if base.casefold() in taken and base != new.name:  # the device's record in another format
        base = f"{base}-{new.name}"
    options = (base if n == 1 else f"{base}-{n}" for n in count(1))
    new.name = next(name for name in options if name.casefold() not in taken)
    sources.append(new)
    return new, False


def remove(sources: list[Source], called: Iterable[str] | None) -> list[Source]:
    """Take the named sources, or all, out of the list, and return them."""
    kept = {source.name.casefold(): source for source in sources}
    gone = []
    for name in list(kept) if called is None else dict.fromkeys(map(str.casefold, called)):
        if name not in kept:
            raise Failure(f"There is no source called {name}. `peer sources` lists them.")
        gone.append(kept.pop(name))
    sources[:] = kept.values()
    if followed(gone):  # the next refresh would bring it back
        for source in followed(sources):
            source.port = None
    return gone


def followed(sources: Iterable[Source]) -> list[Timeline]:
    """The sources that a running node keeps fresh."""
    return [source for source in sources if isinstance(source, Timeline) and source.port]
