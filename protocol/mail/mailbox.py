"""The parcels that a member or an edge keeps for one group, and the rules that bound them.

Two mailboxes under the same rules that have met hold the same parcels, in whatever order they came.
"""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Protocol, Self

from ppmars.errors import Failure
from protocol import limits
from protocol.parcels import ALLOWANCES, Kind, Slip
from protocol.wire import Signed

_RECENCY = attrgetter("recency")


class Shelf(Protocol):
    """Where the parcels themselves lie."""

    def slips(self) -> Iterable[Slip]: ...

    def read(self, hash: bytes) -> Signed: ...

    def write(self, slip: Slip, parcel: Signed) -> None: ...

    def delete(self, hashes: Collection[bytes]) -> None: ...


class MemoryShelf:
    def __init__(self) -> None:
        self._parcels: dict[bytes, tuple[Slip, Signed]] = {}

    def slips(self) -> list[Slip]:
        return [slip for slip, _ in self._parcels.values()]

    def read(self, hash: bytes) -> Signed:
        return self._parcels[hash][1]

    def write(self, slip: Slip, parcel: Signed) -> None:
        self._parcels[slip.hash] = slip, parcel

    def delete(self, hashes: Collection[bytes]) -> None:
        for hash in hashes:
            del self._parcels[hash]

    def __copy__(self) -> Self:
        twin = type(self)()
        twin._parcels = self._parcels.copy()
        return twin


@dataclass(frozen=True)
class Rules:
    """A member takes them from the log, and an edge from the keeper's notice."""

    keeper: bytes
    members: Container[bytes]
    former: Mapping[bytes, int] = field(default_factory=dict)
    """Each with the number of the entry that removed it."""
    pinned: Set[bytes] = frozenset()
    refused: Set[bytes] = frozenset()
    """Applications that the keeper has turned down."""
    kinds: Set[Kind] = frozenset(Kind)
    """Of other kinds, only the owner's parcels are kept."""
    owner: bytes = b""

    def admits(self, slip: Slip) -> bool:
        if slip.size > ALLOWANCES[slip.kind].size:
            return False
        if slip.kind not in self.kinds and slip.author != self.owner:
            return False
        if slip.kind is Kind.APPLICATION:
            known = slip.author in self.members or slip.author in self.former
            return slip.topic == self.keeper and not known and slip.hash not in self.refused
        # A count stays a count when one of its seats leaves.
        released = slip.kind is Kind.RELEASE and slip.author in self.former
        return slip.author in self.members or released or slip.hash in self.pinned


