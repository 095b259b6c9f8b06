"""The usage folder as a whole: the history, my choices, and the overview that is cached from them.

The node and `peer profile` read the small overview in place of the whole history. Its stamp names
the files that it was computed from, so one that a kill or an upgrade left behind is computed again,
and can never show an app that has since been hidden. Only then is the rest of this package loaded.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from peer.usage import choices
from peer.usage.choices import OVERVIEW, Choice
from peer.usage.overview import Overview, Stamp
from ppmars import storage
from ppmars.errors import Failure

if TYPE_CHECKING:
    from peer.usage.records.source import Source

_HISTORY = "usage/history.json"
_STORED = _HISTORY, *choices.FILES
_RULES = [
    path
    for pattern in ("usage/*.py", "usage/data/*", "usage/records/*.py", "directory/*.*")
    for path in sorted(Path(__file__).parents[1].glob(pattern))
]


def stamp(home: Path) -> Stamp:
    return tuple(map(_identity, (*(home / name for name in _STORED), *_RULES)))


def overview(home: Path) -> Overview:
    current = stamp(home)
    if not any(current[: len(_STORED)]):
        return Overview()
    with suppress(Failure):
        if (stored := storage.load(home / OVERVIEW, Overview)) and stored.stamp == current:
            return stored
    with _opened(home) as (sources, made):
        return _cache(home, _summarise(sources, made))


@contextmanager
def editing(home: Path) -> Iterator[list["Source"]]:
    """Lend the sources, and store them unless the block fails.

    A source that goes may have given the label or category that hid an app which I still have.
    That app stays hidden.
    """
    from peer.usage import history
    from peer.usage.inventory import Inventory

    with _opened(home) as (sources, made):
        sensitive = Inventory(sources, made).sensitive()
        yield sources
        after = Inventory(sources, made)
        # To let in the unlisted apps was a choice about those that I had then.
        kept = {name: c for name, c in made.items() if c != "unlisted" or after.has(name)}
        kept |= dict.fromkeys((sensitive & after.apps.keys()) - after.sensitive(), True)
        result = _summarise(sources, kept)
        if kept != made:
            choices.save(home, kept)
        history.save(home, sources)
        _cache(home, result)


@contextmanager
def choosing(home: Path) -> Iterator[tuple[Sequence["Source"], dict[str, Choice]]]:
    """Lend the sources to read and my choices to change, and store those unless the block fails."""
    with _opened(home) as (sources, made):
        yield sources, made
        result = _summarise(sources, made)
        choices.save(home, made)
        _cache(home, result)


@contextmanager
def _opened(home: Path) -> Iterator[tuple[list["Source"], dict[str, Choice]]]:
    from peer.usage import history

    with storage.locked(home / _HISTORY):
        yield history.load(home), choices.load(home)


def _summarise(sources: Sequence["Source"], made: Mapping[str, Choice]) -> Overview:
    from peer.usage.summarise import summarise

    return summarise(sources, made)


def _cache(home: Path, result: Overview) -> Overview:
    """The caller holds the lock. A cache that cannot be written fails nothing."""
    result.stamp = stamp(home)
    with suppress(OSError):
        storage.save(home / OVERVIEW, result)
    return result


def _identity(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except FileNotFoundError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns
