"""What every member does in the poll: draw its votes, cast them, answer, and renew its card."""

from collections.abc import Sequence

from peer.group import outlook
from peer.group.device import Device
from peer.group.state import State
from peer.group.stored import Cast
from protocol import limits
from protocol.group.cards import Card
from protocol.group.entries import Waiver
from protocol.group.terms import Call
from protocol.parcels import Kind
from protocol.poll.count import Count
from protocol.poll.positions import Positions, full_length
from protocol.poll.votes import Votes, draws_due
from protocol.wire import sign

_CARD_LIFE = 12 * limits.HOUR

_LEAST_LENGTH = limits.HASHED + 23_387
"""That of the first directory. In a shorter row, listed apps would be drawn at hashed positions,
and a keeper could get a second draw by lengthening it."""

_FORGOTTEN = 0
"""The draw of a ballot of ours that a restored backup does not know. It may hold any vote that we
have now, and any that the carried count shows, so we cast none of those again."""


def cast(state: State, device: Device, now: float) -> None:
    """One ballot for each draw, whether or not a vote is new in it, and again if it is not carried.

    A second ballot for a carried draw would be known to be empty, and no cover in a batch.
    """
    term = outlook.term_in_force(state)
    if not term or not _has_votes(state, device) or state.id in state.group.accused:
        return
    if term.length < _LEAST_LENGTH <= full_length(device.directory):
        return
    votes = _drawn(state, device, Positions(device.directory, term.length), now)
    newest, carried = state.mailbox.newest(Kind.BALLOT, state.id), _mine(state, term.carried)
    if forgotten := {*carried, *([newest.hash] if newest else [])} - state.notes.ballots.keys():
        unknown = Cast(len(votes.yeses), _FORGOTTEN, now)
        state.note(ballots=state.notes.ballots | dict.fromkeys(forgotten, unknown))
    ballots = state.notes.ballots
    spent = [ballots[hash] for hash in carried]
    standing = [ballots[newest.hash]] if newest and newest.topic == term.hash else []
    returned = not any(state.id in call.listing for call in state.group.calls.values())
    standing += spent if state.id in term.veterans or returned else []
    if any((each.draw or draws_due(each.at - votes.began)) >= votes.draw for each in standing):
        return
    yeses = votes.yeses[max((each.yeses for each in spent), default=0) :]
    if term.carry and any(each.draw == _FORGOTTEN for each in spent):
        shown = state.notes.counts[term.carry.call].count.votes
        yeses = tuple(position for position in yeses if position not in shown)
    version = state.next_version(Kind.BALLOT, now)
    ballot = state.poll(term).cast(state.id, version, yeses, state.random)
    parcel = state.wrapped(Kind.BALLOT, ballot, version, term.hash, term.key)
    state.note(ballots=ballots | {parcel.hash: Cast(len(votes.yeses), votes.draw, now)})
    try:
        state.send(parcel)
    except OSError:
        if parcel.hash not in state.mailbox:
            state.note(ballots=ballots)
        raise


def answers(state: State, device: Device, count: Count, now: float) -> list[bool]:
    """One for each app on the catalogue. A member who has not voted answers no to all."""
    votes = state.notes.votes
    if votes and (votes := votes.answered(count.catalogue, now)) is not state.notes.votes:
        state.note(votes=votes)
    positions = Positions(device.directory, count.length)
    return device.row(votes.answers if votes else {}, count.catalogue, positions)


def counted_yeses(state: State) -> Sequence[int]:
    """Our own votes in the latest count."""
    votes, ballots = state.notes.votes, state.notes.ballots
    held = (ballots[h].yeses if h in ballots else limits.YESES for h in _mine(state, state.counted))
    return votes.yeses[: max(held, default=0)] if votes else ()


def renew_card(state: State, device: Device, now: float) -> None:
    notes, group, mailbox = state.notes, state.group, state.mailbox
    ballot, last = mailbox.newest(Kind.BALLOT, state.id), mailbox.newest(Kind.CARD, state.id)
    missed = outlook.missed_count(state)
    card = Card(
        idle=notes.left or not _has_votes(state, device),
        wish=notes.wish and not group.length,
        left=notes.left,
        waiver=sign(state.identity, Waiver(group.id)) if notes.hurry else None,
        ballot=(ballot.topic, ballot.version) if ballot else None,
        missed=notes.counts[missed.hash].releases if missed else (),
    )
    if (
        not last
        or now >= last.version + _CARD_LIFE
        or card != state.said(Kind.CARD, state.id, Card)
    ):
        state.publish(Kind.CARD, card, now)


def _has_votes(state: State, device: Device) -> bool:
    """The first draw waits for usage, since all later ones protect an app less."""
    notes = state.notes
    return notes.consent and bool(notes.votes or any(device.profile().trust.values()))


def _drawn(state: State, device: Device, positions: Positions, now: float) -> Votes:
    before = state.notes.votes or Votes(device.coin_key(state.group.id))
    if not before.due(now):
        return before
    trust, apps = device.trust(positions), positions.apps(device.profile().trust)
    votes = before.drawn(trust, positions.length, now)
    real = {at: apps[at] for at in votes.yeses if at in apps and trust.get(at)}
    state.note(votes=votes, voted_for=real | state.notes.voted_for)
    return votes


def _mine(state: State, call: Call | None) -> list[bytes]:
    """Our ballots in a count and in those that it carries, and any from before we last left."""
    lineage, latest = call.lineage if call else [], state.group.call
    own = [each.listing[state.id].ballot for each in lineage if state.id in each.listing]
    listings = [each.listing for each in (*lineage, latest) if each]
    leavers = (listing[id] for id in state.group.former for listing in listings if id in listing)
    return own + [listed.ballot for listed in leavers if listed.ballot in state.notes.ballots]