class Mailbox:
    def __init__(self, shelf: Shelf) -> None:
        """It holds what is on the shelf, and takes nothing more until it has rules to `follow`."""
        self._shelf, self.rules = shelf, Rules(b"", ())
        self._slips: dict[bytes, Slip] = {}
        self._slots: dict[Kind, dict[bytes, tuple[Slip, ...]]] = {kind: {} for kind in Kind}
        self._digests = dict.fromkeys(Kind, 0)
        self._tried: set[bytes] = set()
        """Entries that came under the present rules, and did not stay."""
        self.size = 0
        for slip in shelf.slips():
            self._index(slip)

    def __contains__(self, hash: bytes) -> bool:
        return hash in self._slips

    def slip(self, hash: bytes) -> Slip | None:
        return self._slips.get(hash)

    def slips(self, kind: Kind) -> Iterator[Slip]:
        return (slip for slot in self._slots[kind].values() for slip in slot)

    def newest(self, kind: Kind, author: bytes) -> Slip | None:
        slot = self._slots[kind].get(author)
        return slot[0] if slot else None

    def latest(self, kind: Kind) -> dict[bytes, Slip]:
        """Each author's newest."""
        return {author: slot[0] for author, slot in self._slots[kind].items()}

    def read(self, hash: bytes) -> Signed:
        """A damaged parcel is thrown away, so that it is fetched again."""
        try:
            return self._shelf.read(hash)
        except Failure:
            self._discard([self._slips[hash]])
            raise

    def parcels(self, slips: Iterable[Slip]) -> Iterator[Signed]:
        """Those that are not damaged."""
        for slip in list(slips):
            with suppress(Failure):
                yield self.read(slip.hash)

    def digest(self, kind: Kind) -> bytes:
        """Equal for equal sets of parcels."""
        return self._digests[kind].to_bytes(32)

    def wants(self, slip: Slip) -> bool:
        if slip.hash in self._slips or not self.rules.admits(slip):
            return False
        if slip.kind is Kind.ENTRY:  # only reading it shows whether the log needs it
            return slip.hash not in self._tried
        return slip not in self._surplus([*self._slot(slip), slip])

    def growth(self, slip: Slip) -> int:
        """The bytes that a parcel would add, less those that it would replace."""
        return slip.size - sum(each.size for each in self._surplus([*self._slot(slip), slip]))

    def put(self, slip: Slip, parcel: Signed, then: Callable[[], object] = lambda: None) -> None:
        """The caller has checked the signature. `then` may pin it before any surplus goes."""
        self._shelf.write(slip, parcel)
        self._index(slip)
        then()
        self._discard(surplus := self._surplus(self._slot(slip)))
        if len(self._tried) > limits.ARRAY_ITEMS:
            self._tried.clear()
        self._tried.update(each.hash for each in surplus if each.kind is Kind.ENTRY)

    def follow(self, rules: Rules) -> None:
        """Take new rules, and throw away what they no longer cover."""
        old, self.rules = self.rules, rules
        self._tried.clear()
        if old.members is rules.members and old.kinds == rules.kinds:
            loosened = filter(None, map(self.slip, old.pinned - rules.pinned))
            doubtful = [*loosened, *self.slips(Kind.APPLICATION)]
        else:
            doubtful = list(self._slips.values())
        self._discard([slip for slip in doubtful if not rules.admits(slip)])
        for slip in {(slip.kind, _holder(slip)): slip for slip in doubtful}.values():
            self._discard(self._surplus(self._slot(slip)))

    def __copy__(self) -> Self:
        """For simulations, whose members all start with the same parcels."""
        twin = type(self)(MemoryShelf())
        twin._shelf, twin.rules, twin.size = copy(self._shelf), self.rules, self.size
        twin._slips, twin._digests = self._slips.copy(), self._digests.copy()
        twin._slots = {kind: slots.copy() for kind, slots in self._slots.items()}
        return twin

    def _slot(self, slip: Slip) -> tuple[Slip, ...]:
        return self._slots[slip.kind].get(_holder(slip), ())

    def _surplus(self, slot: Collection[Slip]) -> list[Slip]:
        """Those that are neither pinned nor among the newest."""
        if len(slot) < 2:
            return []
        kind, pinned = next(iter(slot)).kind, self.rules.pinned
        if kind is Kind.ENTRY:  # an old one may be a fork, so newer ones do not replace it
            slot = [slip for slip in slot if slip.hash not in pinned]
        older = sorted(slot, key=_RECENCY, reverse=True)[ALLOWANCES[kind].parcels :]
        return [slip for slip in older if slip.hash not in pinned]

    def _index(self, slip: Slip) -> None:
        slot = sorted([*self._slot(slip), slip], key=_RECENCY, reverse=True)
        self._slips[slip.hash], self._slots[slip.kind][_holder(slip)] = slip, tuple(slot)
        self._digests[slip.kind] ^= int.from_bytes(slip.hash)
        self.size += slip.size

    def _discard(self, slips: Collection[Slip]) -> None:
        if slips:
            self._shelf.delete([slip.hash for slip in slips])
        for slip in slips:
            slots, rest = self._slots[slip.kind], tuple(s for s in self._slot(slip) if s != slip)
            del self._slips[slip.hash], slots[_holder(slip)]
            if rest:
                slots[_holder(slip)] = rest
            self._digests[slip.kind] ^= int.from_bytes(slip.hash)
            self.size -= slip.size


def _holder(slip: Slip) -> bytes:
    """Whose allowance a parcel uses."""
    return b"" if slip.kind is Kind.APPLICATION else slip.author
