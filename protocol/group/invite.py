"""The line that a founder gives a friend. It has a checksum, so a typo is reported as one."""

from typing import Annotated

import base58
from msgspec import Meta

from ppmars.errors import Failure
from protocol import wire
from protocol.documents import Addresses, Name
from protocol.wire import BadMessage, Id, Record

_LONGEST = 2048


class Invite(Record, frozen=True, tag="I"):
    group: Name
    founder: Id
    addresses: Addresses
    token: Annotated[bytes, Meta(min_length=16, max_length=16)]

    @property
    def code(self) -> str:
        return base58.b58encode_check(wire.encode(self)).decode()


def parse(code: str) -> Invite:
    """White space is ignored, because mail and chat programs fold long lines."""
    try:
        data = base58.b58decode_check("".join(code.split())[:_LONGEST])
        invite: Invite = wire.decode(data, Invite)
    except (ValueError, BadMessage):
        raise Failure(
            "This invite is mistyped or cut short. Paste the whole of it, or ask for a new one."
        ) from None
    return invite
