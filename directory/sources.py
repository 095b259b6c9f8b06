"""Reads identifiers, names, categories and links from local copies of the sources.

A source's own descriptions are only searched for sensitive words. None of them is kept.
"""

import csv
import gzip
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree import ElementTree

import yaml

from directory import categories
from directory.record import Identifier, Record, squash

_OTHERS_BUNDLE = re.compile(
    r"pkg|install|helper|updat|agent|sparkle|electron$|python|^com\.apple\.|[^\w.-]", re.IGNORECASE
)
_NOT_AN_APP = re.compile(
    r"^font-|\.(Platform|Sdk|BaseApp|Gtk3theme|KStyle|Plugins?|Addon|Extension|Utility|Codecs"
    r"|CompatibilityTool|Locale|Manual|WaylandDecoration|PlatformTheme|PlatformInputContexts)\b"
)


def read(root: Path) -> Iterator[Record]:
    """Every source's records. Of two labels or links for one app, the earlier is shown."""
    readers = (apple, android, casks, winutil, flathub, debian, steam, formulae, scoop, winget)
    for reader in readers:
        yield from (record for record in reader(root) if not _NOT_AN_APP.search(record.key.name))


def android(root: Path) -> Iterator[Record]:
    """Names only: the store files Bibles under books and job boards under business."""

    def record(source: str, package: str, label: str) -> Record:
        return Record(source, [Identifier.of("android", package)], label.strip())

    for row in _csv(root / "google-android-app-ids/dist/google-app-ids.csv"):
        yield record("google", row["Package"], row["Name"])
    for item in ElementTree.parse(root / "lawnicons/app/assets/appfilter.xml").iter("item"):
        if package := re.match(r"ComponentInfo\{(\w+(\.\w+)+)/", item.attrib["component"]):
            *own, english = item.attrib["name"].split("~~")  # the local name comes first
            one = record("lawnicons", package[1], english)
            one.identifiers += [Identifier.of("name", name) for name in own]
            yield one
    for path in sorted(root.glob("gpc-android/apps_csv/apps-*.csv")):
        for row in _csv(path):
            name = re.split(r": | ?[\u2013\u2014|] ?| - |\. ", row["TITLE"])[0]  # less its slogan
            yield record("gpc", row["APP_ID"], name)


def apple(root: Path) -> Iterator[Record]:
    for row in _csv(root / "apple-bundle-ids/dist/en-us_apple-bundle-ids.csv"):
        label = row["Name"] if "Apple" in row["Name"] else f"Apple {row['Name']}"
        yield Record("apple", [Identifier.of("ios", row["BundleID"])], label)


def casks(root: Path) -> Iterator[Record]:
    classed = _json(root / "CaskFlow/categories.json")["tokenToCategory"]
    described = {cask["token"]: cask for cask in _json(root / "CaskFlow/data/filtered_casks.json")}
    intune = [_json(path) for path in sorted(root.glob("IntuneBrew/Apps/*.json"))]
    bundles = {
        Identifier.of("cask", app["homebrew_cask"]): app["bundleId"]
        for app in intune
        if app.get("homebrew_cask") and app.get("bundleId") and "@" not in app["homebrew_cask"]
    }
    claims = Counter(bundles.values())
    tokens = classed.keys() | described.keys()
    for token in sorted(tokens):
        cask, given = described.get(token, {}), classed.get(token, {})
        key = Identifier.of("cask", token)
        identifiers, bundle = [key], bundles.get(key, "")
        if "." in bundle and claims[bundle] == 1 and not _OTHERS_BUNDLE.search(bundle):
            identifiers.append(Identifier.of("bundle", bundle))
        # Homebrew renamed many casks in this way, and old Brewfiles keep the old token.
        if (former := re.sub("-(app|desktop)$", "", key.name)) not in tokens:
            identifiers.append(Identifier.of("cask", former))
        genres = [given.get("primary"), *given.get("secondary", ())]
        category = categories.by_words(cask.get("desc") or "") or categories.choose(
            categories.CASKFLOW.get(genre) for genre in genres
        )
        yield Record("casks", identifiers, cask.get("name", ""), category, cask.get("homepage", ""))


def winutil(root: Path) -> Iterator[Record]:
    for app in _json(root / "winutil/config/applications.json").values():
        if re.fullmatch(r"[\w+-]+(\.[\w+-]+)+", app.get("winget", "")):
            key = Identifier.of("winget", app["winget"])
            yield Record("winutil", [key], link=app["link"], fame=1)


