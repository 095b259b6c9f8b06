"""A roll call finds who is online, and calls each of them again until no parcel moves."""

from collections import Counter
from collections.abc import Callable, Collection

from protocol.inquiry import Fault, Inquiry
from protocol.mail.courier import Courier
from protocol.messages import Decline, Digests, Message, Present, Reason, RollCall, Send

_MOST_CALLS = 256


class RollCaller(Inquiry[dict[bytes, Present]]):
    def __init__(
        self,
        nonce: bytes,
        group: bytes,
        parties: Collection[bytes],
        courier: Courier,
        introduce: Callable[[bytes], list[Send]],
    ) -> None:
        """`introduce` gives what shows a party that we belong, if its log is older than we are."""
        super().__init__(nonce, parties)
        self._group, self._courier, self._introduce = group, courier, introduce
        self._traffic = {party: courier.traffic[party] for party in parties}
        self._compared: dict[bytes, tuple[Digests, Digests] | None] = {}
        self.replies = Counter[bytes]()
        self.present: dict[bytes, Present] = {}

    def start(self) -> list[Send]:
        call = RollCall(self.exchange, self._group, self._courier.digests)
        return [(party, call) for party in self.waiting]

    def accept(self, sender: bytes, message: Message) -> list[Send]:
        if not isinstance(message, Present | Decline):
            return []
        digests, traffic = self._courier.digests, self._courier.traffic[sender]
        sends = self._catch_up(sender, message, digests)
        self.replies[sender] += 1
        if (sends or traffic != self._traffic[sender]) and self.replies[sender] < _MOST_CALLS:
            self._traffic[sender] = traffic
            return [*sends, (sender, RollCall(self.exchange, self._group, digests))]
        if isinstance(message, Present):
            self.waiting.remove(sender)
            self.present[sender] = message
        self.objects(sender, message)
        return []

    def result(self) -> dict[bytes, Present]:
        return self.present

    @property
    def doomed(self) -> bool:
        return False

    @property
    def silent(self) -> set[bytes]:
        return {id for id, cause in self.causes.items() if cause is Fault.SILENT}

    def silence(self, parties: Collection[bytes]) -> None:
        for party in list(parties):
            self.give_up_on(party, Fault.SILENT)

    def again(self, parties: Collection[bytes]) -> None:
        """Make `start` call these once more."""
        self.causes = {id: cause for id, cause in self.causes.items() if id not in parties}
        self.waiting = set(parties)
        self.replies.clear()

    def _catch_up(self, party: bytes, reply: Present | Decline, ours: Digests) -> list[Send]:
        """Nothing is offered twice while neither side has changed."""
        compared = (ours, reply.digests) if isinstance(reply, Present) else None
        if self._compared.get(party, ()) == compared:
            return []
        self._compared[party] = compared
        if isinstance(reply, Present):
            return self._courier.offers(party, reply.digests)
        return self._introduce(party) if reply.reason is Reason.STRANGER else []
