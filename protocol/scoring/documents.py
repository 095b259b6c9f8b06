"""What the parties to a round sign."""

from typing import Annotated

from msgspec import Meta

from protocol import limits
from protocol.group.cards import Permissions
from protocol.wire import Addresses, Hash, Id, Number, Record, Signed


class Plan(Record, frozen=True):
    """By a requester. Every later message of the round carries its hash."""

    head: Hash
    """Of the log, which gives the group and the order of its members."""
    count: Hash
    """The call of the count that gives the catalogue."""
    nonce: Hash
    dealer: Id
    holders: Annotated[bytes, Meta(max_length=limits.MEMBERS // 4)]
    """One bit for each member: a list of ids would grow with the square of L."""
    edge: Id
    edge_addresses: Addresses


class ScoringPlan(Plan, frozen=True, tag=80):
    """One masked sum, over an encrypted query."""


class TrainingPlan(Plan, frozen=True, tag=81):
    """One masked sum for each step of fitting a model."""

    permissions: Annotated[tuple[Permissions | None, ...], Meta(max_length=1024)]
    """For each app on the catalogue: only what the whole group could know."""


class Commitment(Record, frozen=True, tag=82):
    """By a dealer."""

    plan: Hash
    root: Hash
    fingerprint: Hash


class Share(Record, frozen=True, tag=83):
    """By whoever sends it, so that a bad one proves who did."""

    plan: Hash
    commitment: Signed
    place: Annotated[int, Meta(ge=0, lt=2 * limits.MEMBERS)]
    value: Hash
    path: Annotated[tuple[Hash, ...], Meta(max_length=limits.MEMBERS.bit_length() + 1)]


class Confirmation(Record, frozen=True, tag=84):
    """By a holder that has rebuilt the secret."""

    plan: Hash
    fingerprint: Hash
    one_time_key: Id


class Request(Record, frozen=True, tag=85):
    """By a requester: one masked sum."""

    plan: Hash
    step: Number
    modulus: Annotated[bytes, Meta(max_length=384)]
    ciphertexts: Annotated[int, Meta(ge=1, le=limits.UPLOAD_CIPHERTEXTS)]
    """How many each upload has."""
    question: Annotated[bytes, Meta(max_length=limits.QUESTION_BYTES)]
    """The encrypted query, or the model locked under the secret."""
