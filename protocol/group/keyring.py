"""The group's keys, which keep parcels from the edge and from those who were removed.

An entry that removes someone travels under the old key, and hands a new one to each who stays. One
that admits a newcomer, or ends a fork, hands out all the older keys too.
"""

from collections.abc import Iterable
from typing import TypeVar

from ppmars.errors import Failure
from protocol import wire
from protocol.parcels import Parcel
from protocol.wire import BadMessage, Hash, Id, Record
from sharing import keys
from sharing.derive import Label, Randomness, digest
from sharing.keys import NONCE_BYTES, Identity

T = TypeVar("T")

_PREFIX = 8


class Handout(Record, frozen=True, tag=57):
    sender: Id
    """A one-time identity."""
    boxes: tuple[tuple[bytes, bytes], ...]
    """The start of a member's id, and one key sealed to that member."""
    past: bytes
    """Nothing, or a `Past` locked under that key."""


class Past(Record, frozen=True, tag=58):
    founder: Id
    keys: tuple[Hash, ...]


def key_hash(key: bytes) -> bytes:
    return digest(Label.GROUP_KEY, key)


def handout(key: bytes, members: Iterable[bytes], past: Past | None, random: Randomness) -> bytes:
    sender = Identity(random(32))
    boxes = ((id[:_PREFIX], keys.lock_for(sender, id, key)) for id in members if keys.usable(id))
    return wire.encode(Handout(sender.id, tuple(boxes), _lock(key, past, random) if past else b""))


def received(identity: Identity, parcel: Parcel) -> tuple[bytes, Past | None] | None:
    """What an entry hands to this member, if anything. Raises BadMessage."""
    if not parcel.handout:
        return None
    given: Handout = wire.decode(parcel.handout, Handout)
    box = dict(given.boxes).get(identity.id[:_PREFIX])
    key = box and keys.unlock_from(identity, given.sender, box)
    if not key or len(key) != 32:
        return None
    return key, _unlock(key, given.past, Past) if given.past else None


class Keyring:
    def __init__(self, known: Iterable[bytes]) -> None:
        self._keys: dict[bytes, bytes] = {}
        self.add(known)

    def __contains__(self, hash: bytes) -> bool:
        return hash in self._keys

    def __getitem__(self, hash: bytes) -> bytes:
        self.require(hash)
        return self._keys[hash]

    def require(self, hash: bytes) -> None:
        if hash not in self._keys:
            raise Failure(
                "The keeper has not given you the group's key, so you cannot vote. "
                "If that lasts, the seats can appoint another keeper."
            )

    @property
    def keys(self) -> tuple[bytes, ...]:
        return tuple(self._keys.values())

    def add(self, more: Iterable[bytes]) -> None:
        self._keys |= {key_hash(key): key for key in more}

    def lock(self, hash: bytes, document: Record, random: Randomness) -> bytes:
        return _lock(self[hash], document, random)

    def unlock(self, parcel: Parcel, kind: type[T]) -> T:
        """BadMessage if the parcel holds no such document, or we lack its key."""
        if parcel.key not in self._keys:
            raise BadMessage("a parcel is under an unknown key")
        return _unlock(self._keys[parcel.key], parcel.content, kind)


def _lock(key: bytes, document: Record, random: Randomness) -> bytes:
    nonce = random(NONCE_BYTES)
    return nonce + keys.lock(key, wire.encode(document), nonce)


def _unlock(key: bytes, locked: bytes, kind: type[T]) -> T:
    plain = keys.unlock(key, locked[NONCE_BYTES:], locked[:NONCE_BYTES])
    if plain is None:
        raise BadMessage("a parcel does not open")
    document: T = wire.decode(plain, kind)
    return document
