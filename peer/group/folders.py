"""Where each group's state lives, and which group a command means."""

import re
from pathlib import Path
from urllib.parse import unquote

from ppmars import storage
from ppmars.errors import Failure

STATE = "group.json"
APPLICATION = "application.json"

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


def chosen(name: str | None) -> str:
    """The group that --group names, or else the only one."""
    names = joined()
    if name in names or (name is None and len(names) == 1):
        return name or names[0]
    if name is None and names:
        raise Failure(f"You are in several groups ({', '.join(names)}). Choose one with --group.")
    what = f"the group {name}" if name else "a group"
    raise Failure(f"You are not in {what}. Run `peer join --group {name or 'NAME'}` first.")
