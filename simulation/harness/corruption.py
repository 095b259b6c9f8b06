"""What a modified client can do: lie, send bad shares, and spoil its uploads."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from msgspec import structs

from peer.group.device import Device
from peer.usage import names
from peer.usage.profile import Profile
from protocol.messages import Message, Swap, Upload
from protocol.poll.positions import Directory, Positions
from protocol.scoring.documents import Share
from protocol.wire import sign
from sharing.keys import Identity
from simulation.harness import clear

_ALWAYS, _NEVER = 2.0, -1.0
"""Trust so far outside [0, 1] that no coin changes the vote."""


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
        """What it votes from, in place of its true trust."""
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


class SimulatedDevice(Device):
    """It has no home. Its lies go to others only: when it asks, it uses its true profile."""

    def __init__(self, key: bytes, directory: Directory) -> None:
        self.key, self.directory, self.corruption = key, directory, Corruption()
        self.use({})

    def use(self, amounts: Mapping[str, float]) -> None:
        trust = clear.trust(amounts)
        self._profile = Profile(trust, frozenset(trust), {})

    def profile(self) -> Profile:
        return self._profile

    def label(self, app: str) -> str:
        return names.label(app)

    def recommendable(self, app: str) -> bool:
        return True

    def coin_key(self, group: bytes) -> bytes:
        return self.key

    def trust(self, positions: Positions) -> dict[int, float]:
        return positions.trust(self.corruption.trust(self._profile.trust))

    def row(
        self, answers: Mapping[int, bool], catalogue: Sequence[int], positions: Positions
    ) -> list[bool]:
        lies = {at: lie > 0 for at, lie in positions.trust(self.corruption.trust({})).items()}
        return super().row({**answers, **lies}, catalogue, positions)
