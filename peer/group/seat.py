"""What a seat does: check and release a count, and back a new keeper. Anyone opens a count."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import structs

from peer.group import batches, outlook
from peer.group.standing import Standing
from peer.group.state import State
from peer.group.stored import Backed, Opened
from ppmars.errors import Failure
from protocol import limits
from protocol.group.cards import Accusations, Support
from protocol.group.entries import Listed
from protocol.group.notice import Notice
from protocol.group.succession import Backing, Succession, is_majority
from protocol.group.terms import Call, Term
from protocol.parcels import Kind, Slip
from protocol.wire import BadMessage, Signed, sign

_ACCUSATIONS = 16


def release(state: State, now: float) -> None:
    """The log has checked the call against the rule of batches. Here its ballots are checked."""
    term, call = outlook.term_in_force(state), _unanswered_call(state)
    if not term or not call or lacks_ballots(state):
        return
    state.log.keyring.require(term.key)  # or every ballot would seem bad
    if not (_listed_rightly(state, call) and _accused_rightly(state, term)):
        state.examined.add(call)
        return
    if batches.holds_back(state, call, now):
        raise Failure(
            "A count differs by too few members from one that was called and never opened, so it "
            "would show their votes. Your node holds it back for a week."
        )
    poll, carry, bad = state.poll(term), term.carry, list[Signed]()
    carried = state.notes.counts[carry.call].count.votes if carry else {}
    ballots = (state.mailbox.read(listed.ballot) for listed in call.listing.values())
    released = poll.release(call, ballots, carried, state.identity, bad.append)
    if not bad:
        state.publish(Kind.RELEASE, released, now, call.hash, call.key)
        return
    proofs = (
        poll.accusation(ballot, state.identity, state.random) for ballot in bad[:_ACCUSATIONS]
    )
    state.publish(Kind.ACCUSATION, Accusations(tuple(proofs)), now, call.hash)
    state.judge([ballot.signer for ballot in bad], Standing.cheated)


def lacks_ballots(state: State) -> bool:
    """Whether a count waits for our release, and we for what it lists."""
    return bool(_unanswered_call(state)) and not all(
        b in state.mailbox for b in state.group.ballots
    )


def open_counts(state: State, now: float) -> None:
    """The count that the term carries, and any that is later than ours."""
    group, releases = state.group, defaultdict[bytes, list[Slip]](list)
    carried = group.term.carried if group.term else None
    for slip in state.mailbox.slips(Kind.RELEASE):
        releases[slip.topic].append(slip)
    for hash, slips in releases.items():
        call, counted = group.calls.get(hash), state.counted
        if not call or hash in state.notes.counts or len(slips) < group.quorum:
            continue
        attempt = frozenset(slips), len(state.log.keyring.keys)
        older = counted and call.order < counted.order
        if (older and call is not carried) or attempt in state.examined:
            continue
        parcels = [state.mailbox.read(slip.hash) for slip in slips]
        if not (result := state.poll(call.term).opened(call, parcels)):
            state.examined.add(attempt)
            continue
        needed = counted if older else carried
        kept = {h: c for h, c in state.notes.counts.items() if needed and h == needed.hash}
        count, agreeing = result
        dated = structs.replace(count, at=min(count.at, int(now)))  # the keeper's clock may be off
        state.note(counts=kept | {hash: Opened(dated, agreeing)})


def back(state: State, successor: bytes, now: float) -> None:
    """For a month, or until the keeper changes."""
    group = state.group
    if state.id not in group.seats:
        seats = ", ".join(group.members[seat].name for seat in group.seats)
        raise Failure(f"Only a seat can appoint a keeper. The seats are {seats}.")
    if successor == group.keeper:
        state.note(backed=None)
    else:
        state.note(backed=Backed(successor, len(group.succession), now + limits.MONTH))


def renew_backing(state: State, now: float) -> None:
    """A backing names the log's head, so that an appointment voids nothing that its seats know."""
    backed, group = state.notes.backed, state.group
    said = state.said(Kind.BACKING, state.id, Support)
    support = Support(None)
    if backed and backed.reign == len(group.succession) and now < backed.until:
        backing = Backing(group.id, backed.reign, group.head, backed.successor)
        support = Support(sign(state.identity, backing))
    if support != (said or Support(None)):
        state.publish(Kind.BACKING, support, now)


def take_over(state: State, now: float) -> None:
    """Become the keeper, once a majority of the seats back us."""
    group, backings = state.group, {signed.signer: signed for signed in _backings(state)}
    if not is_majority(set(backings), group.seats):
        return
    notice = state.said(Kind.NOTICE, group.keeper, Notice)
    mandates = [each.mandate for each in (notice, *group.succession[-1:]) if each]
    for mandate in mandates:
        if state.append(Succession(state.id, mandate, tuple(backings.values())), now):
            return


def _backings(state: State) -> Iterator[Signed]:
    group = state.group
    wanted = Backing(group.id, len(group.succession), group.head, state.id)
    for seat, support in state.all_said(Kind.BACKING, Support).items():
        try:
            if (
                seat in group.seats
                and support.backing
                and support.backing.read(Backing, seat) == wanted
            ):
                yield support.backing
        except BadMessage:
            continue


def _unanswered_call(state: State) -> Call | None:
    call = state.group.call
    if not call or state.id not in call.term.seats or call is state.counted:
        return None
    replies = (state.mailbox.newest(kind, state.id) for kind in (Kind.RELEASE, Kind.ACCUSATION))
    answered = any(slip and slip.topic == call.hash for slip in replies)
    outdated = not state.group.accused.keys().isdisjoint(call.listing)
    return None if answered or outdated or call in state.examined else call


def _listed_rightly(state: State, call: Call) -> bool:
    """Or a keeper could pass an old ballot off as a new one, and so fill a batch."""

    def fits(listed: Listed) -> bool:
        slip, claimed = state.mailbox.slip(listed.ballot), (listed.member, listed.version)
        is_ballot = slip and (slip.kind, slip.topic) == (Kind.BALLOT, call.term.hash)
        return bool(slip and is_ballot and (slip.author, slip.version) == claimed)

    return all(map(fits, call.listing.values()))


def _accused_rightly(state: State, term: Term) -> bool:
    """Or a keeper could drop an honest ballot, and read it off the difference."""
    poll, accusations = state.poll(term), state.group.accused.values()
    return all(poll.proves(state.mailbox.read(each.ballot), each) for each in accusations)
