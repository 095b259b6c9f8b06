"""Gives each app its id and position, and lays out the two files that ship."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from directory.app import App
from directory.record import Identifier
from peer.directory import SENSITIVE
from peer.directory.keys import ALIAS, CASE_SENSITIVE, CONTESTED, ID, NAME, fold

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
        everyone = [app for app, _ in claimants.values()]
        for app, identifiers in claimants.values():
            for scheme, name in identifiers:
                if scheme == "android":
                    add(scheme, name, app)
                elif scheme in (ALIAS, NAME):
                    add(scheme if _name_owner(key, everyone) is app else CONTESTED, key, app)
                else:
                    owner = _identifier_owner(Identifier(scheme, key), everyone)
                    add(scheme if owner is app else CONTESTED, key, app)
    lines = (f"{k}\t{s}\t{' '.join(sorted(kinds))}\t{i}" for (k, s, i), kinds in rows.items() if k)
    return sorted(lines, key=str.encode)


def _claims(apps: Iterable[App]) -> dict[str, dict[int, tuple[App, set[Identifier]]]]:
    """For each folded name, the apps that go by it and how."""
    claims: dict[str, dict[int, tuple[App, set[Identifier]]]] = defaultdict(dict)
    for app in apps:
        for one in app.names():
            claims[fold(one.name)].setdefault(id(app), (app, set()))[1].add(one)
    return claims


def _identifier_owner(identifier: Identifier, apps: list[App]) -> App | None:
    """The one app with this identifier, or the one that we gave it to, or that is named for it."""

    def standing(app: App) -> tuple[bool, bool, bool]:
        chosen = app.curated.identifiers if app.curated else []
        return (
            identifier in {one.folded for one in app.identifiers},
            identifier in {one.folded for one in chosen},
            fold(app.label) == identifier.name,
        )

    return _clear_best(apps, standing)


def _name_owner(name: str, apps: list[App]) -> App | None:
    """The best known app of this name, unless a namesake of another kind could well be meant."""

    def standing(app: App) -> tuple[bool, int, bool]:
        chosen = Identifier(ALIAS, name) in {one.folded for one in app.names()}
        return chosen, app.fame, fold(app.label) == name

    best = _clear_best(apps, standing)
    for rival in apps:
        if best and rival.category != best.category:
            hides = rival.category in SENSITIVE and rival.fame > best.fame - 2
            if hides or (fold(rival.label) == name and rival.fame >= max(best.fame, 2)):
                return None
    return best


def _clear_best(apps: list[App], standing: Callable[[App], tuple[int, ...]]) -> App | None:
    best, *others = sorted(apps, key=standing, reverse=True)
    return None if others and standing(best) == standing(others[0]) else best
