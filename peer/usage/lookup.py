"""Which app a person means by what they typed."""

from difflib import get_close_matches

from peer.usage import names
from peer.usage.summary import Summary
from ppmars.errors import Failure


def find(stored: Summary, typed: str, *, strangers: bool) -> set[str]:
    """Every app of that name or label. With `strangers`, also one that I do not have.

    A near miss is refused: taking it for a stranger would leave the intended app in view.
    """
    text, app = names.tidy(typed).casefold(), names.key(typed)
    mine = {*stored.have, *stored.hidden}
    spellings: dict[str, set[str]] = {}
    for one in mine:
        for spelling in (one, names.label(one), stored.labels.get(one, one)):
            spellings.setdefault(spelling.casefold(), set()).add(one)
    if found := spellings.get(text, set()) | ({app} & mine):
        return found
    indexed = {one for one, label in stored.labels.items() if text in (one, label.casefold())}
    if strangers and (indexed or names.is_known(app)):
        return indexed or {app}
    close = sorted(spelling for spelling in spellings if text and text in spelling)
    if names.PACKAGE.fullmatch(app):  # packages share long prefixes, and are pasted, not typed
        close = get_close_matches(text, spellings, cutoff=0.97)
    else:
        close += get_close_matches(text, spellings, cutoff=0.8)
    if close:
        raise Failure(f"None of your apps is called {typed}. Did you mean {close[0]}?")
    if not (strangers and app):
        raise Failure(f"None of your apps is called {typed}. `peer profile` lists them.")
    return {app}
