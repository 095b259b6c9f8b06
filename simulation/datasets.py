"""Usage for simulated members: from a table, from Frappe's zip as published, or made up."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from random import Random

from peer.usage import names
from peer.usage.readers import cells, sheets
from ppmars.errors import Failure

TASTES = {
    "open source": """org.mozilla.firefox org.thoughtcrime.securesms org.fdroid.fdroid com.termux
        org.schabi.newpipe com.fsck.k9 net.osmand.plus com.x8bit.bitwarden org.videolan.vlc
        com.nextcloud.client org.joinmastodon.android de.danoeh.antennapod""",
    "outdoors": """com.strava de.komoot.android com.alltrails.alltrails com.myfitnesspal.android
        com.garmin.android.apps.connectmobile com.windyty.android org.inaturalist.android
        com.groundspeak.geocaching.intro com.fitbit.FitbitMobile com.nike.plusgps
        com.labs.merlinbirdid.app com.accuweather.android""",
    "games": """com.discord tv.twitch.android.app com.mojang.minecraftpe com.roblox.client
        com.valvesoftware.android.steam.community com.supercell.clashofclans com.chess
        com.nianticlabs.pokemongo com.innersloth.spacemafia com.king.candycrushsaga
        com.reddit.frontpage com.kiloo.subwaysurf""",
}
EVERYDAY = """com.whatsapp com.google.android.youtube com.google.android.apps.maps
    com.google.android.gm com.spotify.music com.instagram.android org.wikipedia
    com.netflix.mediaclient"""

_MEMBERS_PER_NICHE = 25


def load(path: str | Path) -> dict[str, dict[str, float]]:
    """Each user's amount for each app that it uses, both in the order of their first rows.

    Rows for the same user and app add up, and a count of 0 is no use.
    """
    usage: dict[str, dict[str, float]] = {}
    for user, app, amount in (_frappe if zipfile.is_zipfile(path) else _counts)(Path(path)):
        if amount:
            amounts = usage.setdefault(user, {})
            amounts[app] = amounts.get(app, 0.0) + amount
    if not usage:
        raise Failure(f"{path} holds no usage. Add rows of user,app,count with counts above 0.")
    return usage


def load_friends(path: str | Path) -> dict[str, list[str]]:
    """Each user's friends, from a `user,friend` table. A friendship counts both ways."""
    friends: dict[str, set[str]] = {}
    for _, (user, friend) in _rows(str(path), Path(path).read_bytes(), ("user", "friend")):
        friends.setdefault(user, set()).add(friend)
        friends.setdefault(friend, set()).add(user)
    return {user: sorted(others) for user, others in friends.items()}


def generate(members: int, seed: int) -> dict[str, dict[str, float]]:
    """Made-up profiles, in minutes. Members take the TASTES in turn, so the first has the first.

    Each uses most everyday apps, most apps of its taste and a few of the others. The first has
    yet to find half of its taste. Every 25 members add a niche of twelve `org.example` apps, so
    a large group fills a catalogue.
    """
    rng, tastes = Random(seed), [apps.split() for apps in TASTES.values()]
    niches = [
        [f"org.example.niche{niche}.app{app}" for app in range(12)]
        for niche in range(members // _MEMBERS_PER_NICHE)
    ]
    usage = {}
    for member in range(members):
        chances = {app: 0.03 for taste in tastes for app in taste}
        chances |= dict.fromkeys(EVERYDAY.split(), 0.7)
        chances |= dict.fromkeys(tastes[member % len(tastes)], 0.95)
        if member == 0:
            chances |= dict.fromkeys(tastes[0][1::2], 0.0)
        chances |= dict.fromkeys(rng.choice(niches) if niches else (), 0.6)
        usage[f"member{member + 1}"] = {
            app: float(math.ceil(rng.lognormvariate(5, 1)))
            for app, chance in chances.items()
            if rng.random() < chance
        }
    return usage


def _counts(path: Path) -> Iterator[tuple[str, str, float]]:
    return _amounts(str(path), path.read_bytes(), ("user", "app", "count"))


def _frappe(path: Path) -> Iterator[tuple[str, str, float]]:
    """Launches by package name. Apps whose package is "unknown" are kept apart by item id."""
    try:
        with zipfile.ZipFile(path) as archive:
            files = {Path(name).name: name for name in archive.namelist()}
            log, meta = (archive.read(files[name]) for name in ("frappe.csv", "meta.csv"))
    except (KeyError, zipfile.BadZipFile, zlib.error):
        raise Failure(
            f"{path} is not Frappe's zip, with frappe.csv and meta.csv intact. "
            "Give any other data as a CSV file of user,app,count."
        ) from None
    packages = {
        item: package
        for _, (item, package) in _rows(f"{path}: meta.csv", meta, ("item", "package"))
        if package != "unknown"
    }
    for user, item, amount in _amounts(f"{path}: frappe.csv", log, ("user", "item", "cnt")):
        yield user, packages.get(item, f"unknown.item{item}"), amount


def _amounts(name: str, data: bytes, columns: Sequence[str]) -> Iterator[tuple[str, str, float]]:
    rows = _rows(name, data, columns)
    mark = cells.decimal_mark((count for _, (_, _, count) in rows), ".")
    for line, (user, app, count) in rows:
        try:
            yield user, app, cells.number(count, mark)
        except cells.BadCell:
            raise Failure(
                f"{name}, line {line}: {count!r} is not a clear count from 0 to 10 billion. "
                "Write it like 1234.5"
            ) from None


def _rows(name: str, data: bytes, columns: Sequence[str]) -> list[tuple[int, list[str]]]:
    """The line and the wanted cells of each row below the header."""
    try:
        return list(_below_header(data.decode("utf-8-sig"), columns))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Failure(f"{name}, line {line} is not UTF-8 text. Save it as UTF-8 CSV.") from None
    except Failure as failure:
        raise Failure(f"{name}, {failure}") from None


def _below_header(text: str, columns: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    start, delimiter, header = _header(text[: 1 << 16], columns)
    wanted, tidy = [header.index(column) for column in columns], cache(names.tidy)
    for line, row in sheets.from_text(text, delimiter):
        if line > start:
            found = [tidy(str(row[at])) if at < len(row) else "" for at in wanted]
            if not all(found):
                raise Failure(
                    f"line {line} has no {columns[found.index('')]}. Add it, or remove the row."
                )
            if any(row[len(header) :]):
                raise Failure(
                    f"line {line} has too many cells. Quote any that holds {delimiter!r}."
                )
            yield line, found


def _header(text: str, columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """The line that names the `columns`, its delimiter, and its cells."""
    for delimiter in sheets.DELIMITERS:
        for line, row in islice(sheets.from_text(text, delimiter, strict=False), 20):
            if set(columns) <= set(header := [str(cell).lower() for cell in row]):
                return line, delimiter, header
    raise Failure(f"line 1 is no header. Start the file with {','.join(columns)}")
