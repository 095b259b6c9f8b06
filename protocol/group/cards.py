"""What members say of themselves, each in a parcel that replaces its last."""

from typing import Annotated

from msgspec import Meta

from protocol import limits
from protocol.group.entries import Accuse
from protocol.limits import PERMISSION_BYTES
from protocol.wire import Addresses, Hash, Number, Record, Signed

Permissions = Annotated[bytes, Meta(min_length=PERMISSION_BYTES, max_length=PERMISSION_BYTES)]
Text = Annotated[str, Meta(max_length=limits.NOTE_LENGTH)]


class Location(Record, frozen=True, tag=60):
    addresses: Addresses


class Card(Record, frozen=True, tag=61):
    """Renewed daily, so that its version says when the member was last seen."""

    idle: bool = False
    """It has nothing to cast, so nobody need wait for its ballot."""
    wish: bool = False
    """It has asked for a list."""
    left: bool = False
    waiver: Signed | None = None
    ballot: tuple[Hash, Number] | None = None
    """The term and version of its newest, for those who do not carry ballots."""
    missed: Annotated[tuple[Hash, ...], Meta(max_length=8)] = ()
    """The releases of a count that it has opened and the term fails to carry, for the keeper."""


class Support(Record, frozen=True, tag=62):
    """By a seat that backs a new keeper, or no longer does."""

    backing: Signed | None


class Accusations(Record, frozen=True, tag=63):
    accusations: Annotated[tuple[Accuse, ...], Meta(max_length=16)]


class Tip(Record, frozen=True, tag=64):
    app: Annotated[str, Meta(min_length=1, max_length=limits.APP_BYTES)]
    label: Text
    note: Text
    link: Text
    permissions: Permissions | None
    at: Number


class Tips(Record, frozen=True, tag=65):
    tips: Annotated[tuple[Tip, ...], Meta(max_length=limits.TIPS)]
