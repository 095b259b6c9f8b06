"""All that is left of protocol version 1: reading a stored group, and telling a peer to upgrade."""

from collections.abc import Sequence
from contextlib import suppress

from protocol import limits, wire
from protocol.group.entries import Threshold
from protocol.wire import Addresses, BadMessage, Hash, Id, Name, Number, Record
from sharing import keys
from sharing.derive import Label, digest
from sharing.keys import Identity

VERSION = 1


class Signed(Record, frozen=True, tag="Signed"):
    signer: Id
    body: bytes
    signature: bytes

    @property
    def hash(self) -> bytes:
        return digest(Label.SIGNATURE, self.signer, self.body)

    def read(self, kind: type[wire.T], signer: bytes) -> wire.T:
        if not keys.verify(signer, self.hash, self.signature):
            raise BadMessage(f"a {kind.__name__} lacks the right signature")
        document: wire.T = wire.decode(self.body, kind, VERSION)
        return document


class Charter(Record, frozen=True, tag="Charter"):
    name: Name
    threshold: Threshold
    salt: Hash


class Member(Record, frozen=True, tag="Member"):
    id: Id
    name: Name
    joined: Number


class Membership(Record, frozen=True, tag="Membership"):
    charter: Hash
    member: Id


class Roster(Record, frozen=True, tag="Roster"):
    group: Hash
    version: Number
    members: tuple[Member, ...]


class Location(Record, frozen=True, tag="Location"):
    version: Number
    addresses: Addresses
    left: bool = False

    @property
    def without_advice(self) -> tuple[str, ...]:
        return tuple(address for address in self.addresses if address.startswith("/"))


class Catalogue(Record, frozen=True, tag="Catalogue"):
    group: Hash
    made: Number
    roster: Number
    reporters: Number
    apps: tuple[str, ...]
    permissions: tuple[bytes | None, ...]


class News(Record, frozen=True, tag="News"):
    roster: Signed | None = None
    catalogue: Signed | None = None
    locations: tuple[Signed, ...] = ()


class _Join(Record, frozen=True, tag="Join", forbid_unknown_fields=False):
    exchange: Hash


class _Decline(Record, frozen=True, tag="Decline"):
    exchange: Hash
    reason: str


def upgrade_notice(
    identity: Identity, addresses: Sequence[str], frame: bytes, now: float
) -> bytes | None:
    """The reply if this frame is of version 1, which has no message for this.

    Such a peer shows a newcomer any reason that it does not know, and `peer doctor` shows a member
    the addresses of whoever does not answer. So the advice goes after our own, which that peer
    will need once it has upgraded.
    """
    if frame[:1] != bytes([VERSION]):
        return None
    with suppress(BadMessage):
        join = wire.decode(frame, _Join, VERSION)
        advice = "This group has moved to protocol version 2. Upgrade ppmars, and join again."
        return wire.encode(_Decline(join.exchange, advice), VERSION)
    advice = "protocol version 1 (it has version 2, so upgrade ppmars)"
    location = Location(int(now) + 1, (*addresses[: limits.ADDRESSES - 1], advice))
    signed = wire.sign(identity, location, VERSION)
    news = News(locations=(Signed(signed.signer, signed.body, signed.signature),))
    return wire.encode(news, VERSION)
