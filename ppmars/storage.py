"""Stored state: versioned JSON files that only their owner can read, replaced atomically."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from ppmars import system
from ppmars.errors import Failure

T = TypeVar("T")

_ADVICE = "Restore it, or move it away."
_GLANCE = 0.2
"""Longer than `is_locked` holds a lock, so that a look is not taken for a holder."""


class Busy(Failure):
    """Another process holds the lock."""


class Damaged(Failure):
    """A file does not hold what `save` wrote. One of a newer format is not damaged."""


class Inaccessible(Failure, OSError):
    """The system refused a file, which the message names."""


class _File(msgspec.Struct):
    format: int
    data: msgspec.Raw


def home() -> Path:
    """The folder that holds this user's state."""
    if chosen := os.environ.get("PPMARS_HOME"):
        try:
            return Path(chosen).expanduser().absolute()
        except RuntimeError:
            raise Failure(
                f"PPMARS_HOME is {chosen}, but that user has no home folder. Give a whole path."
            ) from None
    from platformdirs import user_data_path

    return user_data_path("ppmars", appauthor=False)


def load(path: Path, kind: type[T], format: int = 1, *, advice: str = _ADVICE) -> T | None:
    """Read a file that `save` wrote, or return None if there is none.

    `advice` is the next step if the file is damaged.
    """
    if (file := _read(path, advice)) is None:
        return None
    if file.format > format:
        raise Failure(f"{path} has format {file.format}, not {format}. Upgrade ppmars.")
    if file.format < format:
        raise Damaged(f"{path} has format {file.format}, not {format}. {advice}")
    return _decode(path, file.data, kind, advice)


def format_of(path: Path, *, advice: str = _ADVICE) -> int | None:
    """The format that a file was saved in, or None if there is no file."""
    file = _read(path, advice)
    return None if file is None else file.format


def save(path: Path, data: object, format: int = 1) -> None:
    save_bytes(path, msgspec.json.encode({"format": format, "data": data}))


def save_bytes(path: Path, data: bytes) -> None:
    """Write so that a kill or a power cut at any moment leaves the old content or the new.

    Where two processes may write one path, they hold `locked` around the call.
    """
    draft = path.with_name(f".{path.name}.draft")
    with _naming("save", path):
        make_folder(path.parent)
        try:
            with open(draft, "wb", opener=partial(os.open, mode=0o600)) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            system.when_unshared(partial(draft.replace, path))
        except OSError:
            draft.unlink(missing_ok=True)
            raise
    system.sync_folder(path.parent)


@contextmanager
def locked(path: Path, *, busy: str | None = None, glance: float = _GLANCE) -> Iterator[None]:
    """Keep other processes away from `path`: wait for them, or raise `Busy` with that message."""
    with ExitStack() as stack:
        with _naming("lock", path):
            make_folder(path.parent)
            held = stack.enter_context(system.lock(_lock_of(path), glance if busy else None))
        if not held:
            raise Busy(busy)
        yield


def is_locked(path: Path) -> bool:
    with _naming("lock", path), system.lock(_lock_of(path), 0) as held:
        return not held


def make_folder(folder: Path) -> None:
    """Create a folder, and its missing parents, for the owner alone."""
    if not folder.is_dir():
        if folder.parent != folder:  # a drive that does not exist is its own parent
            make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        system.sync_folder(folder.parent)


def remove_folder(folder: Path, lock: Path) -> None:
    """Delete a folder and all in it, once nobody else holds `locked(lock)`."""
    with locked(lock), _naming("delete", folder):
        for each in set(folder.iterdir()) - {_lock_of(lock)}:
            delete = shutil.rmtree if each.is_dir() else Path.unlink
            with suppress(FileNotFoundError):  # on Windows, a lock's file goes with its holder
                system.when_unshared(partial(delete, each))
        system.sync_folder(folder)
    with suppress(OSError):  # Windows deletes no open file, and the lock may have a new holder
        _lock_of(lock).unlink(missing_ok=True)
        folder.rmdir()


def _read(path: Path, advice: str) -> _File | None:
    with _naming("read", path):
        try:
            content = system.when_unshared(path.read_bytes)
        except FileNotFoundError:
            return None
    return _decode(path, content, _File, advice)


def _decode(path: Path, content: bytes | msgspec.Raw, kind: type[T], advice: str) -> T:
    try:
        return msgspec.json.decode(content, type=kind)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise Damaged(f"{path} is damaged ({error}). {advice}") from None


def _lock_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


@contextmanager
def _naming(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Inaccessible(
            f"Cannot {verb} {path}: {error.strerror or error}. "
            "Check the free space and your rights there."
        ) from None
