"""What the directory says of an app, given all its records."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from directory import categories
from directory.labelling import CURATED, LABELS
from directory.record import Identifier, Record
from peer.directory.keys import ALIAS, NAME

# An app's id is its identifier in the first of these schemes that it has.
_PLATFORMS = {
    "android": "android",
    "flatpak": "linux",
    "cask": "macos",
    "formula": "cli",
    "scoop": "windows",
    "deb": "linux",
    "winget": "windows",
    "bundle": "macos",
    "ios": "ios",
    "desktop": "linux",
    "steam": "steam",
    "vscode": "vscode",
    "command": "cli",
    "exe": "windows",
}
_STORES = {
    "steam": "https://store.steampowered.com/app/{}",
    "android": "https://play.google.com/store/apps/details?id={}",
    "flatpak": "https://flathub.org/apps/{}",
    "vscode": "https://marketplace.visualstudio.com/items?itemName={}",
}
# A page in a programming language's package index is no home page.
_NO_HOME = re.compile(r"pypi|npmjs|crates\.|rubygems|nuget|hackage|metacpan|pkg\.go|packages\.")


@dataclass
class App:
    records: list[Record]

    @cached_property
    def identifiers(self) -> list[Identifier]:
        return list(dict.fromkeys(one for record in self.records for one in record.identifiers))

    @property
    def curated(self) -> Record | None:
        return self.records[0] if self.records[0].source == CURATED else None

    @property
    def key(self) -> Identifier:
        """The identifier that a new app's id is made from."""
        if self.curated:
            return self.curated.key
        order = list(_PLATFORMS)
        own = (one for one in self.identifiers if one.scheme in order)
        return min(own, key=lambda one: order.index(one.scheme))

    @property
    def is_listed(self) -> bool:
        """Phones' apps and casks are listed even unplaced. Other sources have too long a tail."""
        if all(record.source == LABELS and not record.label for record in self.records):
            return False
        return bool(self.category) or any(r.key.scheme in ("android", "cask") for r in self.records)

    @cached_property
    def label(self) -> str:
        ours_first = sorted(self.records, key=lambda record: record.source not in (CURATED, LABELS))
        label = next((record.label for record in ours_first if record.label), self.key.name)
        return " ".join("".join(filter(str.isprintable, label)).split())

    @cached_property
    def category(self) -> str | None:
        """Our label outranks a source's. The name can still hide an app that we hardly know."""
        ours = [record for record in self.records if record.source in (CURATED, LABELS)]
        if self.curated:
            return self.curated.category
        if any(record.summary for record in ours):
            return categories.choose(r.category for r in sorted(ours, key=lambda r: not r.summary))
        opinions = (record.category for record in ours or self.records)
        names = " ".join(f"{record.key.name} {record.label}" for record in self.records)
        return categories.choose([*opinions, categories.by_words(names)])

    @cached_property
    def fame(self) -> int:
        sources = {record.source for record in self.records} - {CURATED, LABELS}
        return max(int(len(sources) > 2), *(record.fame for record in self.records))

    @property
    def summary(self) -> str:
        return next((record.summary for record in self.records if record.summary), "")

    @property
    def platforms(self) -> list[str]:
        return sorted({_PLATFORMS[s] for s, _ in self.identifiers if s in _PLATFORMS})

    @property
    def link(self) -> str:
        homes = (record.link for record in self.records if not _NO_HOME.search(record.link))
        stores = (
            store.format(name)
            for wanted, store in _STORES.items()
            for scheme, name in self.identifiers
            if scheme == wanted
        )
        return next((h for h in homes if re.fullmatch(r"https?://[!-~]+", h)), next(stores, ""))

    def names(self) -> Iterator[Identifier]:
        """Every key that may lead to this app."""
        yield from (one.folded for one in self.identifiers)
        yield Identifier(ALIAS if self.curated else NAME, self.label)
        corrected = {
            record.key for record in self.records if record.source == LABELS and record.label
        }
        for record in self.records:
            if record.label and (record.source == LABELS or record.key not in corrected):
                yield Identifier(NAME, record.label)
