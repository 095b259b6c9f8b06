"""Where each group's state lives, and which group a command means."""

from pathlib import Path
from urllib.parse import quote, unquote

from ppmars import storage
from ppmars.errors import Failure

STATE = "group.json"


def folder(name: str) -> Path:
    return storage.home() / "groups" / quote(name, safe="").replace(".", "%2E")


def joined() -> list[str]:
    return sorted(unquote(p.parent.name) for p in storage.home().glob(f"groups/*/{STATE}"))


def chosen(name: str | None) -> str:
    """The group that --group names, or else the only one."""
    names = joined()
    if name in names or (name is None and len(names) == 1):
        return name or names[0]
    if name is None and names:
        raise Failure(f"You are in several groups ({', '.join(names)}). Choose one with --group.")
    what = f"the group {name}" if name else "a group"
    raise Failure(f"You are not in {what}. Run `peer join --group {name or 'NAME'}` first.")
