"""One member's view of a group, and the rules by which news changes it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

from protocol import limits
from protocol.documents import Catalogue, Charter, Location, Member, Membership, Roster
from protocol.messages import News, Summary
from protocol.wire import BadMessage, Signed, sign
from sharing.derive import Label, digest
from sharing.keys import Identity


def group_id(founder: bytes, charter_hash: bytes) -> bytes:
    return digest(Label.GROUP, founder, charter_hash)


def group_of(membership: Signed, member: bytes) -> bytes:
    """The id of the group whose founder admitted `member`. An edge needs nothing more."""
    document = membership.read(Membership, membership.signer)
    if document.member != member:
        raise BadMessage("a membership is somebody else's")
    return group_id(membership.signer, document.charter)


@dataclass(frozen=True)
class Group:
    """Immutable. Every document in it was verified on the way in."""

    signed_charter: Signed
    signed_roster: Signed
    signed_catalogue: Signed | None = None
    locations: Mapping[bytes, Signed] = field(default_factory=dict)

    @classmethod
    def found(cls, founder: Identity, charter: Charter, name: str) -> Self:
        signed = sign(founder, charter)
        roster = Roster(group_id(founder.id, signed.hash), 1, (Member(founder.id, name, 1),))
        return cls(signed, sign(founder, roster))

    @classmethod
    def restored(cls, founder: bytes, charter: Signed, news: News) -> Self:
        """From a welcome or from disk. Raises BadMessage."""
        charter.read(Charter, founder)
        roster = news.roster
        if not roster or roster.read(Roster, founder).group != group_id(founder, charter.hash):
            raise BadMessage("the group's roster is missing")
        group = cls(charter, roster)._with_catalogue(news.catalogue, math.inf)
        return group._with_locations(news.locations)

    @property
    def founder(self) -> bytes:
        return self.signed_charter.signer

    @property
    def id(self) -> bytes:
        return self.roster.group

    @cached_property
    def charter(self) -> Charter:
        return self.signed_charter.peek(Charter)

    @cached_property
    def roster(self) -> Roster:
        return _parsed(self.signed_roster)[0]

    @cached_property
    def members(self) -> Mapping[bytes, Member]:
        """In roster order."""
        return _parsed(self.signed_roster)[1]

    @cached_property
    def catalogue(self) -> Catalogue | None:
        return self.signed_catalogue.peek(Catalogue) if self.signed_catalogue else None

    @property
    def catalogue_hash(self) -> bytes | None:
        return self.signed_catalogue.hash if self.signed_catalogue else None

    def location(self, member: bytes) -> Location:
        signed = self.locations.get(member)
        return signed.peek(Location) if signed else Location(0, ())

    def census_due(self, now: float) -> bool:
        catalogue = self.catalogue
        return (
            catalogue is None
            or now - catalogue.made > limits.CATALOGUE_LIFE
            or any(member.joined > catalogue.roster for member in self.roster.members)
        )

    @cached_property
    def summary(self) -> Summary:
        catalogue = (self.catalogue.made, self.catalogue_hash or b"") if self.catalogue else None
        hashes = sorted(signed.hash for signed in self.locations.values())
        return Summary(self.roster.version, catalogue, digest(Label.ADDRESSES, b"".join(hashes)))

    def news_for(self, theirs: Summary | None) -> News:
        """What a member with that summary lacks; with None, everything."""
        ours, theirs = self.summary, theirs or Summary(0, None, b"")
        newer_catalogue = (ours.catalogue or ()) > (theirs.catalogue or ())
        return News(
            self.signed_roster if ours.roster > theirs.roster else None,
            self.signed_catalogue if newer_catalogue else None,
            tuple(self.locations.values()) if ours.locations != theirs.locations else (),
        )

    def updated(self, sender: bytes, news: News, now: float) -> Self:
        """Take what is newer. A roster speaks for itself; the rest must come from a member."""
        group = self._with_roster(news.roster) if news.roster else self
        if sender not in group.members:
            return group
        return group._with_catalogue(news.catalogue, now)._with_locations(news.locations)

    def with_members(self, founder: Identity, members: Sequence[Member]) -> Self:
        """Founder: the next roster."""
        roster = Roster(self.id, self.roster.version + 1, tuple(members))
        return self._with_roster(sign(founder, roster))

    def _with_roster(self, signed: Signed) -> Self:
        roster = signed.read(Roster, self.founder)
        if roster.group != self.id or roster.version <= self.roster.version:
            return self
        members = _parsed(signed)[1]
        locations = {id: where for id, where in self.locations.items() if id in members}
        return replace(self, signed_roster=signed, locations=locations)

    def _with_catalogue(self, signed: Signed | None, now: float) -> Self:
        """One from the far future, ours included, would outrank every census until then."""
        latest = now + limits.CLOCK_SKEW
        group = self
        if self.catalogue and self.catalogue.made > latest:
            group = replace(self, signed_catalogue=None)
        if signed:
            offered = signed.read(Catalogue, signed.signer)
            newer = (offered.made, signed.hash) > (group.summary.catalogue or ())
            possible = offered.made <= latest and offered.roster <= self.roster.version
            if offered.group == self.id and newer and possible:
                return replace(group, signed_catalogue=signed)
        return group

    def _with_locations(self, offered: Iterable[Signed]) -> Self:
        newer = {
            signed.signer: signed
            for signed in offered
            if signed.signer in self.members
            and signed != self.locations.get(signed.signer)
            and signed.read(Location, signed.signer).version > self.location(signed.signer).version
        }
        return replace(self, locations={**self.locations, **newer}) if newer else self


@lru_cache(maxsize=4)
def _parsed(signed: Signed) -> tuple[Roster, Mapping[bytes, Member]]:
    """A roster outlives many views of its group."""
    roster = signed.peek(Roster)
    return roster, {member.id: member for member in roster.members}
