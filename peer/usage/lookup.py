"""Which app a person means by what they typed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from peer import directory
from peer.usage import names
from peer.usage.overview import Overview
from ppmars.errors import Failure

_WELL_KNOWN = 2  # the fame from which a near miss is taken for a slip
_LONGEST_PHRASE = 5


def to_hide(overview: Overview, typed: str) -> set[str]:
    """Every app of mine with that name or label, or else one that I do not have.

    A near miss is refused: taking it for a stranger would leave the intended app in view.
    """
    if found := _mine(overview, typed):
        return found
    if found := _others(overview, typed):
        return found | {names.key(typed)}  # which a source would give it, if several share the name
    _refuse_near_miss(overview, typed)
    return {_key(typed)}


def to_unhide(overview: Overview, typed: str) -> str:
    """One app of mine. A label that several share could let in more than was meant."""
    found = _mine(overview, typed)
    if not found:
        _refuse_near_miss(overview, typed)
        raise Failure(f"None of your apps is called {typed}. `peer profile` lists them.")
    return _only(found & overview.hidden.keys() or found, typed)


def any_app(overview: Overview, typed: str, *, unlisted: bool = False) -> str:
    """One app: of mine, of the directory, or else one that nobody knows.

    `unlisted` says that the name is no slip, however like a known one it is.
    """
    if found := _mine(overview, typed):
        return _only(found, typed)
    if not unlisted:
        if found := _others(overview, typed):
            return _only(found, typed)
        entries = map(directory.at, range(directory.size()))
        known = {one.label.casefold(): one.label for one in entries if one.fame >= _WELL_KNOWN}
        if close := get_close_matches(names.tidy(typed).casefold(), known, cutoff=0.85):
            raise Failure(
                f"The directory has no {typed}. Did you mean {known[close[0]]}? "
                "If not, `peer add --unlisted` takes the name as it is."
            )
    return _key(typed)


def phrases(words: Sequence[str]) -> Iterator[str]:
    """A name that was typed without quotes is one app: Google Maps is not Google and Maps."""
    start = 0
    while start < len(words):
        ends = range(min(len(words), start + _LONGEST_PHRASE), start + 1, -1)
        end = next((n for n in ends if directory.find(" ".join(words[start:n]))), start + 1)
        yield " ".join(words[start:end])
        start = end


def _mine(overview: Overview, typed: str) -> set[str]:
    spellings = _spellings(overview)
    key = names.key(typed)
    keyed = {overview.aliases.get(key, key)} & {*overview.have, *overview.hidden}
    return spellings.get(names.tidy(typed).casefold(), set()) | keyed


def _others(overview: Overview, typed: str) -> set[str]:
    """Apps that the directory or an imported index calls so."""
    if names.is_listed(key := names.key(typed)) or names.is_system(key):
        return {key}
    text = names.tidy(typed).casefold()
    indexed = {app for app, label in overview.labels.items() if text in (app, label.casefold())}
    return indexed | {entry.app for entry in directory.claimants(text)}


def _spellings(overview: Overview) -> dict[str, set[str]]:
    spellings = defaultdict(set)
    for app in {*overview.have, *overview.hidden}:
        for spelling in (app, overview.labels.get(app) or names.label(app)):
            spellings[spelling.casefold()].add(app)
    return spellings


def _refuse_near_miss(overview: Overview, typed: str) -> None:
    text, spellings = names.tidy(typed).casefold(), _spellings(overview)
    if names.PACKAGE.fullmatch(names.key(typed)):  # they share long prefixes, and are pasted
        close = get_close_matches(text, spellings, cutoff=0.97)
    else:
        close = sorted(spelling for spelling in spellings if text and text in spelling)
        close += get_close_matches(text, spellings, cutoff=0.8)
    if close:
        raise Failure(f"None of your apps is called {typed}. Did you mean {close[0]}?")


def _only(apps: Collection[str], typed: str) -> str:
    if names.tidy(typed) in apps:
        return names.tidy(typed)
    if len(apps) > 1:
        raise Failure(f"Several apps are called {typed}. Give one of: {', '.join(sorted(apps))}.")
    return next(iter(apps))


def _key(typed: str) -> str:
    if not (key := names.key(typed)):
        raise Failure("An app's name cannot be empty. `peer search TEXT` finds one.")
    return key
