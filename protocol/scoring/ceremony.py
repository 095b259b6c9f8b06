"""The ceremony: holders come to share a fresh secret s, by Shamir (T, L), peer to peer.

The dealer sends each holder its share. Each holder passes its own to the next T - 1 on the ring,
so each ends with T. Shares are signed: one that fails its commitment proves who sent it, and the
requester judges such evidence itself rather than take anyone's word. s stays in memory.
"""

from collections.abc import Sequence
from contextlib import suppress

from protocol.inquiry import Fault, Inquiry, Setback
from protocol.messages import Complain, Confirm, Message, Propose, Send, Swap
from protocol.scoring.documents import Commitment, Confirmation, Share
from protocol.scoring.rounds import TRANSITIONS, Phase, Round
from protocol.wire import BadMessage, Signed, sign
from sharing import commitments, shamir
from sharing.derive import Label, Randomness, below, digest
from sharing.keys import Identity


def fingerprint(round: Round, secret: int) -> bytes:
    return digest(Label.FINGERPRINT, round.hash, _element(secret))


def deal(dealer: Identity, round: Round, random: Randomness) -> list[Send]:
    secret = below(random, shamir.PRIME)
    values = list(map(_element, shamir.split(secret, round.threshold, len(round.holders), random)))
    root, paths = commitments.commit(values)
    commitment = sign(dealer, Commitment(round.hash, root, fingerprint(round, secret)))
    shares = [Share(round.hash, commitment, i, y, tuple(paths[i])) for i, y in enumerate(values)]
    return [(round.holders[s.place], Swap(round.hash, sign(dealer, s))) for s in shares]


class Holder:
    """A member's side of the ceremony. `summing.Contributor` goes on from there."""

    def __init__(self, identity: Identity, round: Round, random: Randomness) -> None:
        self.identity, self.round, self._random = identity, round, random
        self.place = round.holders.index(identity.id)
        self.phase = Phase.SHARING
        self.secret = b""
        self.cheat: bytes | None = None
        """A member who sent us a bad share."""
        self._shares: dict[int, tuple[Share, Signed]] = {}
        self._commitments: dict[Signed, Commitment] = {}
        self._sources = {self._at(-step): self._holder(-step) for step in range(1, round.threshold)}
        self._sources[self.place] = round.plan.dealer

    def enter(self, phase: Phase) -> None:
        if phase not in TRANSITIONS[self.phase]:
            raise RuntimeError(f"a round cannot go from {self.phase.name} to {phase.name}")
        self.phase = phase

    def start(self) -> list[Send]:
        is_dealer = self.identity.id == self.round.plan.dealer
        return deal(self.identity, self.round, self._random) if is_dealer else []

    def receive(self, sender: bytes, message: Message) -> list[Send]:
        if self.phase is Phase.SHARING and isinstance(message, Swap):
            return self._take(sender, message.share)
        return []

    def rebuilt(self) -> list[Send]:
        """Called once s is known, to enter the next phase."""
        raise NotImplementedError

    def confirm(self, one_time_key: bytes) -> list[Send]:
        self.enter(Phase.SUMMING)
        held = fingerprint(self.round, int.from_bytes(self.secret))
        confirmation = sign(self.identity, Confirmation(self.round.hash, held, one_time_key))
        return [(self.round.requester, Confirm(self.round.hash, confirmation))]

    def awaited(self) -> list[bytes]:
        """The members who owe us a message now. Nobody, while it is the requester's turn."""
        if self.place not in self._shares:
            return [self.round.plan.dealer]
        return [source for at, source in self._sources.items() if at not in self._shares]

    def expire(self) -> list[Send]:
        awaited = self.awaited()
        self.enter(Phase.OVER)
        return self._complain(awaited) if awaited else []

    def _take(self, sender: bytes, signed: Signed) -> list[Send]:
        share = signed.peek(Share)  # the link vouches for the sender
        if self._sources.get(share.place) != sender or share.place in self._shares:
            return []
        if not _valid(self.round, share, self._commitments):
            self.cheat = sender
            return self._complain([sender], [signed])
        self._shares[share.place] = share, signed
        sends: list[Send] = []
        if share.place == self.place:
            swap = Swap(self.round.hash, sign(self.identity, share))
            sends = [(self._holder(step), swap) for step in range(1, self.round.threshold)]
        return sends + self._rebuild() if len(self._shares) == self.round.threshold else sends

    def _rebuild(self) -> list[Send]:
        shares, evidence = zip(*self._shares.values(), strict=True)
        if len(self._commitments) > 1:  # no shares: the others may hold the secret of one deal
            return self._complain([self.round.plan.dealer], list(self._commitments)[:2])
        secret = _secret(self.round, shares)
        if secret is None:
            return self._complain([self.round.plan.dealer], evidence)
        self.secret = _element(secret)
        return self.rebuilt()

    def _complain(self, about: Sequence[bytes], evidence: Sequence[Signed] = ()) -> list[Send]:
        self.enter(Phase.OVER)
        return [(self.round.requester, Complain(self.round.hash, tuple(about), tuple(evidence)))]

    def _at(self, step: int) -> int:
        return (self.place + step) % len(self.round.holders)

    def _holder(self, step: int) -> bytes:
        return self.round.holders[self._at(step)]


class Convener(Inquiry[tuple[Signed, ...]]):
    """The requester's side: it stops unless every holder confirms the same secret."""

    def __init__(self, round: Round) -> None:
        super().__init__(round.hash, round.holders)
        self._round = round
        self._fingerprints: dict[bytes, bytes] = {}
        self._confirmations: dict[bytes, Signed] = {}

    def start(self) -> list[Send]:
        """The dealer hears last, so that few shares overtake the plan."""
        proposal = Propose(self.exchange, self._round.signed)
        order = sorted(self._round.holders, key=self._round.plan.dealer.__eq__)
        return [(holder, proposal) for holder in order]

    def accept(self, sender: bytes, message: Message) -> list[Send]:
        if isinstance(message, Confirm):
            confirmation = message.confirmation.read(Confirmation, sender)
            if confirmation.plan != self.exchange:
                raise BadMessage("a confirmation does not fit the plan")
            self.waiting.remove(sender)
            self._confirmations[sender] = message.confirmation
            self._fingerprints[sender] = confirmation.fingerprint
        elif isinstance(message, Complain) and (cheat := culprit(self._round, message.evidence)):
            self.give_up_on(cheat, Fault.CHEATED)
        else:
            self.objects(sender, message)
        return []

    def result(self) -> tuple[Signed, ...]:
        """The holders' confirmations, in their order."""
        return tuple(self._confirmations[holder] for holder in self._round.holders)

    def outcome(self) -> tuple[Signed, ...] | Setback:
        dealer = self._round.plan.dealer
        # Whoever was dealt nothing had nothing to pass on: that dispute is with the dealer alone.
        undealt = {accuser for accuser, accused in self._disputes if accused == dealer} - {dealer}
        self._disputes = [pair for pair in self._disputes if pair[1] not in undealt]
        if dealt := self._fingerprints.get(dealer):
            self._disputes += [(h, dealer) for h, own in self._fingerprints.items() if own != dealt]
        return super().outcome()


def culprit(round: Round, evidence: Sequence[Signed]) -> bytes | None:
    """Whom these signed shares or commitments prove to have cheated in this round, if anyone."""
    shares, known = {}, dict[Signed, Commitment]()
    with suppress(BadMessage):
        deals = {signed.read(Commitment, round.plan.dealer) for signed in evidence[:2]}
        if len(deals) == 2 and {deal.plan for deal in deals} == {round.hash}:
            return round.plan.dealer
    for signed in evidence[: round.threshold]:
        try:
            share = signed.read(Share, signed.signer)
        except BadMessage:
            return None
        if share.plan != round.hash or signed.signer not in round.holders:
            return None
        if not _valid(round, share, known):
            return signed.signer
        shares[share.place] = share
    if len(shares) == round.threshold and _secret(round, list(shares.values())) is None:
        return round.plan.dealer
    return None


def _valid(round: Round, share: Share, known: dict[Signed, Commitment]) -> bool:
    """Whether the dealer committed to this share. `known` saves checking a signature twice."""
    if share.commitment not in known:
        try:
            known[share.commitment] = share.commitment.read(Commitment, round.plan.dealer)
        except BadMessage:
            return False
    commitment = known[share.commitment]
    return share.plan == commitment.plan == round.hash and commitments.committed(
        commitment.root, share.place, share.value, share.path
    )


def _secret(round: Round, shares: Sequence[Share]) -> int | None:
    """The secret behind T valid shares, or None if the dealer dealt them from no single one."""
    secret = shamir.rebuild({share.place + 1: int.from_bytes(share.value) for share in shares})
    promised = {share.commitment.peek(Commitment).fingerprint for share in shares}
    return secret if promised == {fingerprint(round, secret)} else None


def _element(number: int) -> bytes:
    return number.to_bytes(shamir.ELEMENT_BYTES)
