"""Which apps start hidden, and why. An app takes part only if it is known to be harmless.

Any sign that it is sensitive outranks every sign that it is harmless.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import cast

from peer import directory
from peer.usage import names
from peer.usage.overview import WhyHidden


@lru_cache(maxsize=4096)
def why_hidden(
    app: str, labels: tuple[str, ...] = (), categories: tuple[str, ...] = ()
) -> WhyHidden | None:
    """None for a harmless app. `labels` and `categories` are what my own sources say of it."""
    entry = names.entry(app)
    # A name that several listed apps share has no entry, and may be any of them.
    for listed in [entry] if entry else directory.claimants(app):
        if listed.category in directory.SENSITIVE:
            return cast(WhyHidden, listed.category)
    given = _folded(categories)
    if why := _topic("categories", given):
        return why
    if names.WEBSITE in given:
        return "website"
    spellings = [app, *labels, *([entry.label] if entry else [])]
    if why := _topic("words", spellings):
        return why
    if entry and not entry.sensitive:
        return None
    if why := _topic("hints", [_spaced(spelling) for spelling in spellings]):
        return why
    if not entry and names.pattern("website").fullmatch(app):
        return "website"
    if any(map(names.pattern("harmless").fullmatch, given)):
        return None
    return "unclassified" if entry else "unlisted"


def kinds(app: str, categories: Iterable[str] = ()) -> set[str]:
    """The kinds within which an app has rivals: the directory's, and those that a source gave."""
    entry = names.entry(app)
    listed = [entry.category] if entry and entry.category else []
    return _folded([*categories, *listed]) - {"", "uncategorized", names.WEBSITE}


def _folded(categories: Iterable[str]) -> set[str]:
    return {names.fold(one).removeprefix("public.app-category.") for one in categories}


def _spaced(name: str) -> str:
    """`MyBank_app` as `My Bank app`, so that a pattern can ask for a whole word."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\d_]", " ", name)


def _topic(table: str, texts: Iterable[str]) -> WhyHidden | None:
    text = "\n".join(texts)
    return next((topic for topic, pattern in _patterns(table) if pattern.search(text)), None)


@cache
def _patterns(table: str) -> list[tuple[WhyHidden, re.Pattern[str]]]:
    return [(topic, names.pattern(table, topic)) for topic in names.patterns()[table]]
