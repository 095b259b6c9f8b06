"""A member's part in the rounds that others lead: at most one round for each requester."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from peer.group import voter
from peer.group.device import Device
from peer.group.standing import Standing
from peer.group.state import State
from peer.node.environment import Environment
from peer.recommending import permissions, training
from ppmars.errors import Failure
from protocol.limits import RateLimit
from protocol.messages import Collect, Decline, Echo, Propose, Reason, Refused, Send, Swap
from protocol.scoring.ceremony import Holder
from protocol.scoring.documents import Share, TrainingPlan
from protocol.scoring.layouts import PlainSum, Scoring
from protocol.scoring.rounds import Phase, Round
from protocol.scoring.summing import Contribute, Contributor
from sharing.paillier import Ciphertext, PublicKey

_EARLY_SHARES, _SHARE_BYTES = 32, 1024
_IDLE_WAITS = 15
"""How many waits a round may stand still while it is the requester's turn."""


@dataclass
class _Held:
    holder: Holder
    deadline: float = math.inf


class Answering:
    def __init__(
        self, state: State, device: Device, linked: Callable[[bytes], bool], outside: Environment
    ) -> None:
        self._state, self._device, self._linked, self._outside = state, device, linked, outside
        self._pace = outside.pace
        self._rate = RateLimit(outside.pace.plans_a_minute)
        self.refusals: dict[bytes, Reason] = {}
        """Why we refused a member's last plan, where the cause lies with us."""
        self._held: dict[bytes, _Held] = {}
        self._past: deque[bytes] = deque(maxlen=256)
        self._early: dict[bytes, deque[tuple[float, Swap]]] = {}
        """Shares that overtook their plan, by sender, each with its expiry."""

    @property
    def deadline(self) -> float:
        return min((held.deadline for held in self._held.values()), default=math.inf)

    @property
    def rounds(self) -> list[Round]:
        return [held.holder.round for held in self._held.values()]

    def propose(self, sender: bytes, proposal: Propose, now: float) -> list[Send]:
        state = self._state
        self.refusals.pop(sender, None)
        try:
            round = Round.checked(state.id, state.group, state.count, proposal.plan)
            claimed = proposal.exchange, sender
            if (round.hash, round.requester) != claimed or round.hash in self._past:
                raise Refused(Reason.BAD_PLAN)
            if round.hash in self._held:  # our own, which we joined as we planned it
                return []
            self.end(lambda other: other.requester == sender)
            if len(self._held) >= self._pace.rounds or not self._rate.allows(sender, now):
                self.refusals[sender] = Reason.BUSY
                raise Refused(Reason.BUSY)
            return self.hold(self._holder(round), now)
        except Refused as refusal:
            return [(sender, Decline(proposal.exchange, refusal.reason))]
        except (Failure, OSError) as error:
            return self._broken(sender, proposal.exchange, error)

    def hold(self, holder: Holder, now: float) -> list[Send]:
        plan = holder.round.hash
        self._held[plan] = _Held(holder)
        sends = self._advance(plan, holder.start, now)
        for sender, swaps in list(self._early.items()):
            for swap in [swap for at, swap in swaps if swap.exchange == plan and at > now]:
                sends += self.receive(sender, swap, now)
            if swaps[-1][0] <= now:
                del self._early[sender]
        return sends

    def receive(self, sender: bytes, message: Swap | Collect | Echo, now: float) -> list[Send]:
        plan = message.exchange
        if held := self._held.get(plan):
            return self._advance(plan, partial(held.holder.receive, sender, message), now)
        if isinstance(message, Swap) and plan not in self._past:
            self._keep_early(sender, message, now)
        return []

    def lost(self, peer: bytes, now: float) -> list[Send]:
        self.end(lambda round: round.requester == peer)
        knocking = [
            plan
            for plan, held in self._held.items()
            if peer == held.holder.round.plan.edge and peer in held.holder.awaited()
        ]
        return [send for plan in knocking for send in self._expire(plan, now)]

    def expire(self, now: float) -> list[Send]:
        late = [plan for plan, held in self._held.items() if held.deadline <= now]
        return [send for plan in late for send in self._expire(plan, now)]

    def end(self, chosen: Callable[[Round], bool]) -> None:
        for round in filter(chosen, self.rounds):
            del self._held[round.hash]
            self._past.append(round.hash)

    def _expire(self, plan: bytes, now: float) -> list[Send]:
        return self._advance(plan, self._held[plan].holder.expire, now)

    def _advance(self, plan: bytes, step: Callable[[], list[Send]], now: float) -> list[Send]:
        held = self._held[plan]
        holder, round = held.holder, held.holder.round
        try:
            sends = step()
            if holder.cheat:
                self._state.judge([holder.cheat], Standing.cheated)
        except Refused as refusal:
            sends = [(round.requester, Decline(plan, refusal.reason))]
            holder.enter(Phase.OVER)
        except OSError as error:
            sends = self._broken(round.requester, plan, error)
            holder.enter(Phase.OVER)
        wait = self._pace.wait(len(round.holders))
        if holder.phase is Phase.OVER:
            self.end(lambda other: other is round)
        elif holder.awaited():
            held.deadline = min(held.deadline, now + wait)
        elif sends:
            held.deadline = now + _IDLE_WAITS * wait
        return sends

    def _keep_early(self, sender: bytes, swap: Swap, now: float) -> None:
        swap.share.peek(Share)  # a malformed one must fail now, on its sender's link
        members = self._state.group.members
        if sender in members and len(swap.share.body) <= _SHARE_BYTES:
            expiry = now + self._pace.wait(len(members))
            self._early.setdefault(sender, deque(maxlen=_EARLY_SHARES)).append((expiry, swap))

    def _broken(self, requester: bytes, plan: bytes, error: Exception) -> list[Send]:
        self._outside.notify(f"Left out of a request: {error}")
        self.refusals[requester] = Reason.BROKEN
        return [(requester, Decline(plan, Reason.BROKEN))]

    def _holder(self, round: Round) -> Holder:
        state, plan, members = self._state, round.plan, len(round.holders) - 1
        row = voter.answers(state, self._device, round.count, self._outside.clock())
        contribute: Contribute
        if isinstance(plan, TrainingPlan):
            contribute = partial(_train, row, permissions.unpacked(plan.permissions), members)
        else:
            contribute = partial(Scoring(len(row), members).contribute, row=row)
        linked = self._linked(plan.edge)
        return Contributor(state.identity, round, state.random, contribute, linked=linked)


def _train(
    row: Sequence[bool], bits: Sequence[int | None], members: int, key: PublicKey, model: bytes
) -> list[Ciphertext]:
    layout = PlainSum(training.width(len(row)), training.BOUND, members)
    return layout.contribute(key, training.contribute(model, row, bits))
