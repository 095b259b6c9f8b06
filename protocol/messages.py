"""What travels on a link. The link authenticates the sender."""

from enum import IntEnum
from typing import Annotated, TypeAlias

from msgspec import Meta

from protocol import wire
from protocol.parcels import Kind, Slip
from protocol.wire import Hash, Id, Number, Record, Signed

Digests: TypeAlias = Annotated[
    tuple[Hash | None, ...], Meta(min_length=len(Kind), max_length=len(Kind))
]
"""One for each kind of parcel, or None for a kind that the sender does not carry."""


class Reason(IntEnum):
    """Why a party will not take part."""

    STRANGER = 1
    STALE = 2
    BAD_PLAN = 3
    BAD_REQUEST = 4
    BUSY = 5
    NO_EDGE = 6
    BROKEN = 7
    NOT_SERVED = 8
    BAD_INVITE = 9
    REMOVED = 10
    FULL = 11


class Refused(Exception):
    """Raised by a role that will not go on. Its party tells the requester why."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.name)
        self.reason = reason


class Addressed(Record, frozen=True):
    """Belongs to one exchange: a plan's hash, or else a nonce."""

    exchange: Hash


class Decline(Addressed, frozen=True, tag=1):
    reason: Reason


# Mail


class RollCall(Addressed, frozen=True, tag=2):
    group: Hash
    digests: Digests


class Present(Addressed, frozen=True, tag=3):
    digests: Digests
    full: bool = False
    """From an edge that has had to turn parcels away."""
    clock: Number = 0
    trouble: Reason | None = None
    """From a member: why it cannot do its duties, or last refused the caller's plan."""


class Offer(Record, frozen=True, tag=4):
    group: Hash
    slips: tuple[Slip, ...]


class Want(Record, frozen=True, tag=5):
    group: Hash
    hashes: tuple[Hash, ...]


class Post(Record, frozen=True, tag=6):
    group: Hash
    parcel: Signed


# Joining


class Apply(Addressed, frozen=True, tag=7):
    application: Signed


class Lodged(Addressed, frozen=True, tag=8):
    """The application waits for the keeper."""


class Welcome(Addressed, frozen=True, tag=9):
    admission: Signed


# Scoring


class Propose(Addressed, frozen=True, tag=10):
    plan: Signed


class Swap(Addressed, frozen=True, tag=11):
    share: Signed


class Confirm(Addressed, frozen=True, tag=12):
    confirmation: Signed


class Complain(Addressed, frozen=True, tag=13):
    """Who failed the sender. Without evidence, this lowers nobody's standing."""

    about: tuple[Id, ...]
    evidence: tuple[Signed, ...] = ()


class Knock(Addressed, frozen=True, tag=14):
    """Opens a link to an edge, which never dials anyone."""


class Echo(Addressed, frozen=True, tag=15):
    """The edge's answer to a knock."""


class Order(Addressed, frozen=True, tag=16):
    group: Hash
    request: Signed
    confirmations: tuple[Signed, ...]


class Collect(Addressed, frozen=True, tag=17):
    request: Signed
    neighbours: tuple[Signed, ...]


class Upload(Addressed, frozen=True, tag=18):
    step: Number
    ciphertexts: bytes


class Product(Addressed, frozen=True, tag=19):
    step: Number
    ciphertexts: bytes


# Circuits


class Forward(Addressed, frozen=True, tag=20):
    """Between two members by way of an edge. The exchange is their circuit."""

    group: Hash
    peer: Id
    """To the edge, whom it is for; from the edge, whom it is from."""
    content: Signed | bytes | None
    """A greeting, a locked piece of a frame, or None to end the circuit."""


Message: TypeAlias = (
    Decline
    | RollCall
    | Present
    | Offer
    | Want
    | Post
    | Apply
    | Lodged
    | Welcome
    | Propose
    | Swap
    | Confirm
    | Complain
    | Knock
    | Echo
    | Order
    | Collect
    | Upload
    | Product
    | Forward
)

Send: TypeAlias = tuple[bytes, Message]
"""A recipient and its message."""


def decode(frame: bytes) -> Message:
    message: Message = wire.decode(frame, Message)
    return message
