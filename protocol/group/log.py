"""One member's copy of the log: a hash chain that may fork, and the group that follows from it.

Two entries after the same one are a fork, which a keeper's restored backup can cause. While it
lasts, the group has no term, so nothing is cast or released. A handover or an appointment voids
every other branch, and nothing can branch off before it any more, but for an appointment that
overrules a handover. Neither makes a keeper of someone whom we know to be removed.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import reduce

from protocol import wire
from protocol.group import keyring
from protocol.group.entries import Admit, Entry, Event, Merge, Open, Remove
from protocol.group.group import Group
from protocol.group.keyring import Keyring, Past
from protocol.group.succession import Succession, is_majority, overrules
from protocol.parcels import Kind, Parcel
from protocol.wire import BadMessage, Signed
from sharing.derive import Randomness
from sharing.keys import Identity


class Log:
    def __init__(self, identity: Identity, origin: Group, keys: Iterable[bytes]) -> None:
        self._identity, self.keyring = identity, Keyring(keys)
        self.group = origin
        self.entries: dict[bytes, Signed] = {}
        self.history: list[Signed] = []
        """Void entries too, in the order in which they were added, and can be added again."""
        self.voided: Group | None = None
        """The group as we knew it before the latest succession, if that voided any entry."""
        self._groups = {origin.head: origin}
        self._parents: dict[bytes, Sequence[bytes]] = {}
        self._heads = {origin.head}
        self._locked = set[bytes]()

    @property
    def forked(self) -> bool:
        return len(self._heads) > 1

    @property
    def key(self) -> bytes:
        """The hash of the key to write under. In a fork, we may lack that of the other branch."""
        held = self.group.key in self.keyring
        return self.group.key if held else keyring.key_hash(self.keyring.keys[-1])

    def add(self, signed: Signed, record: Callable[[], None] = lambda: None) -> bool:
        """False if the entry is known, invalid or void, or if one before it has yet to come.

        `record` is called before a valid entry takes effect, and stops it by raising.
        """
        try:
            entry, parents, group = self._checked(signed)
        except BadMessage:
            return False
        record()
        self.history.append(signed)
        self.entries[signed.hash], self._groups[signed.hash] = signed, group
        self._parents[signed.hash] = parents
        self._heads = self._heads.difference(parents) | {signed.hash}
        if isinstance(entry.event, Succession):
            self._void_all_but(signed.hash)
        self.group = self._joined(self._ranked_heads())
        return True

    def written(self, event: Event, now: float, random: Randomness, key: bytes = b"") -> Signed:
        """Keeper: the next entry. `key` is the new group key, for an event that names one."""
        group, topic, handout = self.group, b"", b""
        entry, past = Entry(group.head, int(now), event), Past(group.founder, self.keyring.keys)
        if isinstance(event, Admit):
            topic = event.member.id
            handout = keyring.handout(self.keyring[self.key], [topic], past, random)
        elif isinstance(event, Open | Remove | Merge):
            members = group.after(entry, b"", self._identity.id).members
            handout = keyring.handout(key, members, past if self.forked else None, random)
        content = self.keyring.lock(self.key, entry, random)
        parcel = Parcel(group.id, Kind.ENTRY, group.number + 1, topic, self.key, content, handout)
        return wire.sign(self._identity, parcel)

    def merge(self, key: bytes) -> Merge:
        """Keeper: the event that ends a fork."""
        return Merge(tuple(self._ranked_heads()[1:][:64]), keyring.key_hash(key))

    def _checked(self, signed: Signed) -> tuple[Entry, Sequence[bytes], Group]:
        if signed.hash in self.entries:
            raise BadMessage("an entry is known")
        parcel = signed.read(Parcel, signed.signer)
        if (parcel.group, parcel.kind) != (self.group.id, Kind.ENTRY):
            raise BadMessage("not an entry of this group")
        self._learn(parcel, signed.signer)  # first: a merge brings the keys to the other branch
        entry = self.keyring.unlock(parcel, Entry)
        parents = [entry.previous, *(entry.event.others if isinstance(entry.event, Merge) else ())]
        if not all(parent in self._groups for parent in parents):
            raise BadMessage("an entry is early")
        group = self._joined(parents).after(entry, signed.hash, signed.signer)
        if self._is_void(parents, group):
            raise BadMessage("an entry is void")
        if group.number != parcel.version:
            raise BadMessage("an entry has the wrong number")
        return entry, parents, group

    def _is_void(self, parents: Sequence[bytes], after: Group) -> bool:
        """Old backings never expire, so an appointment also needs the seats as we know them now."""
        now = self.group
        if after.keeper in now.former:
            return True
        if any(self._groups[parent].succession != now.succession for parent in parents):
            return not overrules(now.founder, after.succession, now.succession, now.seats)
        if after.keeper == now.keeper:
            return False
        step = after.succession[-1]
        return not (step.is_handover(now.keeper) or is_majority(step.backers, now.seats))

    def _learn(self, parcel: Parcel, signer: bytes) -> None:
        """Anyone may give us the key to an entry of the keeper's: it may be the keeper's heir."""
        trusted = signer == self.group.keeper
        if trusted and parcel.key not in self.keyring:
            self._locked.add(parcel.key)
        with suppress(BadMessage):
            if given := keyring.received(self._identity, parcel):
                key, past = given
                keys = [key, *(past.keys if past else ())]
                self.keyring.add(k for k in keys if trusted or keyring.key_hash(k) in self._locked)

    def _ranked_heads(self) -> list[bytes]:
        return sorted(self._heads, key=lambda hash: (self._groups[hash].number, hash), reverse=True)

    def _joined(self, heads: Sequence[bytes]) -> Group:
        return reduce(Group.joined, map(self._groups.__getitem__, heads))

    def _void_all_but(self, head: bytes) -> None:
        kept = {head}
        for hash in reversed(self.entries):
            if hash in kept:
                kept.update(self._parents[hash])
        void = self.entries.keys() - kept
        self.voided = self.group if void else None
        for hash in void:
            del self.entries[hash], self._groups[hash], self._parents[hash]
        self._heads = {head}
