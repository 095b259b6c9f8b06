"""What every source has: a name, and facts about apps.

A source is one device's record in one format. A reader returns new ones; the history folds each
into the stored source that it continues, so nothing counts twice. `devices` adds up the sources.
"""

from collections.abc import Mapping, Set
from datetime import date
from typing import Self

import msgspec

from peer.usage import names
from peer.usage.behaviours import Use

EPOCH = date(1970, 1, 1)
DAY = 86_400_000  # stored times are milliseconds since 1970
THIS_COMPUTER = "this-computer"
MY_PHONE = "my-phone"


class Facts(msgspec.Struct, omit_defaults=True, gc=False):
    label: str = ""
    categories: tuple[str, ...] = ()
    permissions: tuple[str, ...] | None = None  # None is unknown, which is not the same as none
    granted_only: bool = False  # the app may ask for more than `permissions`
    preinstalled: bool = False

    def update(self, newer: Self) -> None:
        self.label = newer.label or self.label
        self.categories = tuple(sorted({*self.categories, *newer.categories}))
        self.preinstalled |= newer.preinstalled
        complete = self.permissions is not None and not self.granted_only
        if newer.permissions is not None and not (complete and newer.granted_only):
            self.permissions, self.granted_only = newer.permissions, newer.granted_only


class Source(msgspec.Struct, kw_only=True, omit_defaults=True, tag_field="shape", tag=str.lower):
    format: str
    name: str  # unique in the history
    device: str = ""  # empty if neither the input nor the user said
    presumed: str = ""  # THIS_COMPUTER or MY_PHONE, if the format suggests it and nobody said
    scanned: str = ""  # the place that the daily scan reads it from, if it does
    facts: dict[str, Facts] = {}  # has every app that the source mentions

    def note(self, name: str, label: str = "", scheme: str | None = None) -> str:
        """Enter an app under its key, and return that. `scheme` says what kind of name it is."""
        app = names.key(name, scheme)
        if app and app not in self.facts:
            shown = names.tidy(label or name)[: names.MAX_BYTES].removesuffix(".exe")
            self.facts[app] = Facts("" if shown == app else shown)
        return app

    def assign(self, device: str) -> None:
        """The user says which device this comes from."""
        self.device, self.presumed = device, ""

    def remarks(self) -> list[str]:
        """What the user should know about a source that was just read."""
        return []

    def continues(self, stored: Self) -> bool:
        """Whether both come from one device. Asked only of sources in the same format."""
        return self.device.casefold() == stored.device.casefold()

    def absorb(self, newer: Self) -> None:
        self.presumed = newer.presumed or self.presumed
        for app, facts in newer.facts.items():
            self.facts.setdefault(app, Facts()).update(facts)

    def rekey(self, keys: Mapping[str, str]) -> None:
        """Move apps to new keys. Several may become one app, which then has the use of all."""
        old, self.facts = self.facts, {}
        for app, facts in old.items():
            self.facts.setdefault(keys.get(app, app), Facts()).update(facts)

    def uses(self, hidden: Set[str]) -> dict[str, Use]:
        """The use of each app, exactly as if the hidden ones had never been recorded."""
        return {}

    def own_uses(self) -> dict[str, Use]:
        """The use of each app, exactly as if it were the only one recorded."""
        return self.uses(set())


class Installed(Source):
    """Apps that are on my phone, whether I use them or not."""


class Index(Source):
    """Facts about apps in general. An entry does not mean that I have the app."""
