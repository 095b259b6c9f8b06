"""Ballots and releases as parcels, each bound to its group, its term or call, and its author."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product

from protocol.group import terms
from protocol.group.entries import Accuse
from protocol.group.group import Group
from protocol.group.keyring import Keyring
from protocol.group.terms import Call, Term
from protocol.parcels import Kind, Parcel
from protocol.poll.count import Count
from protocol.wire import BadMessage, Hash, Id, Record, Signed
from sharing import releases
from sharing.ballots import BadBallot, Bench, Sealed, Share
from sharing.derive import Label, Randomness, digest
from sharing.keys import Identity

_CHOICES = 4**3
"""A seat's false release must not hide its true one. A mailbox holds at most four of a seat's, so
this many tries get past any t seats."""


class Ballot(Record, frozen=True, tag=70):
    """A `sharing.ballots.Sealed`."""

    key: Id
    boxes: tuple[bytes, ...]
    seeds: tuple[Hash, ...]
    checks: bytes
    signature: bytes


class Release(Record, frozen=True, tag=71):
    row: bytes


@dataclass(frozen=True)
class Poll:
    """One term of one group."""

    group: Group
    term: Term
    keyring: Keyring

    @cached_property
    def bench(self) -> Bench:
        return Bench(self.term.seats, terms.degree(self.group.threshold), self.term.length)

    def context(self, voter: bytes, version: int) -> bytes:
        return digest(Label.BALLOT, self.group.id, self.term.hash, voter, version.to_bytes(8))

    def cast(
        self, voter: bytes, version: int, yeses: Collection[int], random: Randomness
    ) -> Ballot:
        return Ballot(*self.bench.cast(self.context(voter, version), yeses, random))

    def share(self, signed: Signed, seat: Identity) -> Share:
        """Seat. Raises BadBallot."""
        return self.bench.open(*self._sealed(signed), seat)

    def passes(self, signed: Signed, member: Identity) -> bool:
        """All that this member can check: for a seat, that includes its share."""
        try:
            if member.id in self.term.seats:
                self.share(signed, member)
            else:
                self.bench.inspect(*self._sealed(signed))
        except BadBallot:
            return False
        return True

    def accusation(self, signed: Signed, member: Identity, random: Randomness) -> Accuse:
        """For a ballot that did not pass."""
        evidence = b""
        with suppress(BadBallot):
            evidence = self.bench.evidence(*self._sealed(signed), member, random)
        return Accuse(signed.signer, signed.hash, member.id, evidence)

    def proves(self, signed: Signed, accusation: Accuse) -> bool:
        """Whether this parcel is the accused's ballot in this term, and is bad."""
        parcel = signed.peek(Parcel)
        named = accusation.member, accusation.ballot, Kind.BALLOT, self.term.hash
        if named != (signed.signer, signed.hash, parcel.kind, parcel.topic):
            return False
        try:
            return self.bench.proves(*self._sealed(signed), accusation.seat, accusation.evidence)
        except BadBallot:
            return True

    def release(
        self,
        call: Call,
        ballots: Iterable[Signed],
        carried: Mapping[int, int],
        seat: Identity,
        bad: Callable[[Signed], None],
    ) -> Release:
        """Seat. If `bad` is told of any ballot, the release must stay secret."""

        def shares() -> Iterator[Share]:
            for signed in ballots:
                try:
                    yield self.share(signed, seat)
                except BadBallot:
                    bad(signed)

        return Release(releases.release(self.bench, seat.id, shares(), carried, call.hash))

    def opened(
        self, call: Call, parcels: Collection[Signed]
    ) -> tuple[Count, tuple[bytes, ...]] | None:
        """The count, and the hashes of the releases that agree on it, if enough do."""
        hashes = defaultdict[bytes, dict[bytes, bytes]](dict)
        for signed in parcels:
            with suppress(BadMessage):
                if signed.signer in self.term.seats:
                    row = self.keyring.unlock(signed.peek(Parcel), Release).row
                    hashes[signed.signer][row] = signed.hash
        for choice in islice(product(*hashes.values()), _CHOICES):
            rows = dict(zip(hashes, choice, strict=True))
            if result := releases.opened(self.bench, rows):
                votes, seats = result
                first = min(each.at for each in self.group.calls.values())
                count = Count(call.hash, len(call.voters), self.term.length, call.at, first, votes)
                return count, tuple(hashes[seat][rows[seat]] for seat in seats)
        return None

    def _sealed(self, signed: Signed) -> tuple[bytes, Sealed]:
        """Under any other key than the term's, members would not agree on whether it opens."""
        parcel = signed.peek(Parcel)
        try:
            ballot = self.keyring.unlock(parcel, Ballot)
        except BadMessage:
            raise BadBallot from None
        if parcel.key != self.term.key:
            raise BadBallot
        sealed = Sealed(ballot.key, ballot.boxes, ballot.seeds, ballot.checks, ballot.signature)
        return self.context(signed.signer, parcel.version), sealed
