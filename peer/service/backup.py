"""A home in one encrypted file, and back.

A restore adds what the home lacks or cannot read, and replaces nothing else: whatever is there is
newer. Files go in as they are, so that the usual migrations open an old backup too.
"""

import os
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from peer.group import device, folders, past, stored
from peer.group.state import State
from peer.recommending import permissions
from peer.usage import choices, history, store
from peer.usage.choices import Choice
from ppmars import storage
from ppmars.errors import Failure
from sharing import passphrases

_MAGIC = b"ppmars backup "
_HEADER = _MAGIC + b"1\n"
_LEAST_PASSPHRASE = 8
_LARGEST_PARCEL = 256 << 10
"""Larger ones are ballots, which others hold, and which are cast again if nobody does."""

_OURS = r"^[0-9a-f]+(\.json)?\Z"
_FileName = Annotated[str, Meta(pattern=_OURS)]


class _Group(Struct):
    state: bytes
    mail: dict[_FileName, bytes]


class _Contents(Struct):
    device_key: bytes | None
    history: bytes | None
    choices: dict[str, Choice]
    avoided: bytes | None
    past: dict[_FileName, bytes]
    groups: dict[str, _Group]


class BackedUp(Struct):
    file: str
    groups: list[str]
    usage: bool


class Restored(Struct):
    groups: list[str]
    kept: list[str]
    """Groups of the backup that this home has already."""
    usage: bool


def write(home: Path, file: Path, passphrase: str, *, replace: bool = False) -> BackedUp:
    if len(passphrase) < _LEAST_PASSPHRASE:
        raise Failure(
            f"A passphrase needs {_LEAST_PASSPHRASE} characters or more. Try a few words."
        )
    if file.exists() and not replace:
        raise Failure(f"{file} exists. Choose another name, or add --force to replace it.")
    store.overview(home)  # damage is reported now, not when the backup is needed
    groups = {name: _group(name) for name in folders.joined() if not folders.applying(name)}
    usage, chosen = _read(home / history.FILE), choices.load(home)
    if not (usage or groups or chosen):
        raise Failure(f"{home} holds no usage and no group, so there is nothing to back up.")
    device.Device(home).coin_key(b"")  # made now, or a restored home would draw other coins
    key, avoided = _read(home / device.KEY), _read(home / permissions.AVOIDED)
    contents = _Contents(key, usage, chosen, avoided, _read_all(home / past.FOLDER), groups)
    packed = zlib.compress(msgspec.msgpack.encode(contents), 1)
    storage.save_bytes(file, _HEADER + passphrases.lock(passphrase, packed, os.urandom))
    return BackedUp(str(file), list(contents.groups), bool(contents.history))


def restore(home: Path, file: Path, passphrase: Callable[[], str]) -> Restored:
    """What protects comes first, so that a restore which is cut short exposes nothing."""
    contents = _opened(file, passphrase)
    if contents.device_key:  # groups that have drawn votes keep their own key
        storage.save_bytes(home / device.KEY, contents.device_key)
    for name, content in contents.past.items():
        _mend(home / past.FOLDER / name, content)
    with storage.locked(home / history.FILE):
        made = [*contents.choices.items(), *choices.load(home).items()]
        choices.save(home, choices.strictest(made))
        usage = _mend(home / history.FILE, contents.history, partial(history.load, home))
    _mend(home / permissions.AVOIDED, contents.avoided)
    groups = [name for name, group in contents.groups.items() if _restore_group(name, group)]
    return Restored(groups, [name for name in contents.groups if name not in groups], usage)


def _opened(file: Path, passphrase: Callable[[], str]) -> _Contents:
    with file.open("rb") as opened:
        header = opened.read(len(_HEADER))
        if not header.startswith(_MAGIC):
            raise Failure(f"{file} is not a backup. Give a file that `peer backup` wrote.")
        if header != _HEADER:
            raise Failure(f"{file} is from a later release. Upgrade ppmars.")
        packed = passphrases.unlock(passphrase(), opened.read())
    with suppress(zlib.error, msgspec.DecodeError):
        return msgspec.msgpack.decode(zlib.decompress(packed or b""), type=_Contents)
    raise Failure(f"The passphrase is wrong, or {file} is damaged. Nothing has changed.")


def _group(name: str) -> _Group:
    path = folders.folder(name) / folders.STATE
    stored.load(path)
    return _Group(path.read_bytes(), _read_all(path.with_name(folders.MAIL), _LARGEST_PARCEL))


def _restore_group(name: str, group: _Group) -> bool:
    """Its invites end, since the backup cannot know which were revoked."""
    folder = folders.folder(name)
    with folders.held(name) as held:
        if not (held and _mend(folder / folders.STATE, group.state, partial(State.load, folder))):
            return False
        if state := State.load(folder):
            state.note(invites={})
        for parcel, content in group.mail.items():
            storage.save_bytes(folder / folders.MAIL / parcel, content)
    return True


def _mend(path: Path, content: bytes | None, load: Callable[[], Any] | None = None) -> bool:
    """Write a file, unless there is one that loads."""
    if content is None:
        return False
    with suppress(storage.Damaged):
        if load() if load else storage.format_of(path):
            return False
    storage.save_bytes(path, content)
    return True


def _read(path: Path) -> bytes | None:
    with suppress(FileNotFoundError):
        return path.read_bytes()
    return None


def _read_all(folder: Path, largest: float = float("inf")) -> dict[str, bytes]:
    """A running node may delete a file meanwhile."""
    files = ((path.name, _read(path)) for path in folder.glob("*") if re.match(_OURS, path.name))
    return {name: content for name, content in files if content and len(content) <= largest}
