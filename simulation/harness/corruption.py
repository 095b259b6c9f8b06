"""What a modified client can do: lie, and send bad ballots, releases, shares or uploads."""

import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from peer.group.device import Device
from peer.group.state import State
from peer.usage import names
from peer.usage.profile import Profile
from protocol.group.terms import Term
from protocol.messages import Message, Swap, Upload
from protocol.poll.ballots import Ballot, Poll, Release
from protocol.poll.positions import Directory, Positions
from protocol.scoring.documents import Share
from protocol.wire import sign
from sharing import field
from sharing.ballots import BITS, MOST
from sharing.derive import Randomness
from sharing.keys import Identity
from simulation.harness import clear


@dataclass(frozen=True)
class Corruption:
    """With nothing set, the member is honest."""

    inflate: Collection[str] = ()
    """Apps to which it always says yes."""
    deflate: Collection[str] = ()
    """Apps to which it always says no."""
    bad_shares: bool = False
    spoil_uploads: bool = False
    bad_ballots: bool = False
    """Each yes in its ballots counts twice."""
    false_releases: bool = False

    def lies(self, positions: Positions) -> dict[int, bool]:
        said = dict.fromkeys(self.deflate, False) | dict.fromkeys(self.inflate, True)
        return {positions.of(app): yes for app, yes in said.items()}

    def yeses(self, honest: Iterable[int], positions: Positions) -> list[int]:
        """What it casts. Its true votes stay as they are, so it can be honest again."""
        lies = self.lies(positions)
        claimed = [position for position, yes in lies.items() if yes]
        return [*claimed, *(position for position in honest if position not in lies)][:MOST]

    def meddle(self, identity: Identity, recipient: bytes, message: Message) -> Message:
        if self.bad_shares and isinstance(message, Swap):
            share = structs.replace(message.share.peek(Share), value=secrets.token_bytes(32))
            return Swap(message.exchange, sign(identity, share))
        if self.spoil_uploads and isinstance(message, Upload):
            noise = secrets.token_bytes(len(message.ciphertexts))
            return structs.replace(message, ciphertexts=noise)
        return message


@dataclass(frozen=True)
class _CorruptPoll(Poll):
    corruption: Corruption
    positions: Positions

    def cast(
        self, voter: bytes, version: int, yeses: Collection[int], random: Randomness
    ) -> Ballot:
        yeses = self.corruption.yeses(yeses, self.positions)
        if not self.corruption.bad_ballots:
            return super().cast(voter, version, yeses, random)
        length, spare = self.term.length, MOST - 2 * len(yeses)
        bits = {length + bit: spare >> bit & 1 for bit in range(BITS)}
        row = field.row(length + BITS, dict.fromkeys(yeses, 2) | bits)
        return Ballot(*self.bench.share(self.context(voter, version), row, random))

    def release(self, *arguments: Any, **options: Any) -> Release:
        honest = super().release(*arguments, **options)
        if not self.corruption.false_releases:
            return honest
        row = field.from_bytes(honest.row, self.term.length)
        return structs.replace(honest, row=field.to_bytes(field.reduced(row + 1)))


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

    def poll(self, state: State, term: Term) -> Poll:
        """In the place of `State.poll`."""
        positions = Positions(self.directory, term.length)
        return _CorruptPoll(state.group, term, state.log.keyring, self.corruption, positions)

    def row(
        self, answers: Mapping[int, bool], catalogue: Sequence[int], positions: Positions
    ) -> list[bool]:
        return super().row({**answers, **self.corruption.lies(positions)}, catalogue, positions)
