"""A group's `group.json`: what is in it, and how one of format 1 becomes one of format 2."""

import zlib
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Raw, Struct, json

from peer.group.standing import Standing
from ppmars import storage
from protocol import version1
from protocol.group.entries import Member
from protocol.group.group import Group
from protocol.group.keyring import key_hash
from protocol.group.succession import group_id
from protocol.poll.count import Count
from protocol.poll.votes import Votes
from protocol.wire import BadMessage, Hash, Id, Signed
from sharing.derive import Label, digest
from sharing.keys import Identity

FORMAT = 2

_ADVICE = "Restore it from a backup, or run `peer leave` and ask for a new invite."


class Origin(Struct, frozen=True):
    """What a member knows before the log's first entry."""

    id: Hash
    founder: Id
    name: str
    threshold: int
    members: tuple[Member, ...]
    keys: tuple[Hash, ...]
    salt: bytes = b""
    """Only the founder needs it."""

    def group(self) -> Group:
        members, key = {member.id: member for member in self.members}, key_hash(self.keys[0])
        founder = self.founder
        return Group(self.id, founder, founder, self.name, self.threshold, members, key, self.id)


class Cast(Struct, frozen=True):
    """One ballot of ours."""

    yeses: int
    """How many of our votes had been drawn."""
    draw: int
    at: float


class Opened(Struct, frozen=True):
    count: Count
    releases: tuple[Hash, ...]


class Lifts(Struct, frozen=True):
    values: dict[int, float]
    at: float


class Trained(Struct, frozen=True):
    count: Hash
    model: bytes | None
    """None if the sums failed their check. Training again would show others that they did."""
    permissions: tuple[bytes | None, ...]
    others: tuple[str, ...]
    edge: Id
    at: float


class Backed(Struct, frozen=True):
    successor: Id
    reign: int
    until: float


class Notes(Struct, frozen=True):
    """What is this member's alone."""

    consent: bool = True
    """False for a member of version 1, until it has seen the new promises."""
    port: Annotated[int, Meta(ge=0)] = 0
    hints: dict[Id, tuple[str, ...]] = {}
    """Addresses from an invite or from version 1, for those of whom we have no better."""
    standings: dict[Id, Standing] = {}
    known: tuple[str, ...] = ()
    """Names from version 1's catalogues, which give a hashed position its name."""

    votes: Votes | None = None
    voted_for: dict[int, str] = {}
    """Our own app behind each vote. The other votes are decoys."""
    ballots: dict[Hash, Cast] = {}
    wish: bool = False
    hurry: bool = False
    left: bool = False
    backed: Backed | None = None

    counts: dict[Hash, Opened] = {}
    """The latest, and the one that the term carries."""
    lifts: dict[str, Lifts] = {}
    """The last of each model."""
    trained: Trained | None = None

    invites: dict[Hash, float] = {}
    """Keeper: the hash of each token, and when it expires."""
    uses: dict[Hash, int] = {}
    """Keeper: how many each lets in, if not one."""
    refused: tuple[Hash, ...] = ()
    """Keeper: the latest applications that it turned down."""
    reseated: float = 0.0
    """Keeper: when it last started a term because a count stayed unopened."""
    offered: tuple[Id, ...] = ()
    """Keeper: the edges about which it has asked its user."""


class Stored(Struct, frozen=True):
    seed: Id
    id: Id
    origin: Origin
    log: tuple[Signed, ...]
    notes: Notes


class _Checked(Struct):
    """One changed digit could otherwise take a vote back, or draw an answer twice."""

    state: Raw
    crc: int
    """The CRC-32 of `state`, without white space."""


def load(path: Path) -> Stored | None:
    """A file of format 1 stays as it is until the next `save`."""
    try:
        if storage.format_of(path, advice=_ADVICE) == 1:
            old = storage.load(path, _Stored1, advice=_ADVICE)
            return _migrated(old) if old else None
    except BadMessage as error:
        raise damaged(path, str(error)) from None
    if not (checked := storage.load(path, _Checked, FORMAT, advice=_ADVICE)):
        return None
    if zlib.crc32(json.format(bytes(checked.state), indent=-1)) != checked.crc:
        raise damaged(path, "its checksum is wrong")
    try:
        return json.decode(checked.state, type=Stored)
    except ValueError as error:
        raise damaged(path, str(error)) from None


def save(path: Path, stored: Stored) -> None:
    state = json.encode(stored)
    storage.save(path, _Checked(Raw(state), zlib.crc32(state)), FORMAT)


def damaged(path: Path, how: str) -> storage.Damaged:
    return storage.Damaged(f"{path} is damaged ({how}). {_ADVICE}")


class _Notes1(Struct):
    membership: version1.Signed
    port: int = 0
    invites: dict[Hash, float] = {}
    seen: dict[str, object] = {}
    standings: dict[Id, Standing] = {}


class _Stored1(Struct):
    seed: Id
    charter: version1.Signed
    news: version1.News
    notes: _Notes1


def _migrated(old: _Stored1) -> Stored:
    """The id stays. The first key comes from the charter, which members hold and no edge saw."""
    founder, news, salt = old.charter.signer, old.news, old.charter.hash
    charter = old.charter.read(version1.Charter, founder)
    roster = news.roster and news.roster.read(version1.Roster, founder)
    if not roster or roster.group != group_id(founder, salt):
        raise BadMessage("the group's roster is missing")
    id = Identity(old.seed).id
    if old.notes.membership.read(version1.Membership, founder).member != id:
        raise BadMessage("its key has changed")
    members = tuple(Member(member.id, member.name) for member in roster.members)
    key = digest(Label.FIRST_KEY, old.charter.body)
    origin = Origin(roster.group, founder, charter.name, charter.threshold, members, (key,), salt)

    hints = {s.signer: s.read(version1.Location, s.signer).without_advice for s in news.locations}
    catalogue = news.catalogue and news.catalogue.read(version1.Catalogue, news.catalogue.signer)
    known = tuple(sorted({*old.notes.seen, *(catalogue.apps if catalogue else ())}))
    notes = Notes(
        consent=False,
        port=max(old.notes.port, 0),
        hints=hints,
        standings=old.notes.standings,
        known=known,
        invites=old.notes.invites,
    )
    return Stored(old.seed, id, origin, (), notes)
