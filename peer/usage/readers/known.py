"""What the readers of a computer's records ask the directory."""

from peer import directory
from peer.usage.records.source import Source


def by_name(name: str, platform: str) -> str | None:
    """The app of that name, if it runs on the platform: many a phone app has a common name."""
    entry = directory.entry(directory.find(name) or "")
    return entry.app if entry and platform in entry.platforms else None


def note(source: Source, name: str, scheme: str, label: str, platform: str) -> str:
    """Enter an app by its identifier, or by its label if the directory knows only that."""
    if label and not directory.find(name, scheme) and (app := by_name(label, platform)):
        return source.note(app)
    return source.note(name, label, scheme)
