"""An edge: a post office, and a multiplier and a switchboard for the members whom that serves."""

from collections.abc import Callable

from protocol.mail.office import PostOffice
from protocol.messages import Apply, Forward, Message, Offer, Post, RollCall, Send, Want
from protocol.scoring.multiplier import Multiplier
from protocol.switchboard import Switchboard


class Edge:
    def __init__(
        self,
        office: PostOffice,
        multiplier: Multiplier,
        is_crowded: Callable[[bytes], bool] = lambda _: False,
    ) -> None:
        self.office, self.multiplier = office, multiplier
        self.switchboard = Switchboard(office.connects, is_crowded)

    @property
    def deadline(self) -> float:
        return self.multiplier.deadline

    def receive(self, sender: bytes, message: Message, now: float) -> list[Send]:
        match message:
            case RollCall() | Offer() | Want() | Post():
                return self.office.receive(sender, message, now)
            case Apply():
                return self.office.lodge(sender, message)
            case Forward():
                return self.switchboard.forward(sender, message)
        return self.multiplier.receive(sender, message, now)

    def lost(self, peer: bytes, now: float) -> list[Send]:
        self.office.lost(peer)
        return self.multiplier.lost(peer, now) + self.switchboard.lost(peer)

    def expire(self, now: float) -> list[Send]:
        return self.multiplier.expire(now)
