"""A mailbox's parcels on disk, a file each: the slip, and then the parcel.

Before each of the two stand its length and its CRC-32, in four bytes each.
"""

import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from ppmars import storage
from protocol import limits, wire
from protocol.parcels import Kind, Slip
from protocol.wire import BadMessage, Record, Signed

T = TypeVar("T")

_NAME = "[0-9a-f]" * 40


class FolderShelf:
    """Others hold the same parcels, so a damaged one is deleted, and comes back by itself."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def slips(self) -> Iterator[Slip]:
        """Ballots are nearly all of the bytes, so they are checked only when they are read."""
        for draft in self._folder.glob(f".{_NAME}.draft"):
            draft.unlink()
        for path in self._folder.glob(_NAME):
            with suppress(BadMessage), path.open("rb") as file:
                slip = _read(file, Slip)
                if slip.kind is not Kind.BALLOT:
                    _read(file, Signed)
                if path == self._path(slip.hash):
                    yield slip
                    continue
            path.unlink()

    def read(self, hash: bytes) -> Signed:
        path = self._path(hash)
        with suppress(BadMessage, FileNotFoundError), path.open("rb") as file:
            if _read(file, Slip).hash == hash:
                return _read(file, Signed)
        path.unlink(missing_ok=True)
        raise storage.Damaged(
            f"A parcel in {self._folder} was damaged. It is fetched again at the next sync."
        )

    def write(self, slip: Slip, parcel: Signed) -> None:
        """A failure names the folder, so that a full disk gives one message and not one a try."""
        path = self._path(slip.hash)
        try:
            storage.save_bytes(path, _framed(slip) + _framed(parcel))
        except storage.Inaccessible as error:
            raise storage.Inaccessible(str(error).replace(str(path), str(self._folder))) from None

    def delete(self, hashes: Collection[bytes]) -> None:
        for hash in hashes:
            self._path(hash).unlink(missing_ok=True)

    def _path(self, hash: bytes) -> Path:
        return self._folder / hash[:20].hex()


def _framed(record: Record) -> bytes:
    data = wire.encode(record)
    return len(data).to_bytes(4) + zlib.crc32(data).to_bytes(4) + data


def _read(file: BinaryIO, kind: type[T]) -> T:
    length, check = int.from_bytes(file.read(4)), int.from_bytes(file.read(4))
    data = file.read(min(length, limits.FRAME_BYTES))
    if (len(data), zlib.crc32(data)) != (length, check):
        raise BadMessage("a parcel is damaged")
    record: T = wire.decode(data, kind)
    return record
