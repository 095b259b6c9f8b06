"""A round is one plan and all that follows from it. Here is what every role in it shares.

    roll call   RollCall -> Present
    ceremony    Propose -> Swap (dealer to holders, then between neighbours) -> Confirm
    census      Proceed -> Batch (to the dealer) and Checksum -> Pile
    masked sum  Order (to the edge) -> Collect -> Upload -> Product

A round that meets any setback is never resumed: the requester plans again, with fresh keys.
"""

import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Self, TypeAlias

from protocol.documents import Plan, Purpose
from protocol.group.group import Group
from protocol.messages import Complain, Decline, Message, Reason, Refused, Send
from protocol.wire import BadMessage, Signed, sign
from sharing.keys import Identity


@dataclass(frozen=True)
class Round:
    signed: Signed
    plan: Plan
    holders: Sequence[bytes]
    """In roster order, which is also their order on the ring."""
    group: Group

    @classmethod
    def planned(
        cls,
        requester: Identity,
        group: Group,
        purpose: Purpose,
        holders: Collection[bytes],
        dealer: bytes,
        *,
        sealing_key: bytes | None = None,
        edge: tuple[bytes | None, Sequence[str]] = (None, ()),
    ) -> Self:
        chosen = set(holders)
        bits = sum(1 << place for place, id in enumerate(group.members) if id in chosen)
        plan = Plan(
            purpose,
            group.id,
            group.roster.version,
            secrets.token_bytes(32),
            dealer,
            bits.to_bytes(-(-len(group.members) // 8)),
            group.catalogue_hash,
            sealing_key,
            edge[0],
            tuple(edge[1]),
        )
        return cls(sign(requester, plan), plan, [id for id in group.members if id in chosen], group)

    @classmethod
    def checked(cls, member: bytes, group: Group, requester: bytes, signed: Signed) -> Self:
        """A member's checks on a plan that came from `requester`. Raises Refused."""
        if requester not in group.members:
            raise Refused(Reason.STRANGER)
        plan = signed.read(Plan, requester)
        if plan.roster != group.roster.version or plan.catalogue != group.catalogue_hash:
            raise Refused(Reason.STALE)
        bits = int.from_bytes(plan.holders)
        places = f"{bits:b}"[::-1]
        holders = [id for id, bit in zip(group.members, places, strict=False) if bit == "1"]
        if plan.purpose is Purpose.CENSUS:
            roles_fit = all([requester not in holders, plan.sealing_key, not plan.edge])
        else:
            roles_fit = all([requester in holders, plan.edge, plan.catalogue])
        if not (
            roles_fit
            and plan.group == group.id
            and len(holders) == bits.bit_count() >= group.charter.threshold
            and member in holders
            and plan.dealer in holders
            and plan.dealer != requester
        ):
            raise Refused(Reason.BAD_PLAN)
        return cls(signed, plan, holders, group)

    @property
    def hash(self) -> bytes:
        return self.signed.hash

    @property
    def requester(self) -> bytes:
        return self.signed.signer

    @cached_property
    def threshold(self) -> int:
        return self.group.charter.threshold


class Fault(StrEnum):
    """What the requester holds against a party. Each completes the sentence "NAME ..."."""

    SILENT = "did not answer"
    CHEATED = "sent a bad share"
    DISPUTED = "is in dispute with another member"
    NO_UPLOAD = "sent the edge nothing"
    SPOILED = "passed on reports that do not add up"


Cause: TypeAlias = Reason | Fault


class Setback(Exception):
    """The round is over. The requester plans again, without the parties named."""

    def __init__(self, causes: dict[bytes, Cause]) -> None:
        super().__init__(causes)
        self.causes = causes


class Lead:
    """The requester's side of one phase: it waits for some parties, and then concludes."""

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

    def conclude(self) -> None:
        """Raise Setback unless all did their part. What we saw outweighs what we were told."""
        causes = self.causes or dict.fromkeys(self.waiting, Fault.SILENT) or self._settle()
        if causes:
            raise Setback(causes)

    def _settle(self) -> dict[bytes, Cause]:
        """Leave out whoever two accuse, or else both sides, so that a lie costs its teller too."""
        accusations = Counter(accused for _, accused in self._disputes)
        out = {member for member, count in accusations.items() if count > 1}
        for pair in self._disputes:
            if out.isdisjoint(pair):
                out.update(pair)
        return dict.fromkeys(out, Fault.DISPUTED)
