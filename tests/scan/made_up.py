"""A computer in a folder, and records in the forms that their programs write."""

import os
import plistlib
import sqlite3
import sys
from contextlib import closing, nullcontext
from pathlib import Path

from peer import directory
from peer.usage.readers import regfile
from peer.usage.scan.computer import Computer
from ppmars import system

SAMPLES = Path(__file__).with_name("samples")
GNOME = ".local/share/gnome-shell/application_state"
KDE = ".local/share/kactivitymanagerd/resources/database"
STEAM = ".local/share/Steam"
WHEN = 1_780_000_000  # 2026-05-28

FIREFOX, VLC, CHROME, CODE, DISCORD, GIMP = (
    directory.find(f"{name}.exe", "exe")
    for name in ("firefox", "vlc", "chrome", "code", "discord", "gimp")
)


def command(name):
    return directory.find(name, "command")


def figures(me):
    return {app: (row["seconds"], row["launches"]) for app, row in me.apps().items()}


class MadeUp:
    def __init__(self, root):
        self.root, self.home, self.registry = root, root / "home/SECRET-user", None
        self.home.mkdir(parents=True, exist_ok=True)

    def computer(self):
        needed = {name: os.environ[name] for name in ["SYSTEMROOT"] if name in os.environ}
        variables = needed | {"PATH": str(self.root / "bin")}
        return Computer(self.home, self.root, variables, self.registry)

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def command(self, name, answer, status=0):
        """A stand-in that prints its answer, or writes it to the file after -o."""
        code = f"""
import sys
out = open(sys.argv[sys.argv.index("-o") + 1], "wb") if "-o" in sys.argv else sys.stdout.buffer
out.write({answer.encode()!r})
out.close()
sys.exit({status})
"""
        script = self.write(self.root / "bin" / f"{name}.code", code)
        start = f'"{sys.executable}" -S "{script}"'
        if system.WINDOWS:
            self.write(script.with_suffix(".cmd"), f"@{start} %*")
        else:
            self.write(script.with_suffix(""), f'#!/bin/sh\nexec {start} "$@"').chmod(0o755)


class Registry:
    """As much of `winreg` as reading needs, over exported keys."""

    KEY_READ, KEY_WOW64_64KEY = 0x20019, 0x100
    HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE = "HKEY_CURRENT_USER", "HKEY_LOCAL_MACHINE"

    class Key(nullcontext):
        def __init__(self, values, children):
            super().__init__()
            self.values, self.children = values, children

    def __init__(self, *files):
        lines = (line for file in files for line in file.read_text("utf-16").splitlines())
        self.keys, self.locked = regfile.parse(lines), set()

    def OpenKey(self, hive, path, reserved, access):
        wanted = f"{hive}\\{path}".lower()
        if path.rpartition("\\")[2] in self.locked:
            raise PermissionError(13, "Access is denied")
        own = [values for key, values in self.keys.items() if key.lower() == wanted]
        parts = (key.rpartition("\\") for key in self.keys)
        children = [child for parent, _, child in parts if parent.lower() == wanted]
        if not (own or children):
            raise FileNotFoundError(2, "The system cannot find the file specified")
        return self.Key([item for values in own for item in values.items()], children)

    def QueryInfoKey(self, key):
        return len(key.children), len(key.values), 0

    def EnumValue(self, key, index):
        return (*key.values[index], 0)

    def EnumKey(self, key, index):
        return key.children[index]


def gnome(**scores):
    rows = (
        f'<application id="{app}.desktop" score="{score}" last-seen="{WHEN}"/>'
        for app, score in scores.items()
    )
    return (
        '<?xml version="1.0"?>\n<application-state><context id="">'
        f"{''.join(rows)}</context></application-state>"
    )


def kde(path, *resources):
    """Returns the open database, so that the rows are only in its write-ahead log."""
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path)
    database.executescript("""
        PRAGMA journal_mode = WAL;
        CREATE TABLE ResourceEvent (usedActivity, initiatingAgent, targettedResource, start, end);
        CREATE TABLE ResourceInfo (targettedResource, title);
        INSERT INTO ResourceInfo VALUES ('/home/SECRET.odt', 'SECRET title');
    """)
    rows = [(resource, WHEN + 86_400 * n) for n, resource in enumerate(resources)]
    database.executemany("INSERT INTO ResourceEvent VALUES ('a', 'krunner', ?, ?, 0)", rows)
    database.commit()
    return closing(database)


def steam(minutes):
    games = "".join(
        f'"{game}"\n{{\n"LastPlayed" "{WHEN}"\n"playTime" "{n}"\n"LaunchOptions" "SECRET"\n}}\n'
        for game, n in minutes.items()
    )
    opened = "".join(f'"{key}"\n{{\n' for key in ("software", "valve", "Steam", "Apps"))
    others = '"friends"\n{\n"PersonaName" "SECRET"\n}\n"apps"\n{\n"9"\n{\n"Playtime" "5"\n}\n}\n'
    return f'"UserLocalConfigStore"\n{{\n{others}{opened}{games}' + "}\n" * 5


def plist(bundle, category=None, form=plistlib.FMT_XML):
    info = {"CFBundleIdentifier": bundle, "CFBundleName": "Short", "NSNote": "SECRET"}
    if category:
        info["LSApplicationCategoryType"] = f"public.app-category.{category}"
    return plistlib.dumps(info, fmt=form)


def desktop(name, more=""):
    return (
        f"[Desktop Entry]\nType=Application\nName={name}\nName[de]=Anders\n"
        f"Exec=/home/SECRET/run --token=SECRET %U\n{more}\n[Desktop Action new]\nName=Window\n"
    )
