"""One name per app: members' data lines up only on a shared key.

A package name stays as it is. Any other name is folded to lower case with hyphens, and then looked
up among the aliases in `data/apps.csv`. Every function here is the same on every device.
"""

import csv
import hashlib
import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).with_name("data")
MAX_BYTES = 120
PACKAGE = re.compile(r"[A-Za-z][\w-]*(\.[A-Za-z_][\w-]*)+", re.ASCII)
WEBSITE = "website"

_DESKTOP_SUFFIX = re.compile(r"\.(exe|appimage)[_-]*$", re.IGNORECASE)
_BRAND = re.compile(r"[^.]+\.(com|net|org|io|js)")  # Booking.com is a label, not a package
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


class _Known(NamedTuple):
    label: str
    kind: str


@lru_cache(maxsize=4096)
def key(name: str, scheme: str | None = None) -> str:
    """The name that a group knows an app by. Empty for an empty name.

    `scheme` says what kind of identifier the name is, where the source tells: `exe`, `cask` ...
    """
    text = tidy(name)
    known, aliases = _table()
    if text in known:
        return text
    folded = _fold(text)
    if PACKAGE.fullmatch(text) and not (_DESKTOP_SUFFIX.search(text) or _BRAND.fullmatch(text)):
        return aliases.get(folded) or _shorten(text)
    return aliases.get(folded) or _shorten(folded)


def site(host: str) -> str:
    """A key for a website. It takes no alias: a visit to booking.com is not use of the app."""
    return _shorten(_fold(tidy(host)))


@lru_cache(maxsize=4096)
def tidy(name: str) -> str:
    """A name as it was written, on one line and with nothing invisible."""
    words = " ".join(_COLOUR_CODE.sub("", name).split())
    return unicodedata.normalize("NFC", " ".join("".join(filter(str.isprintable, words)).split()))


def label(app: str) -> str:
    """A readable label for a canonical name, or else the name."""
    known = _table()[0].get(app)
    return known.label if known else app


def is_known(app: str) -> bool:
    return app in _table()[0]


def is_system(app: str) -> bool:
    """Launchers, lock screens, installers and system UI say nothing about taste."""
    return not is_known(app) and bool(_pattern("system").fullmatch(app))


def kinds(app: str, categories: Iterable[str] = ()) -> frozenset[str]:
    """The kinds within which this app has rivals: ours, and those that a source gave."""
    known = _table()[0].get(app)
    given = {_fold(category) for category in categories} - {"", "uncategorized", WEBSITE}
    return frozenset(given | {known.kind} if known else given)


def is_sensitive(app: str, labelled: str = "", categories: Iterable[str] = ()) -> bool:
    """Whether an app starts hidden: by its kind, or if we do not know it, by its name."""
    if WEBSITE in categories or any(map(_pattern("kinds").search, kinds(app, categories))):
        return True
    return not is_known(app) and bool(_pattern("words").search(f"{app} {labelled}"))


def _fold(text: str) -> str:
    plain = (
        unicodedata.normalize("NFKC", re.sub("[™®©]", "", text)).casefold().replace("\u2019", "'")
    )
    words = re.sub(r"[\s_\u2010-\u2015-]+", "-", plain)
    words = re.sub(r"^-|(\.exe|\.appimage|[-.])+$", "", words)
    return unicodedata.normalize("NFKC", words)


def _shorten(name: str) -> str:
    raw = name.encode()
    if len(raw) <= MAX_BYTES:
        return name
    start = _fold(raw[: MAX_BYTES - 13].decode(errors="ignore"))
    return f"{start}~{hashlib.sha256(raw).hexdigest()[:12]}"


@cache
def _table() -> tuple[dict[str, _Known], dict[str, str]]:
    known: dict[str, _Known] = {}
    aliases: dict[str, str] = {}
    with (DATA / "apps.csv").open(encoding="utf-8") as file:
        for app, shown, kind, others in csv.reader(line for line in file if line[0] != "#"):
            known[app] = _Known(shown, kind)
            aliases |= {_fold(alias): app for alias in (shown, *others.split(";")) if alias}
    return known, aliases


@cache
def _pattern(name: str) -> re.Pattern[str]:
    patterns = tomllib.loads((DATA / "patterns.toml").read_text(encoding="utf-8"))
    return re.compile("|".join(patterns[name]), re.IGNORECASE)
