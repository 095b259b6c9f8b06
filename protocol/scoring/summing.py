"""A masked sum: every holder uploads ciphertexts, and only their product means anything.

Scoring is one such sum and training is several. Masks are keyed by the X25519 secret of a pair,
by s and by the hash of the request, so members who were shown different requests make garbage.
A member uploads once for each step, in order: no mask ever covers two uploads.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from protocol import limits
from protocol.inquiry import Fault, Inquiry
from protocol.messages import (
    Collect,
    Complain,
    Decline,
    Echo,
    Knock,
    Message,
    Order,
    Product,
    Reason,
    Refused,
    Send,
    Upload,
)
from protocol.scoring.ceremony import Holder
from protocol.scoring.documents import Confirmation, Request, TrainingPlan
from protocol.scoring.rounds import Phase, Round
from protocol.wire import BadMessage, Signed
from sharing import keys, masks, paillier
from sharing.derive import Label, Randomness
from sharing.keys import Identity, OneTimeKey
from sharing.paillier import Ciphertext, PublicKey
from sharing.streams import derive

Contribute: TypeAlias = Callable[[PublicKey, bytes], Sequence[Ciphertext]]
"""From the requester's key and question to an unmasked upload. ValueError refuses the request."""


class Contributor(Holder):
    """A holder in scoring or training. The requester is one too, and contributes zeros."""

    def __init__(
        self,
        identity: Identity,
        round: Round,
        random: Randomness,
        contribute: Contribute,
        *,
        linked: bool,
    ) -> None:
        """`linked` says whether we have a link to the edge already."""
        super().__init__(identity, round, random)
        self._contribute, self._linked, self._edge = contribute, linked, round.plan.edge
        self._training = isinstance(round.plan, TrainingPlan)
        self._key = OneTimeKey(random)
        self._shared: dict[int, bytes] = {}
        self._step = 0

    def start(self) -> list[Send]:
        return super().start() + ([] if self._linked else [(self._edge, Knock(self.round.hash))])

    def rebuilt(self) -> list[Send]:
        """Confirm only once the edge can reach us."""
        if self._linked:
            return self.confirm(self._key.public)
        self.enter(Phase.LINKING)
        return []

    def awaited(self) -> list[bytes]:
        return super().awaited() if self._linked else [self._edge]

    def expire(self) -> list[Send]:
        if not self._linked:
            raise Refused(Reason.NO_EDGE)
        return super().expire()

    def receive(self, sender: bytes, message: Message) -> list[Send]:
        match message:
            case Echo() if sender == self._edge:
                self._linked = True
                return self.rebuilt() if self.phase is Phase.LINKING else []
            case Collect() if sender == self._edge and self.phase is Phase.SUMMING:
                try:
                    return [(sender, self._upload(message))]
                except (BadMessage, ValueError):
                    self.enter(Phase.OVER)
                    return [(sender, Decline(self.round.hash, Reason.BAD_REQUEST))]
        return super().receive(sender, message)

    def locked_model(self, step: int, model: bytes) -> bytes:
        """Requester: a model that holders can read and the edge cannot."""
        return keys.lock(self._model_key(step), model)

    def _model_key(self, step: int) -> bytes:
        if self.phase is not Phase.SUMMING:
            raise RuntimeError("the ceremony is not over")
        return derive(Label.MODEL, 32, self.secret, self.round.hash, step.to_bytes(8))

    def _upload(self, collect: Collect) -> Upload:
        request = collect.request.read(Request, self.round.requester)
        if request.plan != self.round.hash or request.step != self._step:
            raise BadMessage("a request is for another plan or step")
        self._shared = self._shared or self._exchange(collect.neighbours)
        key, question = PublicKey(request.modulus), request.question
        if self._training:
            question = keys.unlock(self._model_key(self._step), question) or b""
        own = self._contribute(key, question)
        if len(own) != request.ciphertexts:
            raise BadMessage("a request has the wrong size")
        upload = masks.masked(key, own, self.place, self._shared, self.secret, collect.request.hash)
        self._step += 1
        if self._step == (limits.TRAINING_STEPS if self._training else 1):
            self.enter(Phase.OVER)
        return Upload(self.round.hash, request.step, paillier.to_bytes(upload))

    def _exchange(self, signed: Sequence[Signed]) -> dict[int, bytes]:
        """The plan, not the edge, says who our neighbours are."""
        shared, holders = {}, self.round.holders
        for place, offer in zip(masks.neighbours(self.place, len(holders)), signed, strict=True):
            confirmation = offer.read(Confirmation, holders[place])
            if confirmation.plan != self.round.hash:
                raise BadMessage("a one-time key is for another plan")
            shared[place] = self._key.exchange(confirmation.one_time_key)
        return shared


class Asker(Inquiry[list[Ciphertext]]):
    """The requester's side of one masked sum."""

    def __init__(self, round: Round, order: Order) -> None:
        self._round, self._edge, self._order = round, round.plan.edge, order
        super().__init__(round.hash, [self._edge])
        self._request = order.request.peek(Request)
        self._product: list[Ciphertext] = []

    def result(self) -> list[Ciphertext]:
        return self._product

    def start(self) -> list[Send]:
        return [(self._edge, self._order)]

    def accept(self, sender: bytes, message: Message) -> list[Send]:
        if isinstance(message, Product) and message.step == self._request.step:
            try:
                self._product = paillier.from_bytes(message.ciphertexts, self._request.ciphertexts)
            except ValueError:
                raise BadMessage("a product has the wrong size") from None
            self.waiting.clear()
        elif isinstance(message, Complain):
            missing = set(self._round.holders).intersection(message.about)
            if not missing or self._round.requester in missing:
                raise BadMessage("the edge blames nobody, or us")
            self.causes.update(dict.fromkeys(missing, Fault.NO_UPLOAD))
            self.waiting.clear()
        else:
            self.objects(sender, message)
        return []
