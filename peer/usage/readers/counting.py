"""What the readers of a computer's counters share."""

from collections.abc import Sequence

from peer.usage.records.source import THIS_COMPUTER
from peer.usage.records.tally import Count, Tally


def tally(format: str, name: str) -> Tally:
    """A copy counts as this computer's too, unless the user names its device."""
    return Tally(format=format, name=name, device=THIS_COMPUTER)


def day(seconds: float) -> int | None:
    """None for what programs write in place of "never": 0, the first day, or nonsense."""
    return int(seconds // 86_400) if 2 * 86_400 <= seconds < 1e10 else None


def launches(times: Sequence[float]) -> Count:
    return Count(launches=len(times), days=frozenset(filter(None, map(day, times))))
