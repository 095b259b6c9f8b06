"""The small file that the node and `peer profile` read in place of the whole history.

It is only a cache. Its stamp names the files that it was computed from, so one that a kill or an
upgrade left behind is computed again, and can never show an app that has since been hidden.
"""

from contextlib import suppress
from datetime import date
from pathlib import Path

import msgspec

from ppmars import storage
from ppmars.errors import Failure

HISTORY = "usage/history.json"
CHOICES = "usage/hidden.json"
SUMMARY = "usage/summary.json"

_HERE = Path(__file__).parent
_RULES = _HERE / "data/apps.csv", _HERE / "data/patterns.toml", _HERE / "behaviours.py"

Stamp = tuple[tuple[int, ...], ...]


class App(msgspec.Struct):
    app: str
    label: str
    seconds: float | None
    launches: int | None
    ub: float
    rb: float
    cb: float
    trust: float
    hidden: bool


class Listing(msgspec.Struct):
    """One source. Its figures include what is hidden or left out."""

    name: str
    format: str
    apps: int
    seconds: float | None
    last: date | None
    left_out: list[str]
    preinstalled: int
    followed: bool


class Summary(msgspec.Struct):
    apps: list[App] = []  # those with use, most trusted first
    have: list[str] = []
    hidden: list[str] = []  # those that I hid, and those of mine that start hidden
    labels: dict[str, str] = {}
    permissions: dict[str, list[str]] = {}  # names joined by spaces -> the apps that ask for those
    sources: list[Listing] = []
    stamp: Stamp = ()


def stamp(home: Path) -> Stamp:
    return tuple(map(_identity, (home / HISTORY, home / CHOICES, *_RULES)))


def choices(home: Path) -> dict[str, bool]:
    """App -> whether I hid it or unhid it."""
    return storage.load(home / CHOICES, dict[str, bool]) or {}


def load(home: Path) -> Summary:
    current = stamp(home)
    if not any(current[:2]):
        return Summary()
    with suppress(Failure):
        if (stored := storage.load(home / SUMMARY, Summary)) and stored.stamp == current:
            return stored
    from peer.usage import history, summarise

    with storage.locked(home / HISTORY):
        return store(home, summarise.summarise(history.load(home), choices(home)))


def store(home: Path, summary: Summary) -> Summary:
    """The caller holds the history's lock. A cache that cannot be written fails nothing."""
    summary.stamp = stamp(home)
    with suppress(OSError):
        storage.save(home / SUMMARY, summary)
    return summary


def _identity(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except FileNotFoundError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns
