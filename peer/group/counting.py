"""The keeper's part in the poll: when a term starts, and when a count is called."""

from peer.group import keeper, outlook
from peer.group.standing import Standing
from peer.group.state import State
from protocol import limits
from protocol.group import terms
from protocol.group.cards import Accusations
from protocol.group.entries import Accuse, CallCount, Carry, Listed, StartTerm
from protocol.group.terms import Term
from protocol.parcels import Kind


def keep_terms(state: State, length: int, now: float) -> None:
    """A new term forgets lone votes, so there is one only for a reason."""
    group, counted = state.group, state.counted
    if len(group.members) < group.quorum:
        return
    since, reseated = now - limits.MONTH, state.notes.reseated
    if not (term := group.term):
        due = bool(group.length) or outlook.first_term_due(state, now)
    elif _stalled(state, now):
        due, since, reseated = True, now - limits.WEEK, now
    else:
        overtaken = not outlook.term_in_force(state)  # by a count of the term before
        due = overtaken or (length > term.length and now >= term.at + limits.YEAR)
    carried = term and term.carried
    superseded = carried and counted and counted.order > carried.order
    awaited = outlook.lacks_carried_count(state) and not superseded
    if due and not (awaited and now < group.at + limits.MONTH):
        opened = state.notes.counts[counted.hash] if counted else None
        carry = Carry(opened.count.call, opened.count.result, opened.releases) if opened else None
        chosen = tuple(keeper.seen_first(state, since)[: terms.most_seats(group.threshold)])
        state.append(StartTerm(chosen, max(length, group.length), carry), now, reseated=reseated)


def keep_counts(state: State, now: float, *, patient: bool) -> bool:
    """Call a count if one is due. True if that waits, for a moment, for ballots that may come."""
    if not (term := outlook.term_in_force(state)):
        return False
    _take_accusations(state, term, now)
    slips = {m: s for m, s in state.mailbox.latest(Kind.BALLOT).items() if s.topic == term.hash}
    prospect = outlook.prospect(state, {m: slip.version for m, slip in slips.items()}, now)
    if not prospect.due:
        return False
    if patient and prospect.missing:
        return True
    poll = state.poll(term)
    for member in prospect.ready:
        if slips[member].hash not in state.examined:
            ballot = state.mailbox.read(slips[member].hash)
            if not poll.passes(ballot, state.identity):
                _accuse(state, poll.accusation(ballot, state.identity, state.random), now)
                return keep_counts(state, now, patient=patient)
            state.examined.add(ballot.hash)
    fresh = {m: Listed(m, slips[m].version, slips[m].hash) for m in sorted(prospect.ready)}
    state.append(CallCount(tuple({**state.group.listing, **fresh}.values()), prospect.waivers), now)
    state.examined -= {listed.ballot for listed in fresh.values()}
    return False


def _stalled(state: State, now: float) -> bool:
    """A count has stayed unopened for a week, in which enough members were seen to open one.

    If those are all seats, they may only be slow to meet, and get a month.
    """
    group, call = state.group, state.group.call
    if not call or call is state.counted:
        return False
    cards = state.mailbox.latest(Kind.CARD)
    seen = {member for member, slip in cards.items() if slip.version >= now - limits.WEEK}
    patience = limits.MONTH if seen.issubset(call.term.seats) else limits.WEEK
    waited = now >= max(call.at + patience, state.notes.reseated + limits.MONTH)
    return waited and len(seen) >= group.quorum


def _take_accusations(state: State, term: Term, now: float) -> None:
    for said in state.all_said(Kind.ACCUSATION, Accusations).values():
        for accusation in said.accusations:
            fresh = (
                accusation.member not in state.group.accused and accusation not in state.examined
            )
            if fresh and accusation.ballot in state.mailbox:
                state.examined.add(accusation)
                if state.poll(term).proves(state.mailbox.read(accusation.ballot), accusation):
                    _accuse(state, accusation, now)


def _accuse(state: State, accusation: Accuse, now: float) -> None:
    state.append(accusation, now)
    state.judge([accusation.member], Standing.cheated)
