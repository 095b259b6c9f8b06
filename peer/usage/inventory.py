"""My apps, each under one name, with what my sources say of them and which are hidden."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from peer.usage import names, screening
from peer.usage.aliases import Aliases
from peer.usage.choices import EVERY_APP, Choice, strictest
from peer.usage.overview import UNKNOWN, WhyHidden
from peer.usage.records.source import Facts, Index, Source


class Inventory:
    def __init__(self, sources: Sequence[Source], choices: Mapping[str, Choice]) -> None:
        mine, self._lost = _owned(sources), EVERY_APP in choices
        choices = {name: choice for name, choice in choices.items() if name != EVERY_APP}
        # A choice outlives the name that it was made under, which a newer directory may resolve.
        made = [(name, choice) for name, choice in choices.items() if name in mine]
        made += [(names.key(n), c) for n, c in choices.items() if c is True or n not in mine]
        labels: dict[str, set[str]] = {name: set() for name in (*mine, *dict(made))}
        for source in sources:
            for name in labels.keys() & source.facts.keys():
                labels[name] |= {source.facts[name].label} - {""}
        self._aliases = Aliases(labels)
        self._labels: dict[str, set[str]] = defaultdict(set)
        for name, given in labels.items():
            self._labels[self.app(name)] |= {name, *given}

        self.apps = {name: self.app(name) for name in mine}
        """Each name in my sources that is no part of a system, and the app that it stands for."""
        self.have = set(self.apps.values())
        self.choices = strictest((self.app(name), choice) for name, choice in made)
        self.facts: dict[str, Facts] = defaultdict(Facts)
        """Of an index's apps too. My own sources outrank an index, and later ones earlier ones."""
        for source in sorted(sources, key=lambda source: not isinstance(source, Index)):
            for name, facts in source.facts.items():
                self.facts[self.apps.get(name, name)].update(facts)

    def app(self, name: str) -> str:
        return self._aliases.app(name)

    def label(self, app: str) -> str:
        given = self.facts[app].label if app in self.facts else ""
        return given if given and not names.is_listed(app) else names.label(app)

    def hidden(self) -> dict[str, WhyHidden]:
        """Those that I hid, whether I have them or not, and those of mine that start hidden."""
        reasons = {
            app: screening.why_hidden(
                app, (*sorted(self._labels[app]),), self.facts[app].categories
            )
            for app in self.have
        }
        namesakes = sorted(self._aliases.namesakes())
        for app, other in namesakes:
            if reasons.get(other) == "unlisted" and reasons.get(app) not in (None, *UNKNOWN):
                reasons[other] = reasons[app]
        reasons |= {other: "chosen" for app, other in namesakes if self.choices.get(app) is True}
        for app, choice in self.choices.items():
            if choice is True:
                reasons[app] = "chosen"
            elif choice is False or reasons.get(app) in UNKNOWN:
                reasons[app] = None
        if self._lost:
            free = (app for app in self.have if not reasons[app])
            reasons |= {app: "lost" for app in free if self.choices.get(app) is not False}
        return {app: why for app, why in reasons.items() if why}

    def sensitive(self) -> set[str]:
        """The names in my sources that are hidden for more than being unknown."""
        hidden = self.hidden()
        return {name for name, app in self.apps.items() if hidden.get(app) not in (None, *UNKNOWN)}

    def has(self, name: str) -> bool:
        """Whether a name, perhaps stored under an older directory, is one of my apps'."""
        return name in self.apps or self.app(names.key(name)) in self.have

    def with_namesakes(self, apps: Iterable[str]) -> set[str]:
        """These apps, and those of mine that may be one of them under another name."""
        wanted = set(map(self.app, apps))
        return wanted | {other for app, other in self._aliases.namesakes() if app in wanted}

    def names_of(self, app: str) -> set[str]:
        """Every key that an app has, or would have in a source that gave only its label."""
        mine = {name for name, one in self.apps.items() if one == app}
        return {app, *mine, *self._aliases.bare_names(app)}


def _owned(sources: Iterable[Source]) -> set[str]:
    """The names of the apps that I have or use."""
    mine = (source for source in sources if not isinstance(source, Index))
    return {name for source in mine for name in source.facts if not names.is_system(name)}
