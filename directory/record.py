"""What one source says about one app."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from peer.directory.keys import SCHEMES, bare, fold

REVERSE_DOMAIN = frozenset({"android", "flatpak", "bundle", "ios"})

_FORGES = re.compile(r"(github|gitlab|codeberg|bitbucket|sourceforge|launchpad)")
_NOBODY = re.compile(r"www|com?|org|net|io|apps?|android|dev|docs?|wiki|projects?|desktop|.?.?")


class Identifier(NamedTuple):
    """An app's name in one scheme. The build also has `ios`, for a bundle id on an iPhone."""

    scheme: str
    name: str

    @classmethod
    def of(cls, scheme: str, name: str) -> "Identifier":
        return cls(scheme, bare(name.strip(), scheme))

    @classmethod
    def parse(cls, text: str) -> "Identifier":
        scheme, name = text.split(":", 1)
        if scheme not in SCHEMES | {"ios"}:
            raise ValueError(f"{text!r} does not begin with a scheme")
        return cls.of(scheme, name)

    @property
    def folded(self) -> "Identifier":
        """Equal for two identifiers that their platform does not tell apart."""
        if self.scheme == "android":
            return self
        return Identifier("bundle" if self.scheme == "ios" else self.scheme, fold(self.name))


@dataclass
class Record:
    source: str
    identifiers: list[Identifier]  # the first is the source's own key for the app
    label: str = ""
    category: str | None = None
    link: str = ""
    fame: int = 0
    summary: str = ""  # only ever ours

    @property
    def key(self) -> Identifier:
        return self.identifiers[0]

    def names(self) -> set[str]:
        """What the app is called, in letters and digits alone."""
        token = self.key.scheme in ("cask", "formula", "scoop", "deb")
        product = self.key.name.partition(".")[2] if self.key.scheme == "winget" else ""
        return {squash(self.label), squash(self.key.name if token else product)} - {""}

    def makers(self) -> set[str]:
        """Who makes the app, going by its home page and by the domain in its identifiers."""
        url = urlsplit(self.link)
        parts = (url.hostname or "").split(".")[:-1]
        if parts and _FORGES.fullmatch(parts[-1]):
            parts += url.path.removeprefix("/projects").split("/")[1:2]
        for scheme, name in self.identifiers:
            pieces = name.split(".")
            if scheme in REVERSE_DOMAIN and len(pieces) > 1:
                parts += pieces[2:3] if _FORGES.fullmatch(pieces[1]) else pieces[1:2]
            elif scheme == "winget":
                parts += pieces[:1]
        makers = {squash(part) for part in parts}
        return {m for m in makers if not _NOBODY.fullmatch(m) and not _FORGES.fullmatch(m)}


def squash(name: str) -> str:
    return re.sub(r"[^\w+]", "", fold(name))
