"""Which names in my own sources are one app, beyond those that the directory knows.

One source may know an app by its package and another only by its label. Left apart, the two would
give two votes on one app, and hiding one would leave the other in view.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Set

from peer.usage import names

_GENERIC = {"com", "org", "net", "io", "android", "app", "apps", "mobile", "client", "desktop"}


class Aliases:
    def __init__(self, labels: Mapping[str, Set[str]]) -> None:
        """`labels` has all my apps, each with the labels that my sources gave it."""
        self._labels = labels
        self._bearers: dict[str, set[str]] = defaultdict(set)
        for app in labels.keys() - filter(_is_bare, labels):
            for spelling in self._spellings(app):
                self._bearers[spelling].add(app)

    def app(self, name: str) -> str:
        """The app that a name stands for: itself, unless it is the label of just one of mine."""
        bearers = self._bearers.get(_squash(name), set()) if _is_bare(name) else set()
        return next(iter(bearers)) if len(bearers) == 1 else name

    def bare_names(self, app: str) -> set[str]:
        """The keys that this app, and no other of mine, would get from a source without ids."""
        keys = {names.key(label) for label in self._labels.get(app, ())}
        return {key for key in keys - {app} if self.app(key) == app}

    def namesakes(self) -> set[tuple[str, str]]:
        """Pairs of my apps that may be one, both ways round. Hiding one hides the other."""
        bare = defaultdict(set)
        for name in self._labels:
            if _is_bare(name) and self.app(name) == name:
                bare[_squash(name)].add(name)
        pairs = set()
        for app, labels in self._labels.items():
            words = [] if labels or names.is_listed(app) else _words(app)
            others = {name for one in (*self._spellings(app), *words) for name in bare.get(one, ())}
            # A source that wrote only the label has it filed under whichever app is listed so.
            others |= {names.key(label) for label in self._called(app)} & self._labels.keys()
            one = self.app(app)
            pairs |= {(one, other) for other in map(self.app, others) if other != one}
        return pairs | {(other, app) for app, other in pairs}

    def _called(self, app: str) -> set[str]:
        """An app's labels. For a package that has none, its telling words stand in."""
        listed = {names.label(app)} if names.is_listed(app) else set()
        return {*self._labels[app], *listed} or {" ".join(_words(app))}

    def _spellings(self, app: str) -> set[str]:
        return set(map(_squash, self._called(app))) - {""}


def _is_bare(name: str) -> bool:
    """Whether a key is only a folded label, and no identifier."""
    return not (names.is_listed(name) or names.PACKAGE.fullmatch(name))


def _words(package: str) -> list[str]:
    """Those that may name the app. A visit to a site is no use of an app, so a host has none."""
    if names.pattern("website").fullmatch(package):
        return []
    words = dict.fromkeys(map(_squash, package.split(".")))
    return [word for n, word in enumerate(words) if word not in _GENERIC and (n or len(word) > 2)]


def _squash(name: str) -> str:
    return re.sub(r"[\s._-]", "", names.fold(name))
