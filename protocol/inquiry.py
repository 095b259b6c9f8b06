"""The side of an exchange that starts it: it asks some parties, waits, and has an outcome."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, TypeAlias, TypeVar

from protocol.messages import Complain, Decline, Message, Reason, Send
from protocol.wire import BadMessage

T = TypeVar("T")


class Fault(Enum):
    """What we hold against a party, beside the reasons that it gives itself."""

    SILENT = auto()
    CHEATED = auto()
    DISPUTED = auto()
    NO_UPLOAD = auto()
    OUTDATED = auto()


Cause: TypeAlias = Reason | Fault


@dataclass(frozen=True)
class Setback:
    """The round is over. The requester plans again, without the parties named."""

    causes: Mapping[bytes, Cause]


class Inquiry(Generic[T]):
    def __init__(self, exchange: bytes, parties: Collection[bytes]) -> None:
        self.exchange = exchange
        self.waiting = set(parties)
        self.causes: dict[bytes, Cause] = {}
        self._parties = frozenset(parties)
        self._disputes: list[tuple[bytes, bytes]] = []

    def start(self) -> list[Send]:
        raise NotImplementedError

    def accept(self, sender: bytes, message: Message) -> list[Send]:
        """Handle a party's message, and take it off `waiting` when it has done its part."""
        raise NotImplementedError

    def result(self) -> T:
        """Once all have done their part."""
        raise NotImplementedError

    def receive(self, sender: bytes, message: Message) -> list[Send]:
        if sender not in self.waiting:
            return []
        try:
            return self.accept(sender, message)
        except BadMessage:
            self.give_up_on(sender, Fault.SILENT)
            return []

    def objects(self, sender: bytes, message: Message) -> None:
        """Note a refusal or a complaint. Other messages are late or repeated, and ignored."""
        if isinstance(message, Decline):
            self.give_up_on(sender, message.reason)
        elif isinstance(message, Complain):
            accused = self._parties.intersection(message.about) or {sender}
            self._disputes += [(sender, other) for other in sorted(accused)]
            self.waiting.discard(sender)

    def give_up_on(self, party: bytes, cause: Cause) -> None:
        self.waiting.discard(party)
        self.causes[party] = cause

    def lost(self, peer: bytes) -> None:
        if peer in self.waiting:
            self.give_up_on(peer, Fault.SILENT)

    @property
    def doomed(self) -> bool:
        """Whether waiting for the rest has no point."""
        return bool(self.causes)

    def outcome(self) -> T | Setback:
        """What we saw outweighs what we were told."""
        causes = self.causes or dict.fromkeys(self.waiting, Fault.SILENT) or self._settle()
        return Setback(causes) if causes else self.result()

    def _settle(self) -> dict[bytes, Cause]:
        """Leave out whoever two accuse, or else both sides, so that a lie costs its teller too."""
        accusations = Counter(accused for _, accused in self._disputes)
        out = {member for member, count in accusations.items() if count > 1}
        for pair in self._disputes:
            if out.isdisjoint(pair):
                out.update(pair)
        return dict.fromkeys(out, Fault.DISPUTED)
