"""All that a member holds of one group: its log, its mailbox and its notes.

Whatever is sent is on disk first, and a change that cannot be saved does not happen.
"""

import os
from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from msgspec import structs

from peer.group import folders, stored
from peer.group.standing import Standing
from peer.group.stored import Notes, Opened, Origin, Stored
from ppmars.errors import Failure
from ppmars_transport.shelf import FolderShelf
from protocol import wire
from protocol.group.cards import Card
from protocol.group.entries import Event
from protocol.group.group import Group
from protocol.group.log import Log
from protocol.group.notice import Notice
from protocol.group.terms import Call, Term
from protocol.mail.mailbox import Mailbox, MemoryShelf, Rules
from protocol.parcels import Kind, Parcel, Slip
from protocol.poll.count import Count
from protocol.wire import BadMessage, Record, Signed
from sharing.derive import Randomness
from sharing.keys import Identity

if TYPE_CHECKING:
    from protocol.poll.ballots import Poll

T = TypeVar("T")

CARRIERS = 16
"""So many of the earliest members carry applications, and if there is no edge, ballots too."""

SMALL = 32
"""In a larger group, cards go only to those who carry applications."""


class State:
    def __init__(
        self,
        kept: Stored,
        folder: Path | None,
        mailbox: Mailbox | None = None,
        random: Randomness = os.urandom,
    ) -> None:
        """With no folder, nothing is stored: that is for simulations."""
        self.identity, self.id, self.random = Identity(kept.seed), kept.id, random
        self.origin, self.notes, self._folder = kept.origin, kept.notes, folder
        self.log = Log(self.identity, kept.origin.group(), kept.origin.keys)
        self.mailbox = mailbox or Mailbox(
            FolderShelf(folder / folders.MAIL) if folder else MemoryShelf()
        )
        self.outbox: list[Slip] = []
        """Our own new parcels, until the node has offered them."""
        self.examined: set[object] = set()
        """Costly checks that came to nothing, so that they are not made again."""
        self._read: dict[tuple[Kind, bytes], tuple[bytes, Any]] = {}
        if not all(map(self.log.add, kept.log)):
            raise stored.damaged(self._path, "an entry of its log is not valid")
        self._saved = self.group
        self.read_entries()  # first, or the mail of those whom they admit would go
        self._follow()
        self._shelve_log()

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        kept = stored.load(folder / folders.STATE)
        return cls(kept, folder) if kept else None

    @classmethod
    def new(cls, identity: Identity, origin: Origin, notes: Notes, folder: Path | None) -> Self:
        state = cls(Stored(identity.seed, identity.id, origin, (), notes), folder)
        state.note()
        return state

    @property
    def group(self) -> Group:
        return self.log.group

    @property
    def is_keeper(self) -> bool:
        return self.group.keeper == self.id

    def name(self, member: bytes) -> str | None:
        return self.group.members[member].name if member in self.group.members else None

    # Notes

    def kept(self) -> Stored:
        """With every key, as a merge may have brought the one to an entry before it."""
        origin = structs.replace(self.origin, keys=self.log.keyring.keys)
        return Stored(self.identity.seed, self.id, origin, tuple(self.log.history), self.notes)

    def note(self, **changes: Any) -> None:
        notes = structs.replace(self.notes, **changes)
        self._save(notes)
        self.notes = notes
        if changes.keys() & {"counts", "refused"}:
            self._follow()

    def standing(self, member: bytes) -> Standing:
        return self.notes.standings.get(member) or Standing()

    def judge(self, members: Iterable[bytes], change: Callable[[Standing], Standing]) -> None:
        others = (m for m in members if m in self.group.members and m != self.id)
        judged = self.notes.standings | {m: change(self.standing(m)) for m in others}
        if judged != self.notes.standings:
            self.note(standings=judged)

    @property
    def counted(self) -> Call | None:
        """The latest call of the log that we have opened."""
        calls = filter(None, map(self.group.calls.get, self.notes.counts))
        return max(calls, key=lambda call: call.order, default=None)

    @property
    def count(self) -> Count | None:
        """One whose call an appointment has voided serves until there is another."""
        counts, call = self.notes.counts, self.counted
        opened: Opened | None = counts[call.hash] if call else next(iter(counts.values()), None)
        return opened.count if opened else None

    def poll(self, term: Term) -> "Poll":
        from protocol.poll.ballots import Poll  # NumPy: reading the state does not wait for it

        return Poll(self.group, term, self.log.keyring)

    # The log

    def append(self, event: Event, now: float, key: bytes = b"", **changes: Any) -> bool:
        """Sign the next entry, and change these notes with it. False if it breaks a rule."""
        signed = self.log.written(event, now, self.random, key)
        notes = structs.replace(self.notes, **changes)
        if not self.log.add(signed, lambda: self._save(notes, signed)):
            return False
        self.notes, self._saved = notes, self.group
        with suppress(OSError):  # the entry is saved, and `save_log` tries again
            self._follow()
            self.outbox += self._shelve([signed])
        return True

    def read_entries(self) -> None:
        """Add to the log each entry in the mailbox that now can be. One may bring another's key."""
        log, start = self.log, self._learnt
        while True:
            known = self._learnt
            for signed in self.mailbox.parcels(self.loose_entries()):
                log.add(signed)
            if self._learnt == known:
                break
        if known != start:
            self._follow()

    @property
    def _learnt(self) -> int:
        return len(self.log.history) + len(self.log.keyring.keys)

    def loose_entries(self) -> list[Slip]:
        loose = (s for s in self.mailbox.slips(Kind.ENTRY) if s.hash not in self.log.entries)
        return sorted(loose, key=lambda slip: slip.recency)

    def save_log(self) -> None:
        """Entries that others brought are in the mailbox already, so they can be saved together."""
        if self._saved is not self.group:
            self.note()
        self.outbox += self._shelve_log()

    def _shelve_log(self) -> list[Slip]:
        return self._shelve(s for hash, s in self.log.entries.items() if hash not in self.mailbox)

    # Parcels

    def next_version(self, kind: Kind, now: float) -> int:
        last = self.mailbox.newest(kind, self.id)
        return min(max(int(now), last.version + 1 if last else 0), 2**53 - 1)

    def wrapped(
        self, kind: Kind, document: Record, version: int, topic: bytes = b"", key: bytes = b""
    ) -> Signed:
        if kind is Kind.NOTICE:
            content = wire.encode(document)
        else:
            content = self.log.keyring.lock(key := key or self.log.key, document, self.random)
        return wire.sign(self.identity, Parcel(self.group.id, kind, version, topic, key, content))

    def publish(
        self, kind: Kind, document: Record, now: float, topic: bytes = b"", key: bytes = b""
    ) -> None:
        self.send(self.wrapped(kind, document, self.next_version(kind, now), topic, key))

    def send(self, parcel: Signed) -> None:
        self.outbox += self._shelve([parcel])
        self.outbox = [slip for slip in self.outbox if slip.hash in self.mailbox]

    def said(self, kind: Kind, author: bytes, document: type[T]) -> T | None:
        """What an author's newest parcel of this kind holds, if we can read it."""
        if not (slip := self.mailbox.newest(kind, author)):
            return None
        if self._read.get((kind, author), (b"",))[0] != slip.hash:
            try:
                parcel = self.mailbox.read(slip.hash).peek(Parcel)
                if kind is Kind.NOTICE:
                    self._read[kind, author] = slip.hash, wire.decode(parcel.content, document)
                else:
                    self._read[kind, author] = slip.hash, self.log.keyring.unlock(parcel, document)
            except (BadMessage, Failure):
                return None
        result: T = self._read[kind, author][1]
        return result

    def all_said(self, kind: Kind, document: type[T]) -> dict[bytes, T]:
        said = ((author, self.said(kind, author, document)) for author in self.mailbox.latest(kind))
        return {author: each for author, each in said if each is not None}

    def cards(self) -> dict[bytes, Card]:
        return self.all_said(Kind.CARD, Card)

    def idle(self) -> set[bytes]:
        """Those who have nothing to cast."""
        return {member for member, card in self.cards().items() if card.idle}

    def carriers(self, kind: Kind) -> Iterable[bytes]:
        """Who keeps others' parcels of a kind. Ballots are large, and cards change daily."""
        group = self.group
        few = kind in (Kind.BALLOT, Kind.APPLICATION) or (
            kind is Kind.CARD and len(group.members) > SMALL
        )
        if not few:
            return group.members
        earliest = 0 if kind is Kind.BALLOT and group.edges else CARRIERS
        return {group.keeper, *group.seats, *islice(group.members, earliest)}

    def arrived(self, slip: Slip) -> None:
        if slip.kind is Kind.ENTRY:
            self.read_entries()
        elif slip.kind is Kind.NOTICE and Kind.APPLICATION in self.mailbox.rules.kinds:
            self._follow()
        elif slip.kind is Kind.CARD and self.is_keeper:
            card = self.said(Kind.CARD, slip.author, Card)
            if card and card.missed:
                self._follow()

    def _shelve(self, parcels: Iterable[Signed]) -> list[Slip]:
        slips = []
        for signed in parcels:
            slips.append(Slip.of(signed, signed.peek(Parcel)))
            self.mailbox.put(slips[-1], signed)
        return slips

    def _follow(self) -> None:
        group = self.group
        kinds = frozenset(
            kind
            for kind in Kind
            if (carriers := self.carriers(kind)) is group.members or self.id in carriers
        )
        pinned = {*self.log.entries, *(h for c in self.notes.counts.values() for h in c.releases)}
        if group.term and group.term.carry:
            pinned.update(group.term.carry.releases)
        if Kind.BALLOT in kinds:
            pinned.update(group.ballots)
        if self.is_keeper:
            pinned.update(hash for card in self.cards().values() for hash in card.missed)
        refused = self._refused(kinds)
        self.mailbox.follow(
            Rules(
                group.keeper,
                group.members,
                group.former,
                pinned,
                frozenset(refused),
                kinds,
                self.id,
            )
        )

    def _refused(self, kinds: Set[Kind]) -> Sequence[bytes]:
        if self.is_keeper or Kind.APPLICATION not in kinds:
            return self.notes.refused
        notice = self.said(Kind.NOTICE, self.group.keeper, Notice)
        return notice.refused if notice else ()

    def _save(self, notes: Notes, *entries: Signed) -> None:
        if self._folder:
            kept = self.kept()
            stored.save(self._path, structs.replace(kept, log=kept.log + entries, notes=notes))
        self._saved = self.group

    @property
    def _path(self) -> Path:
        return (self._folder or Path()) / folders.STATE
