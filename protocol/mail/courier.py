"""How two mailboxes come level. Members and edges run the same courier.

    RollCall (my digests) -> Offer (slips of the kinds that differ), Present (its digests)
    Offer -> Want -> Post

Parcels are signed, so it matters little who brings them, and much who may read them. A member or
one of our edges may; someone who was removed gets the log up to the entry that says so; and a
newcomer gets the entry that admits it.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from protocol import limits
from protocol.mail.mailbox import Mailbox
from protocol.messages import (
    Apply,
    Decline,
    Digests,
    Lodged,
    Message,
    Offer,
    Post,
    Present,
    Reason,
    RollCall,
    Send,
    Want,
    Welcome,
)
from protocol.parcels import Kind, Parcel, Slip
from protocol.wire import BadMessage, Signed

BURST = 16 << 20
"""The bytes that are asked for at once. The rest waits for the next roll call."""

_SLIPS_AN_OFFER = 4096


class Courier:
    def __init__(
        self,
        group: bytes,
        mailbox: Mailbox,
        patience: float,
        arrived: Callable[[bytes, Slip], Iterable[Send]],
        serves: Callable[[bytes], bool] = lambda _: False,
        room: Callable[[Slip], bool] = lambda _: True,
    ) -> None:
        """`arrived` hears who brought each new parcel. `serves` tells our edges from strangers."""
        self._group, self._mailbox, self._patience = group, mailbox, patience
        self._arrived, self._serves, self._room = arrived, serves, room
        self._awaited: dict[bytes, tuple[bytes, float]] = {}
        """Parcels on their way, so that no two peers send the same: from whom, and until when.

        Each is awaited only once, or a peer could keep it from us by offering it again and again.
        """
        self.traffic = Counter[bytes]()
        """For each linked peer, a number that grows when a parcel moves either way."""

    @property
    def digests(self) -> Digests:
        kinds = self._mailbox.rules.kinds
        return tuple(self._mailbox.digest(kind) if kind in kinds else None for kind in Kind)

    def answer(self, caller: bytes, call: RollCall, present: Present) -> list[Send]:
        offers = self.offers(caller, call.digests)
        if self._trusts(caller):
            return [*offers, (caller, present)]
        reason = Reason.REMOVED if caller in self._mailbox.rules.former else Reason.STRANGER
        return [*offers, (caller, Decline(call.exchange, reason))]

    def offers(self, peer: bytes, theirs: Digests) -> list[Send]:
        """All that we hold of each kind in which the peer differs from us."""
        mailbox = self._mailbox
        kinds = (k for k, d in zip(Kind, theirs, strict=True) if d not in (None, mailbox.digest(k)))
        return self.offer(peer, (slip for kind in kinds for slip in mailbox.slips(kind)))

    def offer(self, peer: bytes, slips: Iterable[Slip]) -> list[Send]:
        if not (self._trusts(peer) or peer in self._mailbox.rules.former):
            return []
        shown = sorted(
            (s for s in slips if self._shows(peer, s)), key=lambda s: (s.kind, s.version)
        )
        starts = range(0, len(shown), _SLIPS_AN_OFFER)
        return [(peer, Offer(self._group, tuple(shown[i : i + _SLIPS_AN_OFFER]))) for i in starts]

    def receive(self, sender: bytes, message: Offer | Want | Post, now: float) -> list[Send]:
        match message:
            case Offer():
                return self._want(sender, message.slips, now)
            case Want():
                held = filter(None, map(self._mailbox.slip, dict.fromkeys(message.hashes)))
                slips = _burst(slip for slip in held if self._shows(sender, slip))
                self.traffic[sender] += len(slips)
                return [(sender, Post(self._group, self._mailbox.read(s.hash))) for s in slips]
            case Post():
                return self._take(sender, message.parcel, now)

    def lodge(self, newcomer: bytes, request: Apply) -> list[Send]:
        slip = self._checked(request.application)
        if (slip.kind, slip.author) != (Kind.APPLICATION, newcomer):
            raise BadMessage("an application is somebody else's")
        try:
            return self._keep(newcomer, slip, request.application)
        except OSError:  # silence would read as a keeper who is away
            return [(newcomer, Decline(request.exchange, Reason.BROKEN))]

    def verdict(self, newcomer: bytes, request: Apply) -> Message:
        """What has become of an application."""
        mailbox, hash = self._mailbox, request.application.hash
        if newcomer in mailbox.rules.former:
            return Decline(request.exchange, Reason.REMOVED)
        for slip in mailbox.slips(Kind.ENTRY):
            if slip.topic == newcomer and slip.hash in mailbox.rules.pinned:
                return Welcome(request.exchange, mailbox.read(slip.hash))
        if hash in mailbox or newcomer in mailbox.rules.members:
            return Lodged(request.exchange)
        # An invite ends with its keeper's reign.
        if (
            hash in mailbox.rules.refused
            or request.application.peek(Parcel).topic != mailbox.rules.keeper
        ):
            return Decline(request.exchange, Reason.BAD_INVITE)
        return Decline(request.exchange, Reason.NOT_SERVED)

    def lost(self, peer: bytes) -> None:
        del self.traffic[peer]
        self._awaited |= {h: (peer, 0.0) for h, due in self._awaited.items() if due[0] == peer}

    def _trusts(self, peer: bytes) -> bool:
        return peer in self._mailbox.rules.members or self._serves(peer)

    def _shows(self, peer: bytes, slip: Slip) -> bool:
        removal = self._mailbox.rules.former.get(peer, -1)
        return self._trusts(peer) or (slip.kind is Kind.ENTRY and slip.version <= removal)

    def _welcome(self, sender: bytes, slip: Slip) -> bool:
        """A stranger may be a new member, and bring the entry that says so."""
        heard = self._trusts(sender) or slip.kind in (Kind.ENTRY, Kind.NOTICE)
        return heard and self._mailbox.wants(slip) and self._room(slip)

    def _want(self, sender: bytes, offered: Sequence[Slip], now: float) -> list[Send]:
        def overdue(slip: Slip) -> bool:
            return self._awaited.get(slip.hash, (b"", now))[1] <= now

        slips = _burst(slip for slip in offered if self._welcome(sender, slip) and overdue(slip))
        if not slips:
            return []
        if len(self._awaited) > limits.ARRAY_ITEMS:
            self._awaited.clear()
        if self._trusts(sender):
            for slip in slips:
                self._awaited.setdefault(slip.hash, (sender, now + self._patience))
        self.traffic[sender] += 1
        return [(sender, Want(self._group, tuple(slip.hash for slip in slips)))]

    def _take(self, sender: bytes, signed: Signed, now: float) -> list[Send]:
        sends = []
        slip = None if signed.hash in self._mailbox else self._checked(signed)
        if slip and self._welcome(sender, slip):
            # If the disk is full, this stays, and the parcel is not fetched again at once.
            self._awaited[slip.hash] = sender, now + self._patience
            sends = self._keep(sender, slip, signed)
        self._awaited.pop(signed.hash, None)
        return sends

    def _keep(self, sender: bytes, slip: Slip, signed: Signed) -> list[Send]:
        if not (self._mailbox.wants(slip) and self._room(slip)):
            return []
        sends: list[Send] = []
        self._mailbox.put(slip, signed, lambda: sends.extend(self._arrived(sender, slip)))
        self.traffic[sender] += 1
        return sends

    def _checked(self, signed: Signed) -> Slip:
        parcel = signed.read(Parcel, signed.signer)
        if parcel.group != (parcel.topic if parcel.kind is Kind.APPLICATION else self._group):
            raise BadMessage("a parcel is of another group")
        return Slip.of(signed, parcel)


def _burst(slips: Iterable[Slip]) -> list[Slip]:
    taken, size = [], 0
    for slip in slips:
        if (size := size + slip.size) > BURST:
            break
        taken.append(slip)
    return taken
