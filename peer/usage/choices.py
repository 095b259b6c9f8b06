"""What I said about hiding, kept so that losing a file never brings a hidden app into view.

A missing file reads like "nothing is hidden", and an old backup like "less is hidden". So there are
two copies, the stricter word in either stands, and each mends the other. If neither can be read,
the cached overview still knows what was hidden. Failing that too, every app is held back.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from ppmars import storage
from ppmars.errors import Failure

FILES = "usage/hidden.json", "usage/hidden-copy.json"
OVERVIEW = "usage/summary.json"

Choice = bool | Literal["lost", "unlisted"]
"""True: I hid it. False: I let it in. "unlisted": I let it in with all that the directory lacks,
which does not hold if it turns out to be sensitive. "lost" is said only of EVERY_APP."""

EVERY_APP = ""  # which is no app's key

_STRICTNESS: tuple[Choice, ...] = False, "unlisted", "lost", True


class _Trace(msgspec.Struct):
    """What an overview of any release shows of the choices. They are second in its stamp."""

    hidden: list[str] | dict[str, str]
    stamp: tuple[list[int], ...]


def load(home: Path) -> dict[str, Choice]:
    """Read the choices, and mend their files. The caller holds the history's lock."""
    copies, damaged = [], []
    for path in (home / name for name in FILES):
        try:
            copies.append(storage.load(path, dict[str, Choice]))
        except storage.Damaged:
            damaged.append(path)
    readable = [copy for copy in copies if copy is not None]
    choices = strictest(pair for copy in readable for pair in copy.items())
    if not readable:
        if (hidden := _last_hidden(home)) is not None:
            choices = dict.fromkeys(hidden, True)
        elif damaged:
            choices = {EVERY_APP: "lost"}
        else:
            return {}
    if readable != [choices] * len(FILES):
        # Mending can wait for a disk that is full: the next reading comes to the same choices.
        with suppress(OSError):
            save(home, choices)
    return choices


def save(home: Path, choices: Mapping[str, Choice]) -> None:
    """A kill between the two writes leaves the stricter of the old and the new."""
    for name in FILES:
        storage.save(home / name, choices)


def strictest(pairs: Iterable[tuple[str, Choice]]) -> dict[str, Choice]:
    """One choice for each app. Where they conflict, hiding wins."""
    return dict(sorted(pairs, key=lambda pair: _STRICTNESS.index(pair[1])))


def _last_hidden(home: Path) -> Iterable[str] | None:
    """What was hidden when there last were choices, or None if nothing shows that there were."""
    with suppress(Failure):
        if (trace := storage.load(home / OVERVIEW, _Trace)) and any(trace.stamp[1:2]):
            return trace.hidden
    return None