def flathub(root: Path) -> Iterator[Record]:
    for label, app in _json(root / "setupthing/data/flathub.json").items():
        if re.fullmatch(r"[\w-]+(\.[\w-]+){2,}", app):
            yield Record("flathub", [Identifier.of(s, app) for s in ("flatpak", "desktop")], label)


def debian(root: Path) -> Iterator[Record]:
    with gzip.open(root / "dep11/Components-amd64.yml.gz") as file:
        components = yaml.load_all(file, yaml.CSafeLoader)
        apps = [app for app in components if app.get("Type") == "desktop-application"]
    per_package = Counter(app["Package"] for app in apps)
    for app in apps:
        launchers = app.get("Launchable", {}).get("desktop-id", [])
        identifiers = [Identifier.of("desktop", name) for name in (app["ID"], *launchers)]
        package, label = app["Package"], app["Name"]["C"]
        if per_package[package] == 1 or squash(package) == squash(label):
            identifiers.insert(0, Identifier.of("deb", package))
        elif app["ID"].count(".") < 2:
            continue  # one of several tools in a package, with no name of its own
        genres = app.get("Categories", ())
        category = categories.by_words(app["Summary"]["C"]) or categories.choose(
            ours for theirs, ours in categories.FREEDESKTOP.items() if theirs in genres
        )
        yield Record("debian", identifiers, label, category, app.get("Url", {}).get("homepage", ""))


def steam(root: Path) -> Iterator[Record]:
    for game in _json(root / "AreWeAntiCheatYet/games.json"):
        if (number := str(game.get("storeIds", {}).get("steam", ""))).isdigit():
            yield Record("anticheat", [Identifier.of("steam", number)], game["name"], "games")


def formulae(root: Path) -> Iterator[Record]:
    """Homebrew's formulae, with those of their commands that people type: the ones tldr knows."""
    pages = {
        page.stem: page
        for folder in ("linux", "osx", "common")
        for page in root.glob(f"tldr/pages/{folder}/*.md")
    }
    listing = root / "homebrew-command-not-found/executables.txt"
    for name, listed in re.findall(r"^([^(:]+).*:(.*)$", listing.read_text("utf-8"), re.MULTILINE):
        key, commands = Identifier.of("formula", name), listed.split()
        typed = [c for c in commands if c in pages or c == key.name or len(commands) == 1]
        main = key.name if key.name in typed or len(typed) != 1 else typed[0]
        page = pages[main].read_text("utf-8") if main in pages and main in typed else ""
        link = re.search(r"More information: <(.*)>", page)
        identifiers = [key, *(Identifier.of("command", command) for command in typed)]
        yield Record("formulae", identifiers, key.name, link=link[1] if link else "")


def scoop(root: Path) -> Iterator[Record]:
    for bucket in ("Extras", "Main", "scoop-games"):
        for path in sorted(root.glob(f"{bucket}/bucket/*.json")):
            app, key = _json(path), Identifier.of("scoop", path.stem)
            builds = [app, *app.get("architecture", {}).values()]
            shortcuts = [shortcut for build in builds for shortcut in build.get("shortcuts", ())]
            identifiers = [key]
            # Only a program named after its app: `launcher.exe` could be anybody's.
            for program, *_ in shortcuts:
                exe = PureWindowsPath(program)
                name, token = squash(exe.stem), squash(key.name)
                if exe.suffix.lower() == ".exe" and name.startswith(token[:6]):
                    identifiers.append(Identifier.of("exe", exe.stem))
            if bucket == "Main":
                programs = [entry for build in builds for entry in _listed(build.get("bin", []))]
                commands = [PureWindowsPath(_listed(entry)[0]).stem for entry in programs]
                if key.name in commands or len(set(commands)) == 1:
                    command = key.name if key.name in commands else commands[0]
                    identifiers.append(Identifier.of("command", command))
            titles = [PureWindowsPath(title).name for _, title, *_ in shortcuts]
            label = next((title for title in titles if squash(title) == squash(key.name)), "")
            category = categories.by_words(str(app.get("description", "")))
            category = category or ("games" if bucket == "scoop-games" else None)
            yield Record("scoop", identifiers, label, category, app.get("homepage", ""))


def winget(root: Path) -> Iterator[Record]:
    index = _json(root / "winget-pkgs-index/index.v2.json")
    for app in sorted(index, key=lambda app: (len(app["PackageId"]), app["PackageId"])):
        label = re.sub(r"( \(.*\)| v?\d+(\.\d+)+| x64)+$", "", app["Name"] or "")
        yield Record("winget", [Identifier.of("winget", app["PackageId"])], label)


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
