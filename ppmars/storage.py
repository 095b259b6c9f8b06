"""Stored state: versioned JSON files that only their owner can read, replaced atomically."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from ppmars.errors import Failure

FORMAT = 1

T = TypeVar("T")


class _File(msgspec.Struct):
    format: int
    data: msgspec.Raw


def home() -> Path:
    """The folder that holds this user's state."""
    if chosen := os.environ.get("PPMARS_HOME"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("ppmars", appauthor=False)


def load(path: Path, kind: type[T]) -> T | None:
    """Read a file that `save` wrote, or return None if there is none."""
    try:
        file = msgspec.json.decode(path.read_bytes(), type=_File)
        if file.format != FORMAT:
            raise Failure(f"{path} has format {file.format}, not {FORMAT}. Upgrade ppmars.")
        return msgspec.json.decode(file.data, type=kind)
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise Failure(f"{path} is damaged ({error}). Restore it, or move it away.") from None


def save(path: Path, data: object) -> None:
    """Write so that a kill at any moment leaves the old content or the new.

    Where two processes may write one path, they hold `locked` around the call.
    """
    make_folder(path.parent)
    draft = path.with_name(f".{path.name}.draft")
    with open(draft, "wb", opener=_owner_only) as file:
        file.write(msgspec.json.encode({"format": FORMAT, "data": data}))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


@contextmanager
def locked(path: Path, *, busy: str | None = None) -> Iterator[None]:
    """Keep other processes away from `path`: wait for them, or fail with the message `busy`."""
    make_folder(path.parent)
    with open(path.with_name(f".{path.name}.lock"), "wb", opener=_owner_only) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if busy else 0))
        except BlockingIOError:
            raise Failure(busy) from None
        yield


def make_folder(folder: Path) -> None:
    """Create a folder, and its missing parents, for the owner alone."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
