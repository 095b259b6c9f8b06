"""How the keeper keeps the group: it invites, admits, evicts, hands over and tells the edges."""

from collections.abc import Mapping, Sequence
from pathlib import Path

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


def make_invite(state: State, addresses: Sequence[str], now: float) -> Invite:
    _require_keeper(state, "invite")
    token, group = state.random(16), state.group
    unused = {hash: expiry for hash, expiry in state.notes.invites.items() if expiry > now}
    state.note(invites=unused | {invite.token_hash(token): now + limits.INVITE_LIFE})
    return Invite.of(group.name, state.id, addresses, group.edges, token)


def evict(state: State, member: bytes, now: float) -> None:
    _require_keeper(state, "evict")
    if member == state.id:
        raise Failure("The keeper cannot evict itself. Use `peer leave`.")
    keep_log(state, now)
    key = state.random(32)
    state.append(Remove(member, key_hash(key)), now, key)


def choose_edges(state: State, edges: Mapping[bytes, Sequence[str]], now: float) -> None:
    _require_keeper(state, "choose the group's edge")
    keep_log(state, now)
    chosen = {id: tuple(addresses[: limits.ADDRESSES]) for id, addresses in edges.items()}
    if chosen != state.group.edges:
        state.append(ChooseEdges(tuple(chosen.items())), now)


def hand_over(state: State, successor: bytes, now: float) -> None:
    _require_keeper(state, "hand over")
    if successor == state.id:
        raise Failure("You are the keeper already. Name another member.")
    keep_log(state, now)
    group = state.group
    backing = sign(state.identity, Backing(group.id, len(group.succession), group.head, successor))
    state.append(Succession(successor, _mandate(state), (backing,)), now, invites={})


def seen_first(state: State, since: float) -> list[bytes]:
    """All members: the earliest of those seen since then, and after them the others."""
    group, cards = state.group, state.mailbox.latest(Kind.CARD)
    seen = {state.id, *(member for member, slip in cards.items() if slip.version >= since)}
    if group.last_join >= since:  # whoever has just joined may have sent no card yet
        seen |= group.members.keys() - cards.keys()
    return sorted(group.members, key=lambda member: (member in group.cheats, member not in seen))


# What it does by itself


def keep_log(state: State, now: float) -> None:
    """Open the log, or end a fork. No other entry is valid before that."""
    group, key = state.group, state.random(32)
    if not group.number:
        members = tuple(group.members.values())
        event = Open(state.origin.salt, group.name, group.threshold, members, key_hash(key))
        state.append(event, now, key)
    elif state.log.forked:
        state.append(state.log.merge(key), now, key)


def keep_members(state: State, now: float) -> None:
    for member, card in state.cards().items():
        if card.left and member != state.id:
            evict(state, member, now)
    for slip in sorted(state.mailbox.slips(Kind.APPLICATION), key=lambda slip: slip.recency):
        if slip.hash in state.mailbox and not _admit(state, state.mailbox.read(slip.hash), now):
            state.note(refused=(*state.notes.refused, slip.hash)[-_REFUSALS:])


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


def _admit(state: State, signed: Signed, now: float) -> bool:
    try:
        application = invite.opened(state.identity, signed)
    except BadMessage:
        return False
    invites, token = state.notes.invites, invite.token_hash(application.token)
    if token not in invites or invites[token] <= now:
        return False
    member = Member(signed.signer, state.group.unused_name(application.name))
    return state.append(
        Admit(member), now, invites={h: at for h, at in invites.items() if h != token}
    )


def _mandate(state: State) -> Signed:
    return sign(state.identity, Mandate(state.group.id, tuple(state.group.seats)))


def _require_keeper(state: State, verb: str) -> None:
    if not state.is_keeper:
        raise Failure(f"Only the keeper can {verb}. Ask {state.name(state.group.keeper)}.")
