"""The line that a keeper gives a friend, and the application that the friend makes with it.

The line has a checksum, so a typo is reported as one. Its format is the same in every version of
the protocol: an invite outlives an upgrade, and an old peer gets far enough to be told to upgrade.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self

import base58
from msgspec import Meta

from ppmars.errors import Failure
from protocol import limits, names, wire
from protocol.parcels import Kind, Parcel
from protocol.wire import Addresses, BadMessage, Id, Name, Record, Signed
from sharing import keys
from sharing.derive import Label, Randomness, digest
from sharing.keys import Identity

Token = Annotated[bytes, Meta(min_length=16, max_length=16)]

_FORMAT = 1
_LONGEST = 2048
_PEER = "/p2p/"


class Application(Record, frozen=True, tag=59):
    """Sealed to the keeper."""

    applicant: Id
    """Or whoever carried it could sign it as their own."""
    token: Token
    name: Name


class Invite(Record, frozen=True, tag="I"):
    group: Name
    keeper: Id
    route: Addresses
    """The keeper's addresses, and then, if it has an edge, /p2p/ID and that edge's addresses."""
    token: Token

    @classmethod
    def of(
        cls,
        group: str,
        keeper: bytes,
        addresses: Sequence[str],
        edges: Mapping[bytes, Sequence[str]],
        token: bytes,
    ) -> Self:
        edge = next(([_PEER + names.peer_id(id), *at[:2]] for id, at in edges.items()), [])
        return cls(group, keeper, (*addresses[: limits.ADDRESSES - len(edge)], *edge), token)

    @property
    def doors(self) -> dict[bytes, list[str]]:
        """Where an application can be lodged. ValueError if the route names no peer."""
        doors = {self.keeper: (addresses := list[str]())}
        for part in self.route:
            if part.startswith(_PEER):
                addresses = doors.setdefault(names.public_key(part.removeprefix(_PEER)), [])
            else:
                addresses.append(part)
        return doors

    @property
    def code(self) -> str:
        return base58.b58encode_check(wire.encode(self, _FORMAT)).decode()

    def application(self, applicant: Identity, name: str, now: float, random: Randomness) -> Signed:
        sender, keeper = Identity(random(32)), self.keeper
        plain = wire.encode(Application(applicant.id, self.token, name))
        content = keys.lock_for(sender, keeper, plain)
        parcel = Parcel(keeper, Kind.APPLICATION, int(now), keeper, sender.id, content)
        return wire.sign(applicant, parcel)


def token_hash(token: bytes) -> bytes:
    return digest(Label.INVITE, token)


def opened(keeper: Identity, signed: Signed) -> Application:
    """Raises BadMessage."""
    parcel = signed.peek(Parcel)
    plain = len(parcel.key) == 32 and keys.unlock_from(keeper, parcel.key, parcel.content)
    application: Application = wire.decode(plain or b"", Application)
    if application.applicant != signed.signer or not keys.usable(signed.signer):
        raise BadMessage("an application is somebody else's")
    return application


def parse(code: str) -> Invite:
    """White space is ignored, because mail and chat programs fold long lines."""
    try:
        data = base58.b58decode_check("".join(code.split())[:_LONGEST])
        invite: Invite = wire.decode(data, Invite, _FORMAT)
        if all(map(keys.usable, invite.doors)):
            return invite
    except (ValueError, BadMessage):
        pass
    raise Failure(
        "This invite is mistyped or cut short. Paste the whole of it, or ask for a new one."
    )
