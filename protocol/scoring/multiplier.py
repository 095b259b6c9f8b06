"""The edge's part in scoring: ask each holder for its upload, and return the product (promise 1).

It holds no catalogue or secret, and keeps nothing of a request once that ends. It runs
in `edge-sp`, and in a requester's own node when no edge is to be found.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

from protocol.limits import Pace, RateLimit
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
from protocol.scoring.documents import Confirmation, Request
from protocol.wire import BadMessage
from sharing import masks, paillier
from sharing.paillier import Ciphertext, PublicKey


@dataclass(frozen=True)
class Ending:
    """All that the edge may tell its operator about a request."""

    outcome: str
    group: bytes
    cohort: int
    seconds: float


@dataclass
class _Sum:
    group: bytes
    requester: bytes
    step: int
    key: PublicKey
    cohort: int
    waiting: set[bytes]
    product: list[Ciphertext]
    started: float
    deadline: float


class Multiplier:
    def __init__(
        self,
        pace: Pace,
        serves: Callable[[bytes, Collection[bytes]], bool] = lambda *_: True,
        ended: Callable[[Ending], None] = lambda _: None,
        linked: Callable[[bytes], bool] = lambda _: True,
    ) -> None:
        """`serves` says whether these are all members of a group that it serves."""
        self._pace, self._serves, self._ended, self._linked = pace, serves, ended, linked
        self._rate = RateLimit(pace.plans_a_minute)
        self._sums: dict[bytes, _Sum] = {}

    @property
    def requests(self) -> int:
        return len(self._sums)

    @property
    def deadline(self) -> float:
        return min((sum.deadline for sum in self._sums.values()), default=math.inf)

    def receive(self, sender: bytes, message: Message, now: float) -> list[Send]:
        match message:
            case Knock():
                return [(sender, Echo(message.exchange))]
            case Order():
                return self._order(sender, message, now)
            case Upload() | Decline():
                return self._upload(sender, message, now)
        raise BadMessage("not a message for an edge")

    def lost(self, peer: bytes, now: float) -> list[Send]:
        owed = [plan for plan, sum in self._sums.items() if peer in (sum.requester, *sum.waiting)]
        return [self._fail(plan, [peer], now) for plan in owed]

    def expire(self, now: float) -> list[Send]:
        late = [plan for plan, sum in self._sums.items() if sum.deadline <= now]
        return [self._fail(plan, self._sums[plan].waiting, now) for plan in late]

    def _order(self, requester: bytes, order: Order, now: float) -> list[Send]:
        group, cohort = order.group, len(order.confirmations)
        try:
            self._open(group, requester, order, now)
        except Refused as refusal:
            self._ended(Ending(refusal.reason.name.lower(), group, cohort, 0.0))
            return [(requester, Decline(order.exchange, refusal.reason))]
        keys = order.confirmations
        if absent := [own.signer for own in keys if not self._linked(own.signer)]:
            return [self._fail(order.exchange, absent, now)]
        rings = (tuple(keys[i] for i in masks.neighbours(place, cohort)) for place in range(cohort))
        return [
            (own.signer, Collect(order.exchange, order.request, ring))
            for own, ring in zip(keys, rings, strict=True)
        ]

    def _open(self, group: bytes, requester: bytes, order: Order, now: float) -> None:
        holders = {signed.signer for signed in order.confirmations}
        if not self._serves(group, {requester, *holders}):
            raise Refused(Reason.NOT_SERVED)
        request = order.request.read(Request, requester)
        # A requester has one request at a time, so a new one ends its last.
        others = {plan: sum for plan, sum in self._sums.items() if sum.requester != requester}
        if len(others) >= self._pace.rounds or not self._rate.allows(requester, now):
            raise Refused(Reason.BUSY)
        plans = {signed.read(Confirmation, signed.signer).plan for signed in order.confirmations}
        if (
            {request.plan, *plans} != {order.exchange}
            or order.exchange in others
            or len(holders) < len(order.confirmations)
            or requester not in holders
        ):
            raise Refused(Reason.BAD_REQUEST)
        try:
            key = PublicKey(request.modulus)
        except ValueError:
            raise Refused(Reason.BAD_REQUEST) from None
        ones = [key.unhidden(0)] * request.ciphertexts
        deadline = now + 2 * self._pace.wait(len(holders))
        opened = _Sum(
            group, requester, request.step, key, len(holders), holders, ones, now, deadline
        )
        self._sums = others | {order.exchange: opened}

    def _upload(self, sender: bytes, message: Upload | Decline, now: float) -> list[Send]:
        plan = message.exchange
        sum = self._sums.get(plan)
        if sum is None or sender not in sum.waiting:
            return []
        size = len(sum.product) * paillier.CIPHERTEXT_BYTES
        if not isinstance(message, Upload) or (message.step, len(message.ciphertexts)) != (
            sum.step,
            size,
        ):
            return [self._fail(plan, [sender], now)]
        upload = paillier.from_bytes(message.ciphertexts, len(sum.product))
        sum.product = [sum.key.product(pair) for pair in zip(sum.product, upload, strict=True)]
        sum.waiting.remove(sender)
        if sum.waiting:
            return []
        self._end(plan, "done", now)
        return [(sum.requester, Product(plan, sum.step, paillier.to_bytes(sum.product)))]

    def _fail(self, plan: bytes, missing: Collection[bytes], now: float) -> Send:
        return self._end(plan, "dropout", now).requester, Complain(plan, tuple(missing))

    def _end(self, plan: bytes, outcome: str, now: float) -> _Sum:
        sum = self._sums.pop(plan)
        self._ended(Ending(outcome, sum.group, sum.cohort, now - sum.started))
        return sum
