"""One name per app: members' data lines up only on a shared key.

An app that the directory lists goes by its id there. Of the rest, a package name stays as it is,
and any other name is folded; one that would then be taken for a listed app keeps its scheme, as in
`formula:hey`. Every function here is the same on every device.
"""

import hashlib
import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from peer import directory

MAX_BYTES = 120
PACKAGE = re.compile(r"[A-Za-z][\w-]*(\.[A-Za-z_][\w-]*)+", re.ASCII)
WEBSITE = "website"

_DESKTOP_SUFFIX = re.compile(r"\.(exe|appimage)[_-]*$", re.IGNORECASE)
_BRAND = re.compile(r"[^.]+\.(com|net|org|io|js)")  # Booking.com is a label, not a package
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_PLATFORMS = {
    **dict.fromkeys(("exe", "winget", "scoop"), ("windows", "cli")),
    **dict.fromkeys(("cask", "bundle"), ("macos",)),
    **dict.fromkeys(("desktop", "flatpak", "deb"), ("linux", "cli")),
    **dict.fromkeys(("formula", "command"), ("cli",)),
    **{scheme: (scheme,) for scheme in ("android", "steam", "vscode")},
}
"""Where the apps of each scheme run."""


@lru_cache(maxsize=4096)
def key(name: str, scheme: str | None = None) -> str:
    """The name that a group knows an app by. Empty for an empty name.

    `scheme` says what kind of identifier the name is, where the source tells: `exe`, `cask` ...
    """
    text = tidy(name)
    folded = fold(text)
    stored, _, identifier = folded.partition(":")
    if stored in _PLATFORMS and identifier[:1].isalnum() and not is_listed(text):
        return directory.find(identifier, stored) or _shorten(folded)
    scheme = scheme or ("exe" if text.lower().endswith(".exe") else None)
    found = scheme and directory.find(text, scheme)
    if not found:
        spellings = text, folded, folded.replace("-", "")
        found = next(filter(None, map(directory.find, spellings)), None)
        if scheme == "steam" or (scheme and found and _is_namesake(folded, scheme, found)):
            return folded and _shorten(f"{scheme}:{folded}")
    if found and (scheme == "steam" or not _mistaken(text, found)):
        return found
    if PACKAGE.fullmatch(text) and not (_DESKTOP_SUFFIX.search(text) or _BRAND.fullmatch(text)):
        return _shorten(text)
    return _shorten(folded)


def site(host: str) -> str:
    """A key for a website. It takes no alias: a visit to booking.com is not use of the app."""
    return _shorten(fold(tidy(host)))


@lru_cache(maxsize=4096)
def tidy(name: str) -> str:
    """A name as it was written, on one line and with nothing invisible."""
    words = " ".join(_COLOUR_CODE.sub("", name).split())
    return unicodedata.normalize("NFC", " ".join("".join(filter(str.isprintable, words)).split()))


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """A label in lower case, with hyphens, and without trade marks or a program's suffix."""
    plain = (
        unicodedata.normalize("NFKC", re.sub("[™®©]", "", text)).casefold().replace("\u2019", "'")
    )
    words = re.sub(r"[\s_\u2010-\u2015-]+", "-", plain)
    words = re.sub(r"^-|(\.exe|\.appimage|[-.])+$", "", words)
    return unicodedata.normalize("NFKC", words)


@lru_cache(maxsize=4096)
def entry(app: str) -> directory.Entry | None:
    """What the directory says of a key. Judging a history asks this many times for each app."""
    return directory.entry(app)


def label(app: str) -> str:
    """A readable label for a key, or else the key."""
    return listed.label if (listed := entry(app)) else app


def is_listed(app: str) -> bool:
    return entry(app) is not None


@lru_cache(maxsize=4096)
def is_system(app: str) -> bool:
    """Launchers, lock screens, installers and system UI say nothing about taste."""
    if (listed := entry(app)) and listed.category not in (None, "utilities"):
        return listed.category == "system"
    return bool(pattern("system").fullmatch(app))


@cache
def patterns() -> dict[str, Any]:
    path = Path(__file__).with_name("data") / "patterns.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


@cache
def pattern(name: str, topic: str | None = None) -> re.Pattern[str]:
    """One list of `data/patterns.toml`, as one expression."""
    listed = patterns()[name][topic] if topic else patterns()[name]
    return re.compile("|".join(listed), re.IGNORECASE)


def _is_namesake(folded: str, scheme: str, found: str) -> bool:
    """Whether an app that was found by name alone is another: the command `hey` is no mail app.

    In doubt a sensitive app is the same one, since it then stays hidden.
    """
    listed = entry(found)
    if not listed or listed.category in directory.SENSITIVE or "." in folded:
        return False
    return not (_mistaken(folded, found) or {*listed.platforms} & {*_PLATFORMS[scheme]})


def _mistaken(text: str, found: str) -> bool:
    """Among so many entries, some app is called Dock or Unknown, and some game has the id 2048."""
    folded = fold(text)
    if text == found or "." in folded:
        return False
    if folded.isdecimal():
        return fold(label(found)) != folded
    return "launcher" not in folded and bool(pattern("system").fullmatch(folded))


def _shorten(name: str) -> str:
    raw = name.encode()
    if len(raw) <= MAX_BYTES:
        return name
    start = fold(raw[: MAX_BYTES - 13].decode(errors="ignore"))
    return f"{start}~{hashlib.sha256(raw).hexdigest()[:12]}"
