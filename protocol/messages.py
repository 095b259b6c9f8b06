"""What travels on a link. The link authenticates the sender."""

from enum import StrEnum
from typing import Annotated, TypeAlias

from msgspec import Meta

from protocol import wire
from protocol.documents import Name
from protocol.wire import Count, Hash, Id, Record, Signed


class Reason(StrEnum):
    """Why a party will not take part. Each completes the sentence "NAME ..."."""

    STRANGER = "does not have us on its roster"
    STALE = "has another roster or catalogue, or a wrong clock"
    BAD_PLAN = "refused the plan"
    BAD_REQUEST = "refused the request"
    BUSY = "is past its limit of requests"
    REPORTED = "has reported in three censuses today"
    NO_EDGE = "cannot reach the edge"
    BROKEN = "cannot read or write its own state"
    NOT_SERVED = "does not serve this group"
    BAD_INVITE = "does not know this invite: it was used, or is over a week old"
    FULL = "has a full group"


class Refused(Exception):
    """Raised by a role that will not go on. Its party tells the requester why."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.value)
        self.reason = reason


class Summary(Record, frozen=True):
    """How recent a member's view of the group is."""

    roster: Count
    catalogue: tuple[Count, Hash] | None
    locations: Hash


class News(Record, frozen=True):
    """What the sender has and the recipient lacks."""

    roster: Signed | None = None
    catalogue: Signed | None = None
    locations: tuple[Signed, ...] = ()


class Addressed(Record, frozen=True):
    """Belongs to one exchange: a plan's hash, or else a nonce."""

    exchange: Hash


class Join(Addressed, frozen=True):
    token: Annotated[bytes, Meta(max_length=32)]
    name: Name
    location: Signed


class Welcome(Addressed, frozen=True):
    charter: Signed
    membership: Signed
    news: News


class RollCall(Addressed, frozen=True):
    summary: Summary


class Present(Addressed, frozen=True):
    summary: Summary
    may_report: bool


class Decline(Addressed, frozen=True):
    reason: Reason


class Propose(Addressed, frozen=True):
    plan: Signed


class Swap(Addressed, frozen=True):
    share: Signed


class Confirm(Addressed, frozen=True):
    confirmation: Signed


class Complain(Addressed, frozen=True):
    """Who failed the sender. Without evidence, this lowers nobody's trust."""

    about: tuple[Id, ...]
    evidence: tuple[Signed, ...] = ()


class Proceed(Addressed, frozen=True):
    """The hashes agree: report now."""


class Batch(Addressed, frozen=True):
    reports: bytes


class Checksum(Addressed, frozen=True):
    value: Annotated[bytes, Meta(min_length=8, max_length=8)]


class Pile(Addressed, frozen=True):
    """A part of all the batches, shuffled together."""

    reports: bytes


class Knock(Addressed, frozen=True):
    """Opens a link to an edge, which never dials anyone."""


class Echo(Addressed, frozen=True):
    """The edge's answer to a knock."""


class Order(Addressed, frozen=True):
    membership: Signed
    request: Signed
    confirmations: tuple[Signed, ...]


class Collect(Addressed, frozen=True):
    request: Signed
    neighbours: tuple[Signed, ...]


class Upload(Addressed, frozen=True):
    step: Count
    ciphertexts: bytes


class Product(Addressed, frozen=True):
    step: Count
    ciphertexts: bytes


Message: TypeAlias = (
    News
    | Join
    | Welcome
    | RollCall
    | Present
    | Decline
    | Propose
    | Swap
    | Confirm
    | Complain
    | Proceed
    | Batch
    | Checksum
    | Pile
    | Knock
    | Echo
    | Order
    | Collect
    | Upload
    | Product
)

Send: TypeAlias = tuple[bytes, Message]
"""A recipient and its message."""


def decode(frame: bytes) -> Message:
    message: Message = wire.decode(frame, Message)
    return message
