"""All that a member can ask of its groups, and what each request returns.

They are plain data, so that a request does the same in a running node as on the stored state.
"""

from datetime import datetime
from typing import Generic, Literal, TypeVar, get_args

from msgspec import Struct

from peer.group.outlook import Step
from peer.recommending.results import Model, Recommendations

R = TypeVar("R")

Edges = dict[bytes, list[str]]


class Network(Struct, frozen=True):
    listen: str
    discover: bool
    edges: Edges = {}


# Results


class GroupStatus(Struct):
    group: str
    members: int
    keeper: str | None
    counted: int
    counted_at: datetime | None
    my_ballot: Literal["none", "waiting", "counted"]
    waiting_for: list[str]
    step: Step
    next_step: str
    """The step and whom it waits for, as a sentence."""
    advice: list[str]
    id: str | None = None
    """What an edge's --allow takes."""


class MemberRow(Struct):
    id: str
    name: str
    online: bool
    trust: float
    """Our standing for it."""
    me: bool
    founder: bool
    keeper: bool
    seat: bool
    addresses: list[str]
    refusal: str | None
    clock_ahead: int | None
    """Of ours, in seconds, if it is online."""


class EdgeRow(Struct):
    id: str
    addresses: list[str]
    online: bool
    refusal: str | None


class Snapshot(Struct):
    """A running node's view of one group, just after a roll call."""

    threshold: int
    catalogue: int
    status: GroupStatus
    members: list[MemberRow]
    edges: list[EdgeRow]
    tasks: int
    troubles: list[str]
    """What holds this node up."""


class Named(Struct):
    id: str
    name: str


class Judged(Named):
    trust: float


class Invitation(Struct, frozen=True):
    invite: str
    names_edge: bool
    """If so, it works while the keeper is away."""


class InviteRow(Struct):
    id: str
    uses_left: int
    expires: datetime


class Left(Struct):
    left: str
    told: int = 0
    """How many members and edges heard."""
    successor: str | None = None
    """To whom a keeper handed over."""


class SentVote(Struct):
    app: str
    label: str
    decoy: bool


class SentAnswer(Struct):
    app: str
    label: str
    yes: bool


class TipRow(Struct):
    app: str
    label: str
    author: str
    note: str | None
    link: str | None
    permissions: list[str] | None
    votes: int | None
    """At its position in the latest count; None if that shows none."""
    at: datetime


class Told(Struct):
    votes: list[SentVote]
    answers: list[SentAnswer]
    tips: list[TipRow]
    ballots: list[datetime]
    seats: list[str]
    collusion: int
    """So many seats together can read a ballot."""


# Requests


class Request(Struct, Generic[R], frozen=True, tag=True):
    group: str

    @classmethod
    def result_type(cls) -> type[R]:
        result: type[R] = get_args(vars(cls)["__orig_bases__"][0])[0]
        return result


class Join(Request[None], frozen=True):
    """Enter or found the group if need be, and keep it online for as long as the caller waits."""

    network: Network
    name: str | None = None
    """By default, the login name."""
    invite: str | None = None
    threshold: int | None = None
    found: bool = False
    """Found the group even if one of its name is on the network."""
    background: bool = False
    """It founds nothing, chooses no edge, and gives way to any other `Join`."""


class Sync(Request[GroupStatus], frozen=True):
    network: Network


class GetStatus(Request[GroupStatus], frozen=True):
    pass


class GetSnapshot(Request[Snapshot], frozen=True):
    """The only request that needs a running node."""


class Recommend(Request[Recommendations], frozen=True):
    top: int = 10
    model: Model = "similarity"
    avoid: tuple[str, ...] = ()
    local: bool = False


class GetTold(Request[Told], frozen=True):
    pass


class GetTips(Request[list[TipRow]], frozen=True):
    pass


class GiveTip(Request[TipRow], frozen=True):
    app: str
    """As the user typed it."""
    note: str = ""
    link: str = ""


class TakeTipBack(Request[TipRow], frozen=True):
    app: str


class Consent(Request[bool], frozen=True):
    """Returns whether this member may vote. With `give`, it may from now on."""

    give: bool = False


class VoteNow(Request[GroupStatus], frozen=True):
    pass


class MakeInvite(Request[Invitation], frozen=True):
    uses: int = 1


class GetInvites(Request[list[InviteRow]], frozen=True):
    pass


class RevokeInvites(Request[list[InviteRow]], frozen=True):
    invite: str | None = None
    """An id or a code. None revokes all."""


class SetStanding(Request[Judged], frozen=True):
    member: str
    value: float | None


class Evict(Request[Named], frozen=True):
    member: str


class HandOver(Request[Named], frozen=True):
    member: str


class Appoint(Request[Named], frozen=True):
    member: str


class ChooseEdges(Request[GroupStatus], frozen=True):
    edges: Edges


class Leave(Request[Left], frozen=True):
    anyway: bool = True
    """Without it, a keeper who can hand over to nobody stays, and gets `Unheard`."""


# What a request says while it runs


class Event(Struct, frozen=True, tag=True):
    pass


class Progress(Event, frozen=True):
    stage: str


class Said(Event, frozen=True):
    text: str


class Online(Event, frozen=True):
    address: str
    admitted: bool
    """If not, the application is lodged, and waits for the keeper."""


class Founded(Event, frozen=True):
    invitation: Invitation


class EdgeFound(Event, frozen=True):
    """The keeper's user is asked about each edge once."""

    address: str
