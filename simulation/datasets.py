"""Usage for simulated members: from a table, from Frappe's zip as published, or made up."""

import csv
import io
import math
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from ppmars.errors import Failure

TASTES = {
    "open source": """org.mozilla.firefox org.thoughtcrime.securesms org.fdroid.fdroid com.termux
        org.schabi.newpipe com.fsck.k9 net.osmand com.x8bit.bitwarden org.videolan.vlc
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
    for place, (user, app, count) in _rows(str(path), path.read_bytes(), ("user", "app", "count")):
        yield user, app, _amount(place, count)


def _frappe(path: Path) -> Iterator[tuple[str, str, float]]:
    """Launches by package name. Apps whose package is "unknown" are kept apart by item id."""
    try:
        with zipfile.ZipFile(path) as archive:
            files = {Path(name).name: name for name in archive.namelist()}
            log, meta = (archive.read(files[name]) for name in ("frappe.csv", "meta.csv"))
    except (KeyError, zipfile.BadZipFile):
        raise Failure(
            f"{path} is not Frappe's zip, with frappe.csv and meta.csv intact. "
            "Give any other data as a CSV file of user,app,count."
        ) from None
    packages = {
        item: package
        for _, (item, package) in _rows(f"{path}: meta.csv", meta, ("item", "package"))
        if package != "unknown"
    }
    for place, (user, item, count) in _rows(f"{path}: frappe.csv", log, ("user", "item", "cnt")):
        yield user, packages.get(item, f"unknown.item{item}"), _amount(place, count)


def _amount(place: str, count: str) -> float:
    try:
        amount = float(count)
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise Failure(f"{place}: {count!r} is not a count. Write a number from 0 up, like 1234.5.")
    return amount


def _rows(name: str, data: bytes, columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """The place and the wanted cells of each row below the header."""
    try:
        lines = io.StringIO(data.decode("utf-8-sig"), newline="").readlines()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Failure(f"{name}, line {line}: not UTF-8 text. Save it as UTF-8 CSV.") from None
    above, delimiter, header = _header(name, lines, columns)
    wanted = [header.index(column) for column in columns]
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if not any(cell.strip() for cell in row):
                continue
            place = f"{name}, line {above + reader.line_num}"
            cells = [row[i].strip() if i < len(row) else "" for i in wanted]
            if not all(cells):
                raise Failure(f"{place}: no {columns[cells.index('')]}. Fill in or remove the row.")
            if any(row[len(header) :]):
                raise Failure(
                    f"{place}: more cells than the header has. Quote any that holds {delimiter!r}."
                )
            yield place, cells
    except csv.Error as error:
        place = f"{name}, line {above + reader.line_num}"
        raise Failure(f"{place}: {error}. Check the quotes up to there.") from None


def _header(name: str, lines: list[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """The number of the line that names the `columns`, its delimiter, and its cells."""
    for number, line in enumerate(lines[:20], 1):
        for delimiter in ",;\t|":
            header = [cell.strip().strip('"').lower() for cell in line.split(delimiter)]
            if set(columns) <= set(header):
                return number, delimiter, header
    raise Failure(f"{name} has no header. Start it with the line {','.join(columns)}")
