"""What only a group's founder does: found it, invite, admit and evict."""

import secrets
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path

from peer.group.state import Notes, State
from ppmars.errors import Failure
from protocol import limits
from protocol.documents import Charter, Member, Membership
from protocol.group.group import Group
from protocol.group.invite import Invite
from protocol.messages import Join, News, Reason, Refused, Welcome
from protocol.wire import Signed, sign
from sharing.derive import Label, digest
from sharing.keys import Identity


def found(
    identity: Identity, group_name: str, threshold: int, name: str, folder: Path | None
) -> State:
    group = Group.found(identity, Charter(group_name, threshold, secrets.token_bytes(32)), name)
    state = State(identity, group, Notes(membership(identity, group, identity.id)), folder)
    state.save()
    return state


def membership(founder: Identity, group: Group, member: bytes) -> Signed:
    return sign(founder, Membership(group.signed_charter.hash, member))


def invite(state: State, addresses: Sequence[str], now: float) -> Invite:
    _require_founder(state, "invite")
    token = secrets.token_bytes(16)
    unused = {hash: expiry for hash, expiry in state.notes.invites.items() if expiry > now}
    state.notes.invites = unused | {digest(Label.INVITE, token): now + limits.INVITE_LIFE}
    state.save()
    return Invite(state.group.charter.name, state.identity.id, tuple(addresses), token)


def admit(state: State, newcomer: bytes, join: Join, now: float) -> Welcome:
    """Redeem an invite. Someone on the roster whose welcome was lost is welcomed again."""
    group, token = state.group, digest(Label.INVITE, join.token)
    if newcomer not in group.members:
        if state.notes.invites.get(token, 0) <= now:
            raise Refused(Reason.BAD_INVITE)
        if len(group.members) >= limits.MEMBERS:
            raise Refused(Reason.FULL)
        member = Member(newcomer, _unused_name(group, join.name), group.roster.version + 1)
        group = group.with_members(state.identity, [*group.roster.members, member])
        group = group.updated(newcomer, News(locations=(join.location,)), now)
        del state.notes.invites[token]
        state.adopt(group, now)
    proof = membership(state.identity, group, newcomer)
    return Welcome(join.exchange, group.signed_charter, proof, group.news_for(None))


def without(state: State, members: Collection[bytes]) -> Group:
    _require_founder(state, "evict")
    if state.identity.id in members:
        raise Failure("The founder cannot evict itself. Use `peer leave`.")
    staying = [member for member in state.group.roster.members if member.id not in members]
    return state.group.with_members(state.identity, staying)


def _require_founder(state: State, verb: str) -> None:
    group = state.group
    if group.founder != state.identity.id:
        founder = group.members.get(group.founder)
        raise Failure(f"Only the founder can {verb}. Ask {founder.name if founder else 'them'}.")


def _unused_name(group: Group, wanted: str) -> str:
    taken = {member.name for member in group.roster.members}
    numbered = (f"{wanted[: limits.NAME_LENGTH - 5]}-{number}" for number in count(2))
    return wanted if wanted not in taken else next(n for n in numbered if n not in taken)
