"""Where the poll stands, as far as this member can see: what comes next, and who must do it."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from enum import StrEnum

from peer.group import batches
from peer.group.state import State
from protocol import limits
from protocol.group.entries import Waiver
from protocol.group.terms import Call, Term
from protocol.parcels import Kind
from protocol.wire import BadMessage, Signed

_BETWEEN_RENEWALS = 12 * limits.HOUR


class Step(StrEnum):
    ADMISSION = "admission"
    REMOVED = "removed"
    UPGRADE = "upgrade"
    FORK = "fork"
    MEMBERS = "members"
    TERM = "term"
    BALLOTS = "ballots"
    CALL = "call"
    RELEASES = "releases"
    NOTHING = "nothing"


@dataclass(frozen=True)
class Outlook:
    step: Step
    waiting_for: Sequence[bytes] = ()
    needed: int = 1
    """How many of them, or at MEMBERS, how many more."""

    def within(self, able: Collection[bytes]) -> bool:
        """Whether these members are enough for the step."""
        return len(set(self.waiting_for).intersection(able)) >= self.needed


@dataclass(frozen=True)
class Prospect:
    """The count that the keeper could call."""

    due: bool
    ready: Set[bytes]
    """The members whose new ballots it would list."""
    waivers: tuple[Signed, ...]
    missing: Set[bytes]
    """Those from whom a ballot for it may still come."""
    short: int
    """How many more ballots a newcomer, or the first count of a term, waits for."""


def lacks_carried_count(state: State) -> bool:
    carry = state.group.term and state.group.term.carry
    opened = carry and state.notes.counts.get(carry.call)
    return bool(carry and not (opened and opened.count.result == carry.result))


def term_in_force(state: State) -> Term | None:
    """The term, if we may cast and release in it: it must carry the last count that we opened.

    Otherwise a keeper could have the same votes cast again, and list them with someone left out.
    """
    return None if lacks_carried_count(state) or missed_count(state) else state.group.term


def missed_count(state: State) -> Call | None:
    """The last count that we opened, if it is of an earlier term and this one does not carry it."""
    term, counted = state.group.term, state.counted
    missed = term and counted and counted.term is not term and counted is not term.carried
    return counted if missed else None


def first_term_due(state: State, now: float) -> bool:
    """Someone has asked for a list, or nobody has joined for an hour."""
    wished = state.notes.wish or any(card.wish for card in state.cards().values())
    return wished or now >= state.group.last_join + limits.HOUR


def prospect(state: State, versions: Mapping[bytes, int], now: float) -> Prospect:
    """`versions` are those of each member's newest ballot in this term."""
    group, cards = state.group, state.cards()
    listing, call, voters = group.listing, group.call, group.members.keys() - group.cheats
    cast = voters & versions.keys()
    fresh = {m for m in cast if m not in listing or versions[m] > listing[m].version}
    idle = state.idle() - cast
    newcomers = group.newcomers(fresh)
    waivers = {m: w for m in newcomers & cards.keys() if _waives(w := cards[m].waiver, m, group.id)}
    ready = batches.ready(state, fresh, waivers.keys(), now)
    entering, short = ready & newcomers, group.batch - len(newcomers)

    if not call and group.term and group.term.carry:  # which serves meanwhile
        due, short = bool(ready), max(short, 1) if newcomers - ready else 0
    elif not call:
        # Q seats must come online anyway, and whoever misses this count must wait for a batch.
        early = group.term and now < group.term.at + limits.DAY
        unheard = group.quorum - len(cast) - len(idle | group.cheats) if early else 0
        short = max(unheard, group.batch - len(fresh), 1)
        due = unheard <= 0 and len(ready) >= (1 if group.calls else 2)
    elif len(listing) < len(call.listing):  # a bad ballot is to be dropped
        due = bool(listing or ready)
    else:
        rested = now >= call.at + _BETWEEN_RENEWALS
        due = call is state.counted and bool(entering or (ready and rested))
        short = max(short, 1) if newcomers - ready else 0
    renewing = ready and not entering
    missing = (voters - fresh if renewing else group.newcomers(voters - cast)) - idle
    return Prospect(due, ready, tuple(w for m, w in waivers.items() if w), missing, short)


def of(state: State, now: float) -> Outlook:
    group, keeper = state.group, [state.group.keeper]
    if state.id not in group.members:
        return Outlook(Step.REMOVED if state.id in group.former else Step.ADMISSION)
    if not group.number and not state.is_keeper:
        return Outlook(Step.UPGRADE, keeper)
    if state.log.forked:
        return Outlook(Step.FORK, keeper)
    if not group.term and len(group.members) < group.quorum:
        return Outlook(Step.MEMBERS, needed=group.quorum - len(group.members))
    if not (term := term_in_force(state)):
        return Outlook(Step.TERM, keeper)

    versions = _versions(state, term.hash)
    ahead, call = prospect(state, versions, now), group.call
    if ahead.due or not (call or term.carry or Kind.CARD in state.mailbox.rules.kinds):
        return Outlook(Step.CALL, keeper)
    if call and call is not state.counted:
        released = {s.author for s in state.mailbox.slips(Kind.RELEASE) if s.topic == call.hash}
        seats = [seat for seat in term.seats if seat not in released]
        return Outlook(Step.RELEASES, seats, max(group.quorum - len(released), 1))
    if ahead.short and Kind.CARD in state.mailbox.rules.kinds:
        uncast = group.newcomers(group.members.keys() - versions.keys() - group.cheats)
        return Outlook(Step.BALLOTS, [m for m in group.members if m in uncast], ahead.short)
    return Outlook(Step.NOTHING)


def _versions(state: State, term: bytes) -> dict[bytes, int]:
    """Cards tell of the ballots that we do not carry."""
    told = {member: card.ballot for member, card in state.cards().items() if card.ballot}
    held = {m: (slip.topic, slip.version) for m, slip in state.mailbox.latest(Kind.BALLOT).items()}
    listed = {member: each.version for member, each in state.group.listing.items()}
    for known in held, told:
        listed |= {m: max(v, listed.get(m, 0)) for m, (of, v) in known.items() if of == term}
    return listed


def _waives(waiver: Signed | None, member: bytes, group: bytes) -> bool:
    try:
        return bool(waiver and waiver.read(Waiver, member).group == group)
    except BadMessage:
        return False
