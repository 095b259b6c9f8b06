"""What the keeper writes in the log. Each entry travels as a parcel."""

from typing import Annotated, TypeAlias

from msgspec import Meta

from protocol import limits
from protocol.group.succession import Succession
from protocol.wire import Addresses, Hash, Id, Name, Number, Record, Signed

Threshold = Annotated[int, Meta(ge=limits.LEAST_THRESHOLD, le=limits.MEMBERS)]


class Member(Record, frozen=True, tag=40, gc=False):
    id: Id
    name: Name


class Open(Record, frozen=True, tag=41):
    """The founder's first entry."""

    salt: Hash
    """With the founder's id, this gives the group's."""
    name: Name
    threshold: Threshold
    members: Annotated[tuple[Member, ...], Meta(max_length=limits.MEMBERS)]
    key: Hash
    """The hash of a new group key, which the entry's parcel hands out."""


class Admit(Record, frozen=True, tag=42):
    member: Member
    invite: Hash | None = None
    """The hash of the token that it used."""


class Remove(Record, frozen=True, tag=43):
    """A member leaves, or is evicted."""

    member: Id
    key: Hash


class ChooseEdges(Record, frozen=True, tag=44):
    edges: Annotated[tuple[tuple[Id, Addresses], ...], Meta(max_length=limits.EDGES)]


class Carry(Record, frozen=True, tag=45):
    call: Hash
    result: Hash
    releases: Annotated[tuple[Hash, ...], Meta(max_length=8)]


class StartTerm(Record, frozen=True, tag=46):
    seats: tuple[Id, ...]
    length: Number
    carry: Carry | None


class Listed(Record, frozen=True, tag=47, gc=False):
    member: Id
    version: Number
    ballot: Hash


class CallCount(Record, frozen=True, tag=48):
    ballots: Annotated[tuple[Listed, ...], Meta(min_length=1, max_length=2 * limits.MEMBERS)]
    waivers: Annotated[tuple[Signed, ...], Meta(max_length=limits.MEMBERS)] = ()


class Waiver(Record, frozen=True, tag=49):
    """By a newcomer: its ballot need not wait for a batch."""

    group: Hash


class Accuse(Record, frozen=True, tag=50):
    """By a seat, and then in the log. Every seat checks it before it releases a later count."""

    member: Id
    ballot: Hash
    seat: Id
    evidence: Annotated[bytes, Meta(max_length=96)]


class Merge(Record, frozen=True, tag=51):
    """Ends a fork, by naming the heads of the other branches."""

    others: Annotated[tuple[Hash, ...], Meta(min_length=1, max_length=64)]
    key: Hash


Event: TypeAlias = (
    Open | Admit | Remove | ChooseEdges | StartTerm | CallCount | Accuse | Merge | Succession
)


class Entry(Record, frozen=True, tag=52):
    previous: Hash
    """The hash of the entry before, or in the first, the group's id."""
    at: Number
    event: Event
