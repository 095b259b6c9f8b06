"""How a name is spelled in the table's index. The build and the look-up share these rules."""

import re
import unicodedata

SCHEMES = frozenset(
    {"android", "bundle", "exe", "winget", "cask", "formula", "command"}
    | {"flatpak", "desktop", "deb", "steam", "vscode", "scoop"}
)
# Kinds of key that no platform gives: an entry's id, a name that we chose for it, its label, and
# a name that it has but that does not lead to it, because another app has it too.
ID, ALIAS, NAME, CONTESTED = "id", "alias", "name", "contested"
CASE_SENSITIVE = frozenset({ID, "android"})

# What an identifier may carry beside the app: a tap, version, language, channel or publisher.
_HOMEBREW = r"^.*/|@.*"
_EXTRAS = {
    "cask": rf"{_HOMEBREW}|-(beta|nightly|preview|canary|dev|insiders|developer-edition)$",
    "formula": _HOMEBREW,
    "scoop": r"^.*/|-(nightly|beta|dev|portable|np|lts|preview)$",
    "deb": r":.*",
    "vscode": r"@.*",
    "desktop": r"^([^_]+)_(?=\1(\.desktop)?$)",
    "exe": r"_[a-z0-9]{13}(!.*)?$",
    "winget": r"(?<=\w)(\.(v?\d[\d_]*|(?-i:[a-z]{2,3}(-[A-Za-z]{2,8})?)|exe|msix?|msvc|gnu|x64|x86"
    r"|arm64|(32|64)-?bit|portable|alpha|beta|dev|canary|nightly|pre-?(view|release)|insiders?|eap"
    r"|lts|esr|stable|rc|ptb|community|pro(fessional)?|enterprise|free|basic|standard|full|mega"
    r"|jdk|jre))+$",
}


def fold(name: str) -> str:
    """A name without its case, accents, spacing, trade marks and program suffix."""
    plain = unicodedata.normalize("NFKD", re.sub("[™®©]", "", name)).casefold()
    plain = re.sub("[\u0300-\u036f'\u2019]", "", plain)
    words = re.sub(r"[\s_:\u2010-\u2015-]+", "-", plain).strip("-")
    return re.sub(r"(\.exe|\.appimage|\.desktop){1,2}$", "", words)


def bare(identifier: str, scheme: str) -> str:
    """An identifier without what tells one release of an app from another."""
    if scheme not in _EXTRAS:
        return identifier
    # A winget id is at least a publisher and a product, whatever the product is called.
    kept = len(".".join(identifier.split(".")[:2])) - 1 if scheme == "winget" else 0
    return identifier[:kept] + re.sub(_EXTRAS[scheme], "", identifier[kept:], flags=re.IGNORECASE)
