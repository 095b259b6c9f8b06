"""A simulation's directory: the data set's names, padded to the real size with made-up apps.

Nothing in it tells a name from the padding, or how much the data set uses it. A name stands where
it hashes, and all fame comes from the real directory.
"""

from collections.abc import Iterable
from functools import cache

from peer import directory
from sharing.derive import Label, digest

SIZE = 24_576
MADE_UP = "made-up-app-"


class SimulatedDirectory:
    """A name that comes later takes the place of a made-up app. Past SIZE, names have no index."""

    def __init__(self, apps: Iterable[str], *, fame: bool = True) -> None:
        self._apps: dict[int, str] = {}
        self._indexes: dict[str, int] = {}
        self._fame = fame
        self.add(apps)

    def add(self, apps: Iterable[str]) -> None:
        for app in sorted(set(apps) - self._indexes.keys())[: SIZE - len(self._apps)]:
            index = _somewhere(app, SIZE)
            while index in self._apps:
                index = (index + 1) % SIZE
            self._apps[index], self._indexes[app] = app, index

    def __len__(self) -> int:
        return SIZE

    def index(self, app: str) -> int | None:
        return self._indexes.get(app)

    def app(self, index: int) -> str:
        return self._apps.get(index, f"{MADE_UP}{index}")

    def fame(self, index: int) -> int:
        return _fame(self.app(index)) if self._fame else 0


@cache
def _fame(app: str) -> int:
    """A made-up app has that of a random real entry. A name that is not listed has none."""
    if app.startswith(MADE_UP):
        return directory.at(_somewhere(app, directory.size())).fame
    entry = directory.entry(directory.find(app) or "")
    return entry.fame if entry else 0


def _somewhere(app: str, size: int) -> int:
    return int.from_bytes(digest(Label.POSITION, app.encode(errors="surrogatepass"))) % size
