"""Where each group's state lives, and which group a command means."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import unquote

from ppmars import storage, system
from ppmars.errors import Failure
from protocol.names import folded

STATE = "group.json"
MAIL = "mail"
APPLICATION = "application.json"
ATTENDED = "online"
"""Its lock is held by whoever keeps the group online, whichever process is the node."""
SERVED = "served"
"""Likewise, by the background node."""

PATIENCE = 90.0
"""How long a visit or a command may hold a group."""

_OLD_SOCKET = "node.sock"

_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]")
"""Names that Windows keeps for devices."""


def folder(name: str) -> Path:
    """The folder that the group has, or else one that is its own on every file system.

    Its name is percent-encoded, capitals too, because Windows and macOS ignore case. Any spelling
    that decodes to the name counts, so a folder with plain capitals still opens.
    """
    groups = storage.home() / "groups"
    existing = sorted(path.name for path in groups.glob("*"))
    for spelling in existing:
        if unquote(spelling) == name:
            return groups / spelling
    spelling = _encoded(name, "[^a-z0-9_-]")
    if _DEVICE.fullmatch(name) or spelling.lower() in map(str.lower, existing):
        spelling = _encoded(name, ".")
    return groups / spelling


def _encoded(name: str, characters: str) -> str:
    return re.sub(characters, lambda match: "%" + match[0].encode().hex("%").upper(), name)


def joined() -> list[str]:
    """Also the groups in which our application waits."""
    files = (p for name in (STATE, APPLICATION) for p in storage.home().glob(f"groups/*/{name}"))
    return sorted({unquote(path.parent.name) for path in files})


def applying(name: str) -> bool:
    return (folder(name) / APPLICATION).exists() and not (folder(name) / STATE).exists()


def leaving() -> Path:
    """Its lock is held from the start of a `peer leave` until the group's folder is gone."""
    return storage.home() / "leaving"


@contextmanager
def held(name: str) -> Iterator[bool]:
    """Lock the group's state. False if another holds it."""
    old_socket = folder(name) / _OLD_SOCKET
    with ExitStack() as stack:
        try:
            stack.enter_context(storage.locked(folder(name) / STATE, busy="Busy.", glance=0))
        except storage.Busy:
            if old_socket.exists():
                raise Failure(
                    f"A node of ppmars 0.1 still runs for {name}. Stop it, and try again."
                ) from None
            locked = False
        else:
            old_socket.unlink(missing_ok=True)
            locked = True
        yield locked


def busy(name: str) -> Failure:
    return Failure(f"Another command is busy with {name}, or suspended. Stop it, and try again.")


def spelled(name: str) -> str:
    """As the group that it means spells it: whoever is in `club` and types `Club` means that."""
    names = joined()
    return name if name in names else next((n for n in names if folded(n) == folded(name)), name)


def chosen(name: str | None) -> str:
    """The group that --group names, or else the only one."""
    names = joined()
    if name is None and len(names) == 1:
        return names[0]
    if name is None and names:
        raise Failure(f"You are in several groups ({', '.join(names)}). Choose one with --group.")
    if name is None:
        raise Failure("You are not in a group. Run `peer join --group NAME` first.")
    if spelled(name) in names:
        return spelled(name)
    others = f" Yours are: {', '.join(names)}." if names else ""
    raise Failure(
        f"You are not in the group {name}.{others} "
        f"To enter or found it, run `peer join --group {system.quote(name)}`."
    )
