"""How the keeper keeps the group: it invites, admits, evicts, hands over and tells the edges."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from peer.group import invites
from peer.group.state import State
from peer.group.stored import Notes, Origin
from ppmars.errors import Failure
from protocol import limits
from protocol.group import invite
from protocol.group.entries import (
    Admit,
    ChooseEdges,
    Member,
    Open,
    Remove,
)
from protocol.group.invite import Invite
from protocol.group.keyring import key_hash
from protocol.group.notice import Notice
from protocol.group.succession import Backing, Mandate, Succession, group_id
from protocol.parcels import Kind
from protocol.wire import BadMessage, Signed, sign
from sharing.derive import Randomness
from sharing.keys import Identity

_REFUSALS = 2 * limits.APPLICATIONS


def found(
    identity: Identity,
    name: str,
    threshold: int,
    members: Sequence[Member],
    folder: Path | None,
    random: Randomness,
) -> State:
    """The log opens with the keeper's first duties."""
    salt, founder = random(32), identity.id
    group = group_id(founder, salt)
    origin = Origin(group, founder, name, threshold, tuple(members), (random(32),), salt)
    return State.new(identity, origin, Notes(), folder)


# What its user asks for


def make_invite(state: State, addresses: Sequence[str], now: float, uses: int = 1) -> Invite:
    require_keeper(state, "invite")
    invites.add(state, token := state.random(16), uses, now)
    return Invite.of(state.group.name, state.id, addresses, state.group.edges, token)


def evict(state: State, member: bytes, now: float) -> None:
    require_keeper(state, "evict")
    if member == state.id:
        raise Failure("The keeper cannot evict itself. Use `peer leave`.")
    keep_log(state, now)
    _remove(state, member, now)


def choose_edges(state: State, edges: Mapping[bytes, Sequence[str]], now: float) -> None:
    require_keeper(state, "choose the group's edge")
    if len(edges) > limits.EDGES:
        raise Failure(f"A group has at most {limits.EDGES} edges. Name fewer.")
    keep_log(state, now)
    chosen = {id: tuple(addresses[: limits.ADDRESSES]) for id, addresses in edges.items()}
    if chosen != state.group.edges and not state.append(ChooseEdges(tuple(chosen.items())), now):
        raise Failure(
            f"An edge's address has at most {limits.ADDRESS_LENGTH} characters. Shorten it."
        )


def hand_over(state: State, successor: bytes, now: float) -> None:
    require_keeper(state, "hand over")
    if successor == state.id:
        raise Failure("You are the keeper already. Name another member.")
    keep_log(state, now)
    group = state.group
    backing = sign(state.identity, Backing(group.id, len(group.succession), group.head, successor))
    state.append(Succession(successor, _mandate(state), (backing,)), now, invites={})


def step_down(state: State, now: float) -> None:
    """Hand over to the earliest member seen lately, unless all others have left."""
    left = _leavers(state) | {state.id}
    if others := [id for id in seen_first(state, now - limits.MONTH) if id not in left]:
        hand_over(state, others[0], now)


def seen_first(state: State, since: float) -> list[bytes]:
    """All members: the earliest of those seen since then, and after them the others."""
    group, cards = state.group, state.mailbox.latest(Kind.CARD)
    seen = {state.id, *(member for member, slip in cards.items() if slip.version >= since)}
    if group.last_join >= since:  # whoever has just joined may have sent no card yet
        seen |= group.members.keys() - cards.keys()
    left = _leavers(state)
    return sorted(group.members, key=lambda m: (m in left, m in group.cheats, m not in seen))


# What it does by itself


def keep_log(state: State, now: float) -> None:
    """Before any other entry: open the log, end a fork, and redo what our succession voided."""
    group, key = state.group, state.random(32)
    if not group.number:
        members = tuple(group.members.values())
        event = Open(state.origin.salt, group.name, group.threshold, members, key_hash(key))
        state.append(event, now, key)
    elif state.log.forked:
        state.append(state.log.merge(key), now, key)
    if voided := state.log.voided:
        for id in voided.former.keys() & state.group.members.keys() - {state.id}:
            _remove(state, id, now)
        for id, member in voided.members.items():
            if id not in state.group.members and id not in state.group.former:
                again = Member(id, state.group.unused_name(member.name))
                state.append(Admit(again, voided.invited.get(id)), now)


def keep_members(state: State, now: float) -> None:
    for member in sorted(_leavers(state) - {state.id}):
        _remove(state, member, now)
    for slip in sorted(state.mailbox.slips(Kind.APPLICATION), key=lambda slip: slip.recency):
        if slip.hash in state.mailbox and not _admit(state, state.mailbox.read(slip.hash), now):
            state.note(refused=(*state.notes.refused, slip.hash)[-_REFUSALS:])
    if state.notes.left:  # and was handed the role before the last keeper had heard so
        step_down(state, now)


def keep_notice(state: State, now: float) -> None:
    group = state.group
    notice = Notice(
        group.founder,
        group.salt,
        group.succession,
        _mandate(state),
        group.number,
        tuple(group.members),
        tuple(group.former.items())[-limits.MEMBERS :],
        tuple(sorted(state.mailbox.rules.pinned)),
        state.notes.refused,
    )
    if notice != state.said(Kind.NOTICE, state.id, Notice):
        state.publish(Kind.NOTICE, notice, now)


def _leavers(state: State) -> set[bytes]:
    return {member for member, card in state.cards().items() if card.left}


def _remove(state: State, member: bytes, now: float) -> None:
    key = state.random(32)
    state.append(Remove(member, key_hash(key)), now, key)


def _admit(state: State, signed: Signed, now: float) -> bool:
    try:
        application = invite.opened(state.identity, signed)
    except BadMessage:
        return False
    token = invite.token_hash(application.token)
    member = Member(signed.signer, state.group.unused_name(application.name))
    return token in invites.unspent(state, now) and state.append(Admit(member, token), now)


def _mandate(state: State) -> Signed:
    group = state.group
    return sign(state.identity, Mandate(group.id, tuple(group.seats), group.number))


def require_keeper(state: State, verb: str) -> None:
    if not state.is_keeper:
        raise Failure(f"Only the keeper can {verb}. Ask {state.name(state.group.keeper)}.")
