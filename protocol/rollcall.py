"""The exchanges outside a round: who is online, and is the edge there?"""

import secrets
from collections.abc import Callable, Collection

from protocol.group.group import Group
from protocol.messages import (
    Decline,
    Echo,
    Knock,
    Message,
    News,
    Present,
    Reason,
    RollCall,
    Send,
)
from protocol.scoring.rounds import Fault, Lead


def nonce() -> bytes:
    return secrets.token_bytes(32)


class RollCaller(Lead):
    """Finds who is online. Each side passes on what the other lacks, so all end up level."""

    def __init__(self, view: Callable[[], Group], members: Collection[bytes]) -> None:
        super().__init__(nonce(), members)
        self._view = view
        self._introduced: set[bytes] = set()
        self.present: dict[bytes, Present] = {}

    def start(self) -> list[Send]:
        call = RollCall(self.exchange, self._view().summary)
        return [(member, call) for member in self.waiting]

    def accept(self, sender: bytes, message: Message) -> list[Send]:
        if isinstance(message, Present):
            self.waiting.remove(sender)
            self.present[sender] = message
        elif message == Decline(self.exchange, Reason.STRANGER) and sender not in self._introduced:
            self._introduced.add(sender)  # its roster may be older than our joining
            group = self._view()
            call = RollCall(self.exchange, group.summary)
            return [(sender, News(group.signed_roster)), (sender, call)]
        elif isinstance(message, Decline):
            self.objects(sender, message)
        return []

    @property
    def silent(self) -> set[bytes]:
        return self.waiting | {id for id, cause in self.causes.items() if cause is Fault.SILENT}

    def again(self, members: Collection[bytes]) -> None:
        """Make `start` call these once more, and give up on the other silent ones."""
        causes = self.causes | dict.fromkeys(self.waiting, Fault.SILENT)
        self.causes = {id: cause for id, cause in causes.items() if id not in members}
        self.waiting = set(members)

    @property
    def doomed(self) -> bool:
        return False

    def news(self) -> list[Send]:
        """To send once all have answered, when our view is the newest among them."""
        group = self._view()
        return [
            (member, news)
            for member, present in self.present.items()
            if member in group.members and (news := group.news_for(present.summary)) != News()
        ]


class Knocker(Lead):
    """Finds whether an edge answers."""

    def __init__(self, edge: bytes) -> None:
        super().__init__(nonce(), [edge])
        self.echoed = False

    def start(self) -> list[Send]:
        return [(edge, Knock(self.exchange)) for edge in self.waiting]

    def accept(self, sender: bytes, message: Message) -> list[Send]:
        self.waiting.clear()
        self.echoed = isinstance(message, Echo)
        return []
