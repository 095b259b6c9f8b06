"""A simulation's directory: the data set's names, padded to the real size with made-up apps."""

from collections.abc import Iterable

SIZE = 24_576
MADE_UP = "made-up-app-"


class SimulatedDirectory:
    """A name that comes later takes the place of a made-up app. Past SIZE, names hash."""

    def __init__(self, apps: Iterable[str]) -> None:
        self._apps: list[str] = []
        self._indexes: dict[str, int] = {}
        self.add(apps)

    def add(self, apps: Iterable[str]) -> None:
        for app in sorted(set(apps) - self._indexes.keys())[: SIZE - len(self._apps)]:
            self._indexes[app] = len(self._apps)
            self._apps.append(app)

    def __len__(self) -> int:
        return SIZE

    def index(self, app: str) -> int | None:
        return self._indexes.get(app)

    def app(self, index: int) -> str:
        return self._apps[index] if index < len(self._apps) else f"{MADE_UP}{index}"

    def fame(self, index: int) -> int:
        return 0
