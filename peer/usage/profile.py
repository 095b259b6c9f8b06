"""What this device knows of its owner's taste: all that the node may use."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from peer.usage import store
from peer.usage.overview import Overview, Stamp


@dataclass(frozen=True)
class Profile:
    trust: Mapping[str, float]  # of the apps that take part, each from its own history alone
    excluded: frozenset[str]  # never to be recommended: what I have, use or hid
    permissions: Mapping[str, frozenset[str]]  # an app whose permissions are unknown is absent


def load(home: Path) -> Profile:
    """The current profile. While nothing has changed, this reads no file."""
    return _cached(home, store.stamp(home))[0]


def label(home: Path, app: str) -> str:
    """A readable label for a canonical name, or else the name."""
    from peer.usage import names

    return _cached(home, store.stamp(home))[1].get(app) or names.label(app)


def refresh(home: Path) -> None:
    """Read the local ActivityWatch server again, if that source was chosen. This blocks."""
    if any(source.followed for source in store.overview(home).sources):
        from peer.usage.readers import aw_server

        aw_server.refresh(home)
        store.overview(home)  # computed here, so that the next `load` does not block


def of(stored: Overview) -> Profile:
    permissions: dict[str, frozenset[str]] = {}
    for asked, apps in stored.permissions.items():
        permissions.update(dict.fromkeys(apps, frozenset(map(sys.intern, asked.split()))))
    trust = dict(sorted((app.app, app.trust) for app in stored.apps if not app.hidden))
    return Profile(trust, frozenset({*stored.have, *stored.hidden}), permissions)


@lru_cache(maxsize=1)
def _cached(home: Path, stamp: Stamp) -> tuple[Profile, Mapping[str, str]]:
    stored = store.overview(home)
    return of(stored), stored.labels
