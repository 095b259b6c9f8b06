"""A mailbox's parcels on disk, a file each: the length of the slip, the slip, and the parcel."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from ppmars import storage
from protocol import wire
from protocol.parcels import Slip
from protocol.wire import BadMessage, Signed


class FolderShelf:
    """Others hold the same parcels, so a damaged one is deleted, and comes back by itself."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def slips(self) -> Iterator[Slip]:
        for path in self._folder.glob("[0-9a-f]*"):
            with path.open("rb") as file:
                head = file.read(256)
            with suppress(BadMessage):
                slip: Slip = wire.decode(head[1 : 1 + int.from_bytes(head[:1])], Slip)
                if path == self._path(slip.hash):
                    yield slip
                    continue
            path.unlink()

    def read(self, hash: bytes) -> Signed:
        path = self._path(hash)
        data = path.read_bytes()
        with suppress(BadMessage):
            parcel: Signed = wire.decode(data[1 + int.from_bytes(data[:1]) :], Signed)
            if parcel.hash == hash:
                return parcel
        path.unlink()
        raise storage.Damaged(f"{path} was damaged. Restart the node, and it is fetched again.")

    def write(self, slip: Slip, parcel: Signed) -> None:
        head = wire.encode(slip)
        storage.save_bytes(self._path(slip.hash), bytes([len(head)]) + head + wire.encode(parcel))

    def delete(self, hashes: Collection[bytes]) -> None:
        for hash in hashes:
            self._path(hash).unlink(missing_ok=True)

    def _path(self, hash: bytes) -> Path:
        return self._folder / hash[:20].hex()
