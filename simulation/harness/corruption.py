"""What a modified client can do: lie in its answers, send bad shares, and spoil its uploads."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from peer.node.device import Device
from protocol.documents import Share
from protocol.messages import Message, Swap, Upload
from protocol.wire import sign
from sharing.keys import Identity

_ALWAYS, _NEVER = 2.0, -1.0
"""Trust so far outside [0, 1] that no coin changes the answer."""


@dataclass(frozen=True)
class Corruption:
    """With nothing set, the member is honest."""

    inflate: Collection[str] = ()
    """Apps to which it always says yes."""
    deflate: Collection[str] = ()
    """Apps to which it always says no."""
    bad_shares: bool = False
    spoil_uploads: bool = False

    def trust(self, honest: Mapping[str, float]) -> dict[str, float]:
        """What it answers from, in place of its true trust."""
        lies = dict.fromkeys(self.deflate, _NEVER) | dict.fromkeys(self.inflate, _ALWAYS)
        return {**honest, **lies}

    def meddle(self, identity: Identity, recipient: bytes, message: Message) -> Message:
        if self.bad_shares and isinstance(message, Swap):
            share = structs.replace(message.share.peek(Share), value=secrets.token_bytes(32))
            return Swap(message.exchange, sign(identity, share))
        if self.spoil_uploads and isinstance(message, Upload):
            noise = secrets.token_bytes(len(message.ciphertexts))
            return structs.replace(message, ciphertexts=noise)
        return message


@dataclass
class SimulatedDevice(Device):
    """Its lies go to others only: when it asks, it uses its true profile."""

    corruption: Corruption = Corruption()

    def answers(self, apps: Sequence[str]) -> list[bool]:
        return self._as_shown().answers(apps)

    def reports(self, seen: Mapping[str, bytes | None]) -> list[bytes]:
        return self._as_shown().reports(seen)

    def _as_shown(self) -> Device:
        own = self.profile()
        shown = replace(own, trust=self.corruption.trust(own.trust))
        return Device(self.key, lambda: shown)
