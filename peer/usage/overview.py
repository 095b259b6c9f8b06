"""What the history and my choices come to: all that the node and the commands need to read."""

from datetime import date
from typing import Literal

import msgspec

WhyHidden = Literal[
    "chosen",  # I hid it
    "lost",  # my choices were lost, and I may have hidden it
    "health",
    "dating",
    "religion",
    "politics",
    "adult",
    "finance",
    "jobs",
    "website",
    "unclassified",  # the directory lists it, but cannot say what it is
    "unlisted",
]
UNKNOWN = "unclassified", "unlisted"
"""The reasons that say nothing against an app."""

Stamp = tuple[tuple[int, ...], ...]


class MyApp(msgspec.Struct):
    """An app that I use or chose to install."""

    app: str
    label: str
    seconds: float | None
    launches: int | None
    ub: float
    rb: float
    cb: float
    trust: float
    hidden: bool
    listed: bool  # in the directory
    why_hidden: WhyHidden | None


class SourceTotals(msgspec.Struct):
    """One source. Its figures include what is hidden or left out."""

    name: str
    format: str
    apps: int
    seconds: float | None
    last: date | None
    left_out: list[str]
    preinstalled: int
    followed: bool


class Overview(msgspec.Struct):
    apps: list[MyApp] = []  # most trusted first
    have: list[str] = []  # those, and what came with a device
    hidden: dict[str, WhyHidden] = {}  # those that I hid, and those of mine that start hidden
    labels: dict[str, str] = {}  # as my sources gave them, for apps that the directory lacks
    aliases: dict[str, str] = {}  # a name in my sources -> the app of mine that it stands for
    permissions: dict[str, list[str]] = {}  # names joined by spaces -> the apps that ask for those
    sources: list[SourceTotals] = []
    stamp: Stamp = ()  # the files that this was computed from
