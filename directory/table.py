"""Gives each app its id and position, and lays out the two files that ship."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from directory.app import App
from directory.record import Identifier
from peer.directory import SENSITIVE
from peer.directory.keys import ALIAS, CASE_SENSITIVE, ID, NAME, fold

MAX_ENTRIES = 24_576  # a ballot has room for no more


class Position(NamedTuple):
    """A line of `ids.tsv`: an id, and the scheme of the identifier that it was made from."""

    app: str
    scheme: str

    @property
    def identifier(self) -> Identifier:
        return Identifier(self.scheme, self.app.removeprefix(f"{self.scheme}:"))


def place(apps: Sequence[App], shipped: Sequence[Position]) -> list[tuple[Position, App]]:
    """Every shipped position with its app, and after them the new apps."""
    owners = {one.folded: app for app in reversed(apps) for one in app.identifiers}
    owners |= {app.key.folded: app for app in reversed(apps)}
    if lost := [p.app for p in shipped if p.identifier.folded not in owners]:
        raise ValueError(f"no source has {', '.join(lost)} any more: add each to labels/apps.tsv")
    placed = [(position, owners[position.identifier.folded]) for position in shipped]

    seated = {id(app) for _, app in placed}
    taken = {position.app for position in shipped}
    claims = _claims(app for app in apps if app.is_listed)
    for app in apps:
        if app.is_listed and id(app) not in seated:
            scheme, name = app.key
            # An id outranks every name, so it must not be what another app is called.
            free = len(claims[fold(name)]) == 1 and scheme not in ("steam", "vscode")
            plain = name not in taken and (free or scheme in ("android", "flatpak", ALIAS))
            placed.append((Position(name if plain else f"{scheme}:{name}", scheme), app))
            taken.add(placed[-1][0].app)
    if len(placed) > MAX_ENTRIES:
        raise ValueError(f"{len(placed)} entries are more than {MAX_ENTRIES}")
    return placed


def entries(placed: Sequence[tuple[Position, App]]) -> Iterator[str]:
    for position, app in placed:
        facts = (app.label, app.category or "", str(app.fame), " ".join(app.platforms), app.link)
        yield "\t".join((position.app, *facts, app.summary))


def keys(placed: Sequence[tuple[Position, App]]) -> list[str]:
    """The index. If two shipped apps have been merged, both ids lead to the earlier position."""
    first: dict[int, int] = {}
    rows: dict[tuple[str, str, int], set[str]] = defaultdict(set)

    def add(scheme: str, name: str, app: App) -> None:
        spelling = name if scheme in CASE_SENSITIVE and name != fold(name) else ""
        rows[fold(name), spelling, first[id(app)]].add(scheme)

    for index, (position, app) in enumerate(placed):
        first.setdefault(id(app), index)
        add(ID, position.app, app)
    for key, claimants in _claims(app for _, app in placed).items():
        rivals: dict[str, list[App]] = defaultdict(list)
        for app, identifiers in claimants.values():
            for scheme, name in identifiers:
                if scheme == "android":
                    add(scheme, name, app)
            for scheme in {scheme for scheme, _ in identifiers} - {"android"}:
                rivals[scheme].append(app)
        if NAME in rivals:  # someone who types a name may mean a command, too
            rivals[NAME] = [app for app, _ in claimants.values()]
        for scheme, apps in rivals.items():
            if key and (owner := _owner(Identifier(scheme, key), apps)):
                add(scheme, key, owner)
    lines = (f"{k}\t{s}\t{' '.join(sorted(kinds))}\t{i}" for (k, s, i), kinds in rows.items())
    return sorted(lines, key=str.encode)


def _claims(apps: Iterable[App]) -> dict[str, dict[int, tuple[App, set[Identifier]]]]:
    """For each folded name, the apps that go by it and how."""
    claims: dict[str, dict[int, tuple[App, set[Identifier]]]] = defaultdict(dict)
    for app in apps:
        for one in app.names():
            claims[fold(one.name)].setdefault(id(app), (app, set()))[1].add(one)
    return claims


def _owner(name: Identifier, apps: list[App]) -> App | None:
    """Which of the apps that claim a name has it: the only one, or clearly the best known."""

    def standing(app: App) -> tuple[bool, bool, int]:
        chosen = app.curated and name in {one.folded for one in app.curated.identifiers}
        namesake = name.scheme == "command" and fold(app.label) == name.name
        return bool(chosen), namesake, app.fame

    best, *others = sorted(apps, key=standing, reverse=True)
    if name.scheme == ALIAS and others:
        raise ValueError(f"two rows of labels/apps.tsv have the name {name.name}")
    if others and standing(best) == standing(others[0]):
        return None
    # A sensitive app must not pass for a harmless namesake, unless that one is far better known.
    shadows = any(app.category in SENSITIVE and best.fame - app.fame < 2 for app in others)
    return None if name.scheme == NAME and shadows and best.category not in SENSITIVE else best
