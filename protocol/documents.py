"""What parties sign. A signed document may be passed on, and stored."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from protocol import limits
from protocol.tally import CATALOGUE_SIZE
from protocol.wire import Count, Hash, Id, Record, Signed

Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_LENGTH)]
App = Annotated[str, Meta(min_length=1, max_length=limits.APP_BYTES)]
Addresses = Annotated[
    tuple[Annotated[str, Meta(max_length=64)], ...], Meta(max_length=limits.ADDRESSES)
]
PERMISSION_BYTES = 16
Permissions = Annotated[bytes, Meta(min_length=PERMISSION_BYTES, max_length=PERMISSION_BYTES)]


class Charter(Record, frozen=True):
    """By the founder, once."""

    name: Name
    threshold: Annotated[int, Meta(ge=limits.LEAST_THRESHOLD, le=limits.MEMBERS)]
    salt: Hash
    """An edge sees the charter's hash, and must not be able to test guesses at the name."""


class Member(Record, frozen=True):
    id: Id
    name: Name
    joined: Count
    """The first roster version that listed this member."""


class Roster(Record, frozen=True):
    """By the founder, at each change."""

    group: Hash
    version: Count
    members: tuple[Member, ...]


class Membership(Record, frozen=True):
    """By the founder: lets a member show an edge its group, without the name or the roster."""

    charter: Hash
    member: Id


class Location(Record, frozen=True):
    """By a member, when its addresses change or it leaves."""

    version: Count
    addresses: Addresses
    left: bool = False


class Catalogue(Record, frozen=True):
    """By a tallier."""

    group: Hash
    made: Count
    roster: Count
    reporters: Count
    apps: Annotated[tuple[App, ...], Meta(max_length=CATALOGUE_SIZE)]
    permissions: tuple[Permissions | None, ...]

    def __post_init__(self) -> None:
        if len(self.permissions) != len(self.apps) or list(self.apps) != sorted(set(self.apps)):
            raise ValueError("a catalogue lists each app once, by name")
        if not self.apps or not all(map(reportable, self.apps)):
            raise ValueError("a catalogue lists printable names")

    @property
    def permission_bits(self) -> list[int | None]:
        return [None if bits is None else int.from_bytes(bits) for bits in self.permissions]


class Purpose(StrEnum):
    CENSUS = "census"
    SCORING = "scoring"
    TRAINING = "training"


class Plan(Record, frozen=True):
    """By a requester. Every later message of the round carries its hash."""

    purpose: Purpose
    group: Hash
    roster: Count
    nonce: Hash
    dealer: Id
    holders: Annotated[bytes, Meta(max_length=limits.MEMBERS // 8)]
    """One bit for each place on the roster: a list of ids would grow with the square of L."""
    catalogue: Hash | None
    sealing_key: Id | None = None
    edge: Id | None = None
    edge_addresses: Addresses = ()


class Commitment(Record, frozen=True):
    """By a dealer."""

    plan: Hash
    root: Hash
    fingerprint: Hash


class Share(Record, frozen=True):
    """By whoever sends it, so that a bad one proves who did."""

    plan: Hash
    commitment: Signed
    position: Annotated[int, Meta(ge=0, lt=limits.MEMBERS)]
    value: Hash
    path: Annotated[tuple[Hash, ...], Meta(max_length=limits.MEMBERS.bit_length())]


class Confirmation(Record, frozen=True):
    """By a holder that has rebuilt the secret."""

    plan: Hash
    fingerprint: Hash
    one_time_key: Id | None


class Request(Record, frozen=True):
    """By a requester: one masked sum. Scoring has one, and training one for each step."""

    plan: Hash
    step: Count
    modulus: Annotated[bytes, Meta(max_length=384)]
    ciphertexts: Annotated[int, Meta(ge=1, le=limits.UPLOAD_CIPHERTEXTS)]
    """How many each upload has."""
    question: Annotated[bytes, Meta(max_length=limits.QUESTION_BYTES)]
    """The encrypted query, or the model locked under the secret."""


def reportable(app: str) -> bool:
    return app.isprintable() and 0 < len(app.encode()) <= limits.APP_BYTES
