"""The keeper's open invites. The log counts their uses, so a copied home revives no spent one."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from peer.group.state import State
from protocol import limits
from protocol.group.invite import token_hash


class OpenInvite(NamedTuple):
    uses_left: int
    expires: float


def unspent(state: State, now: float) -> dict[bytes, OpenInvite]:
    """By the hash of each one's token."""
    notes, used = state.notes, Counter(state.group.invited.values())
    known = ((h, notes.uses.get(h, 1) - used[h], expiry) for h, expiry in notes.invites.items())
    return {hash: OpenInvite(left, at) for hash, left, at in known if left > 0 and at > now}


def add(state: State, token: bytes, uses: int, now: float) -> None:
    hash, kept = token_hash(token), unspent(state, now)
    expiries = {h: each.expires for h, each in kept.items()} | {hash: now + limits.INVITE_LIFE}
    allowed = {h: n for h, n in (state.notes.uses | {hash: uses}).items() if h in expiries}
    state.note(invites=expiries, uses=allowed)


def revoke(state: State, hashes: Collection[bytes]) -> None:
    state.note(invites={h: at for h, at in state.notes.invites.items() if h not in hashes})
