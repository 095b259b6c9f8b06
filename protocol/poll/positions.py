"""Where an app stands in a row: at its place in the directory, or else where its name hashes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from protocol.limits import HASHED
from sharing.derive import Label, digest


class Directory(Protocol):
    def __len__(self) -> int: ...

    def index(self, app: str) -> int | None: ...

    def app(self, index: int) -> str: ...

    def fame(self, index: int) -> int:
        """From 0 for an obscure app to 3 for a household name."""


def hashed(app: str) -> int:
    name = app.encode(errors="surrogatepass")
    return int.from_bytes(digest(Label.POSITION, name)) % HASHED


def full_length(directory: Directory) -> int:
    return HASHED + len(directory)


@dataclass(frozen=True)
class Positions:
    """A term fixes `length`, so that members with different directories agree on every position."""

    directory: Directory
    length: int

    def of(self, app: str) -> int:
        index = self.directory.index(app)
        return hashed(app) if index is None or HASHED + index >= self.length else HASHED + index

    def app(self, position: int) -> str | None:
        """None at a hashed position, or at one that only a later directory has."""
        listed = HASHED <= position < full_length(self.directory)
        return self.directory.app(position - HASHED) if listed else None

    def apps(self, trust: Mapping[str, float]) -> dict[int, str]:
        """The app at each position; of those that share one, the most trusted."""
        return {self.of(app): app for app in sorted(trust, key=lambda app: (trust[app], app))}

    def trust(self, trust: Mapping[str, float]) -> dict[int, float]:
        return {position: trust[app] for position, app in self.apps(trust).items()}
