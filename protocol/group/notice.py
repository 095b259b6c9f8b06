"""All that an edge is told of a group, signed and in the clear: whom to serve, and what to keep."""

from typing import Annotated, Self

from msgspec import Meta

from protocol import limits, wire
from protocol.group.succession import (
    Mandate,
    Succession,
    group_id,
    is_majority,
    keeper_after,
    overrules,
)
from protocol.parcels import Kind, Parcel
from protocol.wire import BadMessage, Hash, Id, Number, Record, Signed


class Notice(Record, frozen=True, tag=56):
    founder: Id
    salt: Hash
    succession: Annotated[tuple[Succession, ...], Meta(max_length=256)]
    mandate: Signed
    number: Number
    """Of the log's last entry."""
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
        notice.mandate.read(Mandate, signed.signer)
        return notice

    def supersedes(self, older: Self) -> bool:
        """A restored keeper cannot undo an eviction, nor can former keepers or seats take over."""
        removed = {member for member, _ in older.former}
        if self.succession == older.succession:
            return self.number >= older.number and removed.isdisjoint(self.members)
        if self.keepers[-1] in removed:
            return False
        seats, reign = older.mandate.peek(Mandate).seats, len(older.succession)
        if self.succession[:reign] != older.succession:
            return overrules(self.founder, self.succession, older.succession, seats)
        step = self.succession[reign]
        current = step.mandate.peek(Mandate).number >= older.number
        return step.is_handover(older.keepers[-1]) or current or is_majority(step.backers, seats)

    @property
    def keepers(self) -> list[bytes]:
        return [self.founder, *(step.successor for step in self.succession)]
