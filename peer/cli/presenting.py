"""What the commands about usage share: their way in, and how they put things."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from peer.service.usage import Usage
    from peer.usage.overview import WhyHidden

NOTHING_YET = "No usage is imported yet. Run `peer scan`, `peer import FILE` or `peer add APP`."

REASONS: dict["WhyHidden", str] = {
    "chosen": "you hid it",
    "lost": "your list of hidden apps was lost",
    "health": "health",
    "dating": "dating",
    "religion": "religion",
    "politics": "politics",
    "adult": "adult content",
    "finance": "finance",
    "jobs": "job seeking",
    "website": "a website",
    "unclassified": "the directory cannot say what it is",
    "unlisted": "not in the directory",
}


def my_usage() -> "Usage":
    from peer.service.usage import Usage
    from ppmars import storage

    return Usage(storage.home())


def plain(value: object) -> Any:
    """A result as JSON's own types."""
    import msgspec

    return msgspec.to_builtins(value)


def count_apps(count: int) -> str:
    return f"{count:,} app{'s' * (count != 1)}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 60:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"
