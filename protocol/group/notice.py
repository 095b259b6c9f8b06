"""All that an edge is told of a group, signed and in the clear: whom to serve, and what to keep."""

from typing import Annotated, Self

from msgspec import Meta

from protocol import limits, wire
from protocol.group.succession import Succession, group_id, keeper_after
from protocol.parcels import Kind, Parcel
from protocol.wire import BadMessage, Hash, Id, Number, Record, Signed


class Notice(Record, frozen=True, tag=56):
    founder: Id
    salt: Hash
    succession: Annotated[tuple[Succession, ...], Meta(max_length=256)]
    mandate: Signed
    number: Number
    """Of the log's last entry, so that a restored keeper cannot undo an eviction."""
    members: Annotated[tuple[Id, ...], Meta(max_length=2 * limits.MEMBERS)]
    former: tuple[tuple[Id, Number], ...]
    pinned: tuple[Hash, ...]
    refused: tuple[Hash, ...]

    @classmethod
    def read(cls, signed: Signed) -> Self:
        """BadMessage unless the keeper of the parcel's group signed it."""
        parcel = signed.read(Parcel, signed.signer)
        notice: Self = wire.decode(parcel.content, cls)
        if (parcel.kind, parcel.group) != (Kind.NOTICE, group_id(notice.founder, notice.salt)):
            raise BadMessage("a notice is of another group")
        if keeper_after(parcel.group, notice.founder, notice.succession) != signed.signer:
            raise BadMessage("a notice is not the keeper's")
        return notice

    def supersedes(self, older: Self) -> bool:
        """A former keeper cannot write another succession than the one that an edge has seen."""
        if self.succession == older.succession:
            return self.number >= older.number
        return self.succession[: len(older.succession)] == older.succession
