"""What this device knows of its owner's taste: all that the node may use."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from peer.usage import names
from ppmars import storage


@dataclass(frozen=True)
class Profile:
    trust: Mapping[str, float]
    excluded: frozenset[str]
    permissions: Mapping[str, frozenset[str]]


def load(home: Path) -> Profile:
    seconds = storage.load(home / "seconds.json", dict[str, float]) or {}
    return Profile({app: min(s / 300, 1) for app, s in seconds.items()}, frozenset(seconds), {})


def label(home: Path, app: str) -> str:
    return names.label(app)


def refresh(home: Path) -> None:
    """Read the local ActivityWatch server again, if that source was chosen."""
