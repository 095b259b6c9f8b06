"""A round is one plan and all that follows from it. Here is what every role in it shares.

    ceremony    Propose -> Swap (dealer to holders, then between neighbours) -> Confirm
    masked sum  Order (to the edge) -> Collect -> Upload -> Product

A round that meets any setback is never resumed: the requester plans again, with fresh keys.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

from protocol import wire
from protocol.group.group import Group
from protocol.messages import Reason, Refused
from protocol.poll.count import Count
from protocol.scoring.documents import ScoringPlan, TrainingPlan
from protocol.wire import BadMessage, Signed
from sharing import keys


class Phase(Enum):
    """Where a holder stands in a round."""

    SHARING = auto()
    """It waits for its T shares of the secret."""
    LINKING = auto()
    """It has the secret, and waits for the edge to answer its knock."""
    SUMMING = auto()
    """It has confirmed, and uploads once for each step."""
    OVER = auto()


TRANSITIONS: Mapping[Phase, Collection[Phase]] = {
    Phase.SHARING: {Phase.LINKING, Phase.SUMMING, Phase.OVER},
    Phase.LINKING: {Phase.SUMMING, Phase.OVER},
    Phase.SUMMING: {Phase.OVER},
    Phase.OVER: {Phase.OVER},
}


@dataclass(frozen=True)
class Round:
    signed: Signed
    plan: ScoringPlan | TrainingPlan
    holders: Sequence[bytes]
    """In the log's order, which is also their order on the ring."""
    threshold: int
    count: Count

    @classmethod
    def checked(cls, member: bytes, group: Group, count: Count | None, signed: Signed) -> Self:
        """A holder's checks, which the requester makes of its own plan too. Raises Refused."""
        requester = signed.signer
        if requester not in group.members:
            raise Refused(Reason.STRANGER)
        if not keys.verify(requester, signed.hash, signed.signature):
            raise BadMessage("a plan lacks the right signature")
        plan = wire.decode(signed.body, ScoringPlan | TrainingPlan)
        if not count or (plan.head, plan.count) != (group.head, count.call):
            raise Refused(Reason.STALE)
        bits = int.from_bytes(plan.holders)
        places = f"{bits:b}"[::-1]
        holders = [id for id, bit in zip(group.members, places, strict=False) if bit == "1"]
        apps = len(plan.permissions if isinstance(plan, TrainingPlan) else count.catalogue)
        if not (
            len(holders) == bits.bit_count() >= group.threshold
            and {member, requester, plan.dealer}.issubset(holders)
            and plan.dealer != requester
            and apps == len(count.catalogue) > 0
        ):
            raise Refused(Reason.BAD_PLAN)
        return cls(signed, plan, holders, group.threshold, count)

    @property
    def hash(self) -> bytes:
        return self.signed.hash

    @property
    def requester(self) -> bytes:
        return self.signed.signer


def holder_bits(group: Group, holders: Collection[bytes]) -> bytes:
    chosen = set(holders)
    bits = sum(1 << place for place, id in enumerate(group.members) if id in chosen)
    return bits.to_bytes(-(-len(group.members) // 8))
