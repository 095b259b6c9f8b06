"""How the keeper's role passes on, in a form that an edge can follow without reading the log."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from protocol.wire import BadMessage, Hash, Id, Number, Record, Signed
from sharing.derive import Label, digest

_MOST_SEATS = 11


class Mandate(Record, frozen=True, tag=53):
    """By a keeper: the seats, of whom a majority may appoint another."""

    group: Hash
    seats: Annotated[tuple[Id, ...], Meta(max_length=_MOST_SEATS)]
    number: Number = 0
    """Of the log's last entry."""


class Backing(Record, frozen=True, tag=54):
    """By the keeper who hands over, or by a seat."""

    group: Hash
    reign: Number
    """How many successions there have been."""
    head: Hash
    successor: Id


class Succession(Record, frozen=True, tag=55):
    successor: Id
    mandate: Signed
    backings: Annotated[tuple[Signed, ...], Meta(min_length=1, max_length=_MOST_SEATS)]

    @property
    def backers(self) -> set[bytes]:
        return {signed.signer for signed in self.backings}

    def is_handover(self, keeper: bytes) -> bool:
        return keeper in self.backers


def group_id(founder: bytes, salt: bytes) -> bytes:
    return digest(Label.GROUP, founder, salt)


def is_majority(backers: set[bytes], seats: Sequence[bytes]) -> bool:
    return 2 * len(backers.intersection(seats)) > len(seats)


def overrules(
    founder: bytes, rival: Sequence[Succession], ours: Sequence[Succession], seats: Sequence[bytes]
) -> bool:
    """Whether `rival` has an appointment where we have a handover by the same keeper.

    Its backers must be a majority of our present `seats`, who could appoint a keeper anyway.
    """
    keeper = founder
    for theirs, step in zip(rival, ours, strict=False):
        if theirs != step:
            beats = step.is_handover(keeper) and not theirs.is_handover(keeper)
            return beats and is_majority(theirs.backers, seats)
        keeper = step.successor
    return False


def keeper_after(group: bytes, founder: bytes, steps: Sequence[Succession]) -> bytes:
    """Raises BadMessage. A mandate outlasts its keeper until the next one has signed its own."""
    keeper, inherited = founder, None
    for reign, step in enumerate(steps):
        issuer = step.mandate.signer if step.mandate == inherited else keeper
        mandate = step.mandate.read(Mandate, issuer)
        backings = {signed.signer: signed.read(Backing, signed.signer) for signed in step.backings}
        claims = {(each.group, each.reign, each.successor) for each in backings.values()}
        backed = keeper in backings or is_majority(set(backings), mandate.seats)
        if not backed or mandate.group != group or claims != {(group, reign, step.successor)}:
            raise BadMessage("a keeper lacks the backing that it claims")
        keeper, inherited = step.successor, step.mandate
    return keeper
