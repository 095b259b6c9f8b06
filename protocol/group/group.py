"""A group at one point of its log, and the rules that the next entry must keep."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Self

from protocol import limits
from protocol.group import terms
from protocol.group.entries import (
    Accuse,
    Admit,
    CallCount,
    ChooseEdges,
    Entry,
    Listed,
    Member,
    Merge,
    Open,
    Remove,
    StartTerm,
    Waiver,
)
from protocol.group.succession import Backing, Succession, group_id, is_majority, keeper_after
from protocol.group.terms import Call, Term
from protocol.wire import BadMessage
from sharing import keys


@dataclass(frozen=True, eq=False)
class Group:
    id: bytes
    founder: bytes
    keeper: bytes
    name: str
    threshold: int
    members: Mapping[bytes, Member]
    """Earliest first."""
    key: bytes
    """The hash of the present group key."""
    head: bytes
    number: int = 0
    """Of the entry at the head. Until the founder has opened the log, it is 0."""
    at: int = 0
    """When that entry was written."""
    salt: bytes = b""
    succession: tuple[Succession, ...] = ()
    former: Mapping[bytes, int] = field(default_factory=dict)
    edges: Mapping[bytes, Sequence[str]] = field(default_factory=dict)
    invited: Mapping[bytes, bytes | None] = field(default_factory=dict)
    """The invite that each member used, former ones too."""
    last_join: int = 0
    length: int = 0
    """Of the rows in the latest term, and 0 before the first."""
    term: Term | None = None
    call: Call | None = None
    """The latest of this term."""
    accused: Mapping[bytes, Accuse] = field(default_factory=dict)
    """In this term."""
    cheats: Set[bytes] = frozenset()
    """Accused in any term of this keeper's."""
    waived: Set[bytes] = frozenset()
    """Those whose waiver any call has used."""
    calls: Mapping[bytes, Call] = field(default_factory=dict)

    @property
    def quorum(self) -> int:
        return terms.quorum(self.threshold)

    @property
    def batch(self) -> int:
        return terms.batch(self.threshold)

    @property
    def seats(self) -> Sequence[bytes]:
        """Between terms, the earliest members stand in, so that they can appoint a keeper."""
        if self.term:
            return self.term.seats
        return list(self.members)[: terms.most_seats(self.threshold)]

    @property
    def listing(self) -> Mapping[bytes, Listed]:
        """The ballots that the next count must keep, or renew."""
        listed = self.call.listing if self.call else {}
        return (
            {m: b for m, b in listed.items() if m not in self.accused} if self.accused else listed
        )

    @property
    def ballots(self) -> list[bytes]:
        """The hashes of all that a seat must check: those listed, and those accused."""
        listed = [each.ballot for each in self.listing.values()]
        return listed + [each.ballot for each in self.accused.values()]

    def newcomers(self, among: Iterable[bytes]) -> set[bytes]:
        return set(among).difference(self.listing, self.term.veterans if self.term else ())

    def unused_name(self, wanted: str) -> str:
        taken = {member.name for member in self.members.values()}
        numbered = (f"{wanted[: limits.NAME_LENGTH - 5]}-{number}" for number in count(2))
        return wanted if wanted not in taken else next(n for n in numbered if n not in taken)

    def after(self, entry: Entry, hash: bytes, signer: bytes) -> Self:
        """Raises BadMessage. The caller has `joined` the branches that a merge names."""
        event = entry.event
        _require(signer == self.keeper or isinstance(event, Succession), "is not the keeper's")
        _require(isinstance(event, Open) == (self.number == 0), "is out of place")
        group = replace(self, head=hash, number=self.number + 1, at=entry.at)
        match event:
            case Open():
                return group._open(event, entry.at)
            case Admit():
                return group._admit(event, entry.at)
            case Remove():
                return group._remove(event)
            case ChooseEdges():
                return replace(group, edges=dict(event.edges))
            case StartTerm():
                return group._start(event, entry.at)
            case CallCount():
                return group._call(event, entry.at)
            case Accuse():
                _require(self.term and event.member not in self.accused, "accuses out of turn")
                accused = {**self.accused, event.member: event}
                return replace(group, accused=accused, cheats=self.cheats | {event.member})
            case Merge():
                return replace(group, key=event.key)
            case Succession():
                return group._succeed(event, signer, self.head)

    def joined(self, other: Self) -> Self:
        """Both branches of a fork as one: every admission and eviction stands, and no term does."""
        former = {**other.former, **self.former}
        group = replace(self, members={m: v for m, v in self.members.items() if m not in former})
        for member in other.members.values():
            if member.id not in group.members and member.id not in former:
                group = group._with(Member(member.id, group.unused_name(member.name)))
        return replace(
            group._between_terms(),
            number=max(self.number, other.number),
            former=former,
            invited={**other.invited, **self.invited},
            length=max(self.length, other.length),
            cheats=self.cheats | other.cheats,
            waived=self.waived | other.waived,
            calls={**other.calls, **self.calls},
        )

    def _open(self, event: Open, at: int) -> Self:
        members = {member.id: member for member in event.members}
        _require(group_id(self.founder, event.salt) == self.id, "opens another group")
        _require(self.founder in members, "leaves out the founder")
        return replace(
            self,
            salt=event.salt,
            name=event.name,
            threshold=event.threshold,
            members=members,
            key=event.key,
            last_join=at,
        )

    def _admit(self, event: Admit, at: int) -> Self:
        member, invited = event.member, {**self.invited, event.member.id: event.invite}
        known = member.id in self.members or member.id in self.former
        _require(not known and len(self.members) < limits.MEMBERS, "admits one too many")
        _require(self.unused_name(member.name) == member.name, "gives two members one name")
        return replace(self._with(member), invited=invited, last_join=at)

    def _with(self, member: Member) -> Self:
        return replace(self, members={**self.members, member.id: member})

    def _remove(self, event: Remove) -> Self:
        _require(event.member in self.members and event.member != self.keeper, "removes nobody")
        return replace(
            self._between_terms() if event.member in self.seats else self,
            members={id: member for id, member in self.members.items() if id != event.member},
            former={**self.former, event.member: self.number},
            key=event.key,
        )

    def _between_terms(self) -> Self:
        return replace(self, term=None, call=None, accused={})

    def _start(self, event: StartTerm, at: int) -> Self:
        seats, carry = event.seats, event.carry
        _require(self.quorum <= len(seats) <= terms.most_seats(self.threshold), "lacks seats")
        distinct = len(self.members.keys() & seats) == len(seats)
        _require(distinct and all(map(keys.usable, seats)), "seats a stranger, or one twice")
        _require(
            max(self.length, limits.HASHED) <= event.length <= limits.POSITIONS, "has a bad length"
        )
        _require(not carry or carry.call in self.calls, "carries a count that was never called")
        carried = self.calls[carry.call] if carry else None
        term = Term(self.head, at, self.key, seats, event.length, carry, carried)
        return replace(self._between_terms(), term=term, length=event.length)

    def _call(self, event: CallCount, at: int) -> Self:
        if not self.term:
            raise BadMessage("an entry calls a count between terms")
        listing, before = {each.member: each for each in event.ballots}, self.listing
        fresh = {member for member, listed in listing.items() if listed != before.get(member)}
        waived = {s.signer for s in event.waivers if s.read(Waiver, s.signer).group == self.id}
        dropped = self.call and len(before) < len(self.call.listing)
        _require(len(listing) == len(event.ballots), "lists a member twice")
        _require(before.keys() <= listing.keys(), "drops a ballot")
        _require(
            fresh <= self.members.keys() and fresh.isdisjoint(self.accused), "lists a stranger"
        )
        renewed = fresh & before.keys()
        _require(all(listing[m].version > before[m].version for m in renewed), "goes back")
        allowed = terms.admissible(fresh, self.newcomers(fresh), waived, self.batch)
        _require(fresh == allowed and (fresh or dropped), "singles out fewer than a batch")
        call = Call(self.head, self.number, at, self.term, listing, self.key)
        calls = {**self.calls, call.hash: call}
        return replace(self, call=call, calls=calls, waived=self.waived | waived)

    def _succeed(self, event: Succession, signer: bytes, previous: bytes) -> Self:
        """It may void a call that seats have released, so it ends the term."""
        succession, heirs = (*self.succession, event), self.members.keys() - {self.keeper}
        _require(keeper_after(self.id, self.founder, succession) in heirs, "names nobody")
        backers = {s.signer for s in event.backings if s.peek(Backing).head == previous}
        if event.is_handover(self.keeper):
            _require(signer == self.keeper and signer in backers, "hands over out of place")
        else:
            backed = signer == event.successor and is_majority(backers, self.seats)
            _require(backed, "lacks backing")
        group = self._between_terms()
        return replace(group, keeper=event.successor, succession=succession, cheats=frozenset())


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise BadMessage(f"an entry {otherwise}")
