"""The only door between a member's usage and the protocol: what leaves it is randomised."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from peer.recommending import permissions
from peer.usage import profile
from peer.usage.profile import Profile
from ppmars import storage
from protocol import census, tally
from protocol.answers import answers
from protocol.wire import Id


@dataclass
class Device:
    key: bytes
    profile: Callable[[], Profile]

    @classmethod
    def at(cls, home: Path) -> Self:
        """The key is made once and never replaced: a new one would give fresh answers."""
        path = home / "device-key.json"
        with storage.locked(path):
            key = storage.load(path, Id)
            if key is None:
                storage.save(path, key := secrets.token_bytes(32))
        return cls(key, partial(profile.load, home))

    def answers(self, apps: Sequence[str]) -> list[bool]:
        return answers(self.key, self.profile().trust, apps)

    def reports(self, seen: Mapping[str, bytes | None]) -> list[bytes]:
        own = self.profile()
        apps = tally.reported(self.key, own.trust, seen)
        known = {a: permissions.encode(own.permissions[a]) for a in apps if a in own.permissions}
        return census.texts(apps, known, seen)
