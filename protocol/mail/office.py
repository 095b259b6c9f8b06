"""The edge's post office: it stores and forwards parcels that it cannot read (promise 1).

It learns of a group from its keeper's notice, serves those whom that names, and tells the members
who are linked to it what has come.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from protocol.group.notice import Notice
from protocol.mail.courier import Courier
from protocol.mail.mailbox import Mailbox, Rules, Shelf
from protocol.messages import Apply, Decline, Offer, Post, Present, Reason, RollCall, Send, Want
from protocol.parcels import Kind, Parcel, Slip
from protocol.wire import BadMessage, Signed


@dataclass(frozen=True)
class Quota:
    """In bytes. `parcels.ALLOWANCES` bounds each member."""

    group: int = 1 << 30
    total: int = 4 << 30
    groups: int = 1024


class PostOffice:
    def __init__(
        self,
        shelf: Callable[[bytes], Shelf],
        stored: Iterable[bytes],
        allowed: Collection[bytes] | None,
        quota: Quota,
        patience: float,
    ) -> None:
        """`stored` are the groups that have a shelf already. With no `allowed`, all are served."""
        self._shelf, self._allowed, self._quota, self._patience = shelf, allowed, quota, patience
        self._counters: dict[bytes, _Counter] = {}
        for group in filter(self._allows, stored):
            self._open(group)

    @property
    def size(self) -> int:
        return sum(counter.mailbox.size for counter in self._counters.values())

    def serves(self, group: bytes, members: Iterable[bytes]) -> bool:
        counter = self._counters.get(group)
        return bool(counter and all(member in counter.mailbox.rules.members for member in members))

    def connects(self, group: bytes, members: Collection[bytes]) -> bool:
        """Anyone can found a group that lists a stranger, so each must have called its roll."""
        return self.serves(group, members) and self._counters[group].callers.keys() >= set(members)

    def receive(
        self, sender: bytes, message: RollCall | Offer | Want | Post, now: float
    ) -> list[Send]:
        counter = self._counters.get(message.group)
        if isinstance(message, RollCall):
            if counter:
                return counter.answer(sender, message)
            return [(sender, Decline(message.exchange, self._refusal(message.group)))]
        if isinstance(message, Post) and not counter:
            return self._enrol(sender, message, now)
        return counter.receive(sender, message, now) if counter else []

    def lodge(self, newcomer: bytes, request: Apply) -> list[Send]:
        keeper = request.application.peek(Parcel).group
        for counter in self._counters.values():
            if counter.notice and keeper in counter.notice.keepers:
                relayed = counter.courier.lodge(newcomer, request)
                return [*relayed, (newcomer, counter.courier.verdict(newcomer, request))]
        return [(newcomer, Decline(request.exchange, Reason.NOT_SERVED))]

    def lost(self, peer: bytes) -> None:
        for counter in self._counters.values():
            counter.courier.lost(peer)
            counter.callers.pop(peer, None)

    def _allows(self, group: bytes) -> bool:
        return self._allowed is None or group in self._allowed

    def _refusal(self, group: bytes) -> Reason:
        if not self._allows(group):
            return Reason.NOT_SERVED
        full = len(self._counters) >= self._quota.groups or self.size >= self._quota.total
        return Reason.FULL if full else Reason.STRANGER

    def _enrol(self, sender: bytes, post: Post, now: float) -> list[Send]:
        notice = Notice.read(post.parcel)
        fits = post.parcel.peek(Parcel).group == post.group and sender in notice.members
        if not fits or self._refusal(post.group) is not Reason.STRANGER:
            return []
        return self._open(post.group).receive(sender, post, now)

    def _open(self, group: bytes) -> "_Counter":
        mailbox = Mailbox(self._shelf(group))

        def room(slip: Slip) -> bool:
            quota = self._quota
            return mailbox.growth(slip) <= min(quota.group - mailbox.size, quota.total - self.size)

        self._counters[group] = _Counter(group, mailbox, self._patience, room)
        return self._counters[group]


class _Counter:
    """One group's mail."""

    def __init__(
        self, group: bytes, mailbox: Mailbox, patience: float, room: Callable[[Slip], bool]
    ) -> None:
        self.mailbox, self._has_room = mailbox, room
        self.courier = Courier(group, mailbox, patience, self._relay, room=self._room)
        self.callers: dict[bytes, set[Kind]] = {}
        """The linked members, and the kinds that each carries."""
        self.notice: Notice | None = None
        self._recency, self._full = (0, b""), False
        held = [self._take(signed) for signed in mailbox.parcels(mailbox.slips(Kind.NOTICE))]
        # Only the rules of the last apply: those of an earlier one would throw mail away.
        if taken := [rules for rules in held if rules]:
            mailbox.follow(taken[-1])

    def answer(self, caller: bytes, call: RollCall) -> list[Send]:
        if caller in self.mailbox.rules.members:
            carried = zip(Kind, call.digests, strict=True)
            self.callers[caller] = {kind for kind, digest in carried if digest}
        present, self._full = Present(call.exchange, self.courier.digests, self._full), False
        return self.courier.answer(caller, call, present)

    def receive(self, sender: bytes, message: Offer | Want | Post, now: float) -> list[Send]:
        """A notice takes effect before it is kept, as it may be what names its own signer.

        One that has no effect is not kept, or it could have one after a restart.
        """
        if isinstance(message, Post) and message.parcel.peek(Parcel).kind is Kind.NOTICE:
            if message.parcel.peek(Parcel).group != message.group:
                raise BadMessage("a notice is of another group")
            if not (rules := self._take(message.parcel)):
                return []
            self.mailbox.follow(rules)
        return self.courier.receive(sender, message, now)

    def _take(self, signed: Signed) -> Rules | None:
        """The rules of a notice, if it is now the one in force."""
        try:
            notice, slip = Notice.read(signed), Slip.of(signed, signed.peek(Parcel))
        except BadMessage:  # members pass on notices that they have not checked
            return None
        if old := self.notice:
            level = (notice.succession, notice.number) == (old.succession, old.number)
            if not notice.supersedes(old) or (level and slip.recency < self._recency):
                return None
        self.notice, self._recency = notice, slip.recency
        return _rules(notice, slip)

    def _room(self, slip: Slip) -> bool:
        """A notice always has room, since it may be what frees some."""
        fits = slip.kind is Kind.NOTICE or self._has_room(slip)
        self._full |= not fits
        return fits

    def _relay(self, sender: bytes, slip: Slip) -> list[Send]:
        if slip.kind in (Kind.NOTICE, Kind.LOCATION):  # these can wait for a roll call
            return []
        takers = (m for m, kinds in self.callers.items() if slip.kind in kinds and m != sender)
        return [send for member in takers for send in self.courier.offer(member, [slip])]


def _rules(notice: Notice, slip: Slip) -> Rules:
    members, former = frozenset(notice.members), dict(notice.former)
    pinned, refused = frozenset([slip.hash, *notice.pinned]), frozenset(notice.refused)
    return Rules(slip.author, members, former, pinned, refused)
