"""What a group's logic knows of the device: its usage, its directory, and the key to its coins."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

from peer import directory
from peer.usage import profile
from peer.usage.profile import Profile
from ppmars import storage
from protocol.poll.positions import Directory, Positions
from protocol.poll.votes import coin_key
from protocol.wire import Id

KEY = "device-key.json"

_ADVICE = (
    "Restore it from a backup. A new key would draw your votes afresh in any group that you have "
    "left and join again; your present groups do not need it."
)


class ShippedDirectory:
    def __len__(self) -> int:
        return directory.size()

    def index(self, app: str) -> int | None:
        entry = directory.entry(app)
        return entry.index if entry else None

    def app(self, index: int) -> str:
        return directory.at(index).app

    def fame(self, index: int) -> int:
        """An app that starts hidden is as unlikely to get real votes as an obscure one."""
        entry = directory.at(index)
        return 0 if entry.sensitive else entry.fame


class Device:
    directory: Directory = ShippedDirectory()

    def __init__(self, home: Path) -> None:
        self._home = home

    def profile(self) -> Profile:
        return profile.load(self._home)

    def label(self, app: str) -> str:
        return profile.label(self._home, app)

    def recommendable(self, app: str) -> bool:
        entry = directory.entry(app)
        return not entry or entry.category != "system"

    def coin_key(self, group: bytes) -> bytes:
        """The device key is made once and never replaced. Each group's state keeps this copy."""
        path = self._home / KEY
        with storage.locked(path):
            key = storage.load(path, Id, advice=_ADVICE)
            if key is None:
                storage.save(path, key := secrets.token_bytes(32))
        return coin_key(key, group)

    # Nothing of the usage reaches others but through these two.

    def trust(self, positions: Positions) -> dict[int, float]:
        """What votes are drawn from."""
        return positions.trust(self.profile().trust)

    def row(
        self, answers: Mapping[int, bool], catalogue: Sequence[int], positions: Positions
    ) -> list[bool]:
        """What goes into scoring and training."""
        return [answers.get(position, False) for position in catalogue]
