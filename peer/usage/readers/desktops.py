"""Linux desktops: GNOME's and KDE's records of use, and the desktop files that both name."""

import configparser
import re
from xml.etree import ElementTree

from peer import directory
from peer.usage.readers import counting, known
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import reader
from peer.usage.records.source import Installed
from peer.usage.records.tally import Count, Tally
from ppmars.errors import Failure

_SECONDS_PER_POINT = 7
# Its other rows are documents. Neither they nor the table of titles are ever fetched.
_KDE_LAUNCHES = """
    SELECT CAST(substr(targettedResource, 14) AS TEXT), CAST(start AS INTEGER) FROM ResourceEvent
    WHERE targettedResource LIKE 'applications:%' AND start NOT NULL
"""
# Snaps, entries that a browser made for itself, and AppImages.
_WRAPPED = re.compile(r"([a-z\d-]+)_\1|userapp-(.+)-\w{6}|appimagekit[_-](?:[\da-f]{32}-)?(.+)")
_DESKTOPS_OWN = re.compile(r"(org\.(gnome|kde|xfce)\.|gnome-|xfce4?-|mate-|cinnamon-|lxqt-).*")


@reader("GNOME", lambda file: file.root == "application-state")
def read_gnome(file: Input) -> list[Tally]:
    """The time is a lower bound: GNOME halves all scores when one reaches 50 hours."""
    tally = counting.tally("GNOME", "gnome")
    try:
        for element in ElementTree.fromstring(file.text.strip()).iter("application"):
            score, seen = float(element.get("score", 0)), float(element.get("last-seen", 0))
            if not 0 <= score < 1e9:
                raise ValueError(f"a score of {score}")
            if app := tally.note(_identifier(element.get("id", "")), scheme="desktop"):
                tally.add(app, Count(score * _SECONDS_PER_POINT, last=counting.day(seen)))
    except (ElementTree.ParseError, ValueError) as error:
        raise Failure(f"damaged or incomplete ({error}). Copy it again.") from None
    return [tally] if tally.counts else []


@reader("KDE", lambda file: "ResourceEvent" in file.tables)
def read_kde(file: Input) -> list[Tally]:
    tally = counting.tally("KDE", "kde")
    moments: dict[str, list[float]] = {}
    with file.database() as database:
        for name, start in database.execute(_KDE_LAUNCHES):
            if app := tally.note(_identifier(name), scheme="desktop"):
                moments.setdefault(app, []).append(start)
    tally.counts = {app: counting.launches(times) for app, times in moments.items()}
    return [tally] if tally.counts else []


@reader("desktop file", lambda file: file.starts(r"(#.*\s+)*+\[Desktop Entry\]"))
def read_entry(file: Input) -> list[Installed]:
    """What the menu does not show gives no app and no error, so a whole folder can be given."""
    entry = _entry(file.lines)
    installed, label = Installed(format="desktop files", name="desktop"), entry.get("name", "")
    unseen = "true" in (entry.get("nodisplay", "").lower(), entry.get("hidden", "").lower())
    if unseen or not label or entry.get("type", "Application") != "Application":
        return [installed]
    if game := re.search(r"steam://rungameid/(\d+)", entry.get("exec", "")):
        installed.note(game[1], label, "steam")  # Steam calls everything a Game, so no category
        return [installed]
    name = entry.get("x-flatpak") or _identifier(file.path.name)
    if not (file.path.suffix == ".desktop" or directory.find(name, "desktop")):
        name = label  # a copy under another name
    if not (app := known.note(installed, name, "desktop", label, "linux")):
        return []
    facts = installed.facts[app]
    facts.categories = tuple(sorted(set(re.findall(r"[\w-]+", entry.get("categories", "")))))
    # Nothing records who installed a package, but the desktop's own programs came with it.
    facts.preinstalled = not entry.get("x-flatpak") and bool(
        _DESKTOPS_OWN.fullmatch(name)
        or {"Core", "Settings", "ConsoleOnly"} & {*facts.categories}
        or entry.get("onlyshowin")
    )
    return [installed]


def _entry(lines: list[str]) -> dict[str, str]:
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, delimiters="=", allow_no_value=True
    )
    try:
        parser.read_file(["[before]", *map(str.strip, lines)])
        return {key: value or "" for key, value in parser["Desktop Entry"].items()}
    except (configparser.Error, KeyError):
        raise Failure("this desktop file is damaged. Copy it again.") from None


def _identifier(desktop_id: str) -> str:
    """KDE may give a path, or add an action after `?`."""
    name = desktop_id.partition("?")[0].rpartition("/")[2].removesuffix(".desktop")
    wrapped = _WRAPPED.fullmatch(name)
    return next(filter(None, wrapped.groups())) if wrapped else name
