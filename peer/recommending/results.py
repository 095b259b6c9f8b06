"""From the latest count and the last lifts to what a user sees. It needs nobody online."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from peer import directory
from peer.group import tips, voter
from peer.group.device import Device
from peer.group.state import State
from peer.recommending import permissions, preference, ranking
from protocol import names
from protocol.group.cards import Tip
from protocol.limits import HASHED
from protocol.poll.count import Count
from protocol.poll.positions import Positions, full_length

Model: TypeAlias = Literal["similarity", "poisson"]


class Stage(StrEnum):
    """How far a request has come."""

    ROLL_CALL = "roll call"
    COUNT = "count"
    CEREMONY = "ceremony"
    QUERY = "query"
    EDGE = "edge"
    RANKING = "ranking"


class Live(NamedTuple):
    """Who took part in the lifts that a request has just stored."""

    cohort: int
    edge: bytes


class Recommendation(Struct):
    app: str
    label: str
    score: float
    permissions: list[str] | None
    unfamiliar: list[str]
    summary: str | None
    category: str | None
    platforms: tuple[str, ...]
    link: str | None
    sensitive: bool | None
    tipped_by: str | None
    """Whose tip gave its name, its link or its permissions."""


class Recommendations(Struct):
    cohort: int
    edge: str | None
    catalogue: int
    counted: int
    counted_at: datetime
    scored_at: datetime | None
    avoided: int
    unknown_permissions: int
    """Of those avoided."""
    recommendations: list[Recommendation]
    worth_a_tip: list[str]
    own_apps: int
    """How many of ours take part."""


def moment(seconds: float) -> datetime:
    """Another member's clock may say anything."""
    return datetime.fromtimestamp(min(int(seconds), 2**34), UTC)


def wish(state: State) -> None:
    """The first term starts once someone has asked for a list."""
    if not (state.notes.wish or state.group.length):
        state.note(wish=True)


def worth_a_tip(state: State, device: Device) -> list[str]:
    """Our apps whose votes stand out, but whose names the others cannot know."""
    count = state.count
    return _Known(state, device, count).unnamed(device.profile().trust) if count else []


def public_permissions(state: State, device: Device, count: Count) -> tuple[bytes | None, ...]:
    """For a training plan. What we imported stays out, as it would show which apps we have."""
    known = _Known(state, device, count)
    firsts = (next(iter(known.apps(position)), "") for position in count.catalogue)
    return tuple(permissions.packed(known.permissions(app)) for app in firsts)


def present(
    state: State,
    device: Device,
    count: Count,
    model: Model,
    live: Live | None,
    top: int,
    avoid: Collection[str] = (),
) -> Recommendations:
    own, known, lifts = device.profile(), _Known(state, device, count), state.notes.lifts.get(model)

    def bits(app: str) -> int | None:
        imported = own.permissions.get(app)
        return known.permissions(app) if imported is None else permissions.encode(imported)

    def resources(app: str) -> list[str] | None:
        return None if (asked := bits(app)) is None else permissions.resources(asked)

    weights = ranking.weights(count, voter.counted_yeses(state), device.directory)
    scores = ranking.scores(weights, lifts.values if lifts else {})
    named = {app: score for at, score in scores.items() for app in known.apps(at)}
    adjusted = preference.adjust(list(named.values()), list(map(bits, named)), own)

    mine = [asked for app in own.trust if (asked := resources(app)) is not None]
    familiar = set().union(*mine) if mine else set(permissions.RESOURCES)
    listed, avoided, unknown = list[Recommendation](), 0, 0
    for app, score in ranking.ranked(dict(zip(named, adjusted, strict=True)), own.excluded):
        if len(listed) == top:
            break
        if not device.recommendable(app):
            continue
        asked = resources(app)
        if avoid and (asked is None or not set(avoid).isdisjoint(asked)):
            avoided, unknown = avoided + 1, unknown + (asked is None)
        else:
            unfamiliar = [resource for resource in asked or () if resource not in familiar]
            listed.append(known.described(app, round(score, 4), asked, unfamiliar))
    return Recommendations(
        cohort=live.cohort if live else 0,
        edge=("local" if live.edge == state.id else names.peer_id(live.edge)) if live else None,
        catalogue=len(count.catalogue),
        counted=count.members,
        counted_at=moment(count.at),
        scored_at=moment(lifts.at) if lifts else None,
        avoided=avoided,
        unknown_permissions=unknown,
        recommendations=listed,
        worth_a_tip=known.unnamed(own.trust),
        own_apps=len(own.trust),
    )


class _Known:
    """What the whole group could know of the apps at each position."""

    def __init__(self, state: State, device: Device, count: Count) -> None:
        self._device, self._positions = device, Positions(device.directory, count.length)
        self._votes = count.votes
        self._tips: dict[str, tuple[str, Tip]] = {}
        for author, tip in tips.given(state):
            if tip.app not in self._tips or (
                tip.permissions and not self._tips[tip.app][1].permissions
            ):
                self._tips[tip.app] = author, tip
        later = range(count.length - HASHED, full_length(device.directory) - HASHED)
        self._hashed = defaultdict[int, list[str]](list)
        for app in dict.fromkeys(
            [*state.notes.known, *self._tips, *map(device.directory.app, later)]
        ):
            self._hashed[self._positions.of(app)].append(app)

    def apps(self, position: int) -> Iterable[str]:
        listed = self._positions.app(position)
        return [listed] if listed else self._hashed[position]

    def unnamed(self, apps: Iterable[str]) -> list[str]:
        """Those whose position the count shows, but not under their name."""
        placed = ((app, self._positions.of(app)) for app in apps)
        return [app for app, at in placed if at in self._votes and app not in self.apps(at)]

    def permissions(self, app: str) -> int | None:
        entry = directory.entry(app)
        if entry and entry.permissions is not None:
            return permissions.encode(entry.permissions)
        return (
            permissions.unpacked([self._tips[app][1].permissions])[0] if app in self._tips else None
        )

    def described(
        self, app: str, score: float, asked: list[str] | None, unfamiliar: list[str]
    ) -> Recommendation:
        """A tip never overrides the directory."""
        author, tip = self._tips.get(app, (None, None))
        if entry := directory.entry(app):
            facts = entry.summary, entry.category, entry.platforms, entry.link, entry.sensitive
            return Recommendation(app, entry.label, score, asked, unfamiliar, *facts, author)
        label = (tip and tip.label) or self._device.label(app)
        link = tip.link if tip and tips.is_link(tip.link) else None
        note = (tip and tip.note) or None
        return Recommendation(
            app, label, score, asked, unfamiliar, note, None, (), link, None, author
        )
