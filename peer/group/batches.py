"""The rule of batches between terms, which the log cannot check (promise 4).

A call of an ended term may yet open, and 2t + 1 releases show it even if it never does. So a count
should differ by a batch from each such *rival* too. To insist would stop the poll for good when one
of a rival's voters is gone, so the keeper and the seats wait a week for that member, and no longer.
"""

from collections.abc import Set

from peer.group.state import State
from protocol import limits
from protocol.group import terms
from protocol.group.terms import Call
from protocol.parcels import Kind


def ready(state: State, fresh: Set[bytes], waived: Set[bytes], now: float) -> Set[bytes]:
    """Keeper: of the members with a `fresh` ballot, the most that the next count should take."""
    group, rivals = state.group, _rivals(state)
    newcomers = group.newcomers(fresh)
    counted = group.listing.keys() | (group.term.veterans if group.term else set())

    def taking(entering: Set[bytes]) -> Set[bytes]:
        return terms.admissible(fresh - (newcomers - entering), newcomers, waived, group.batch)

    for entering in newcomers, *(voters | waived for voters in reversed(rivals)):
        taken = taking(entering)
        apart = terms.apart(counted | taken, rivals, group.waived | waived, group.batch)
        if apart and taken & newcomers:
            return taken
    awaited = (set[bytes]().union(*rivals) & group.members.keys()) - group.cheats - counted - fresh
    early = group.term and now < group.term.at + limits.WEEK
    return taking(waived if early and awaited else newcomers)


def holds_back(state: State, call: Call, now: float) -> bool:
    """Seat: whether this call comes too close to a rival, within a week of our last release."""
    group, counted = state.group, state.counted
    last = state.mailbox.newest(Kind.RELEASE, state.id)
    if not last or now >= last.version + limits.WEEK or (counted and counted.voters == call.voters):
        return False
    matchable = (v for v in _rivals(state) if v - call.voters <= group.members.keys())
    return not terms.apart(call.voters, matchable, group.waived, group.batch)


def _rivals(state: State) -> list[Set[bytes]]:
    """The voters of each call of another term that has any whom this term does not carry."""
    group, voided = state.group, state.log.voided
    calls = [*group.calls.values(), *(voided.calls.values() if voided else ())]
    veterans = group.term.veterans if group.term else frozenset()
    voters = (call.voters for call in calls if call.term is not group.term)
    return [each for each in voters if not each <= veterans]
