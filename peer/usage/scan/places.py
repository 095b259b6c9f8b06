"""The places that a scan looks in.

Each is looked for on every system, since Homebrew also runs on Linux and Steam runs anywhere.
Looking reads no record: it gives the readings that a scan can then make.
"""

import os
import tempfile
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from peer.usage import readers
from peer.usage.readers import (
    aw_server,
    desktops,
    macos,
    packages,
    screentime,
    shells,
    spotlight,
    steam,
    windows,
    winget,
)
from peer.usage.readers.cells import Hints
from peer.usage.readers.registry import Read
from peer.usage.records.source import Source
from peer.usage.scan.computer import Computer, present
from ppmars.errors import Failure

Reading = Callable[[], Sequence[Source]]
Find = Callable[[Computer], Iterable[Reading]]

SHELL = "shell"
ACTIVITYWATCH = "activitywatch"

_SUPPORT = "Library/Application Support"
_WINDOWS = r"SOFTWARE\Microsoft\Windows\CurrentVersion"
_UNINSTALL = (
    rf"HKEY_LOCAL_MACHINE\{_WINDOWS}\Uninstall",
    r"HKEY_LOCAL_MACHINE\SOFTWARE\WOW6432Node\Microsoft\Windows\CurrentVersion\Uninstall",
    rf"HKEY_CURRENT_USER\{_WINDOWS}\Uninstall",
)
_OUTPUT = "{output}"  # among a command's arguments: the file that it is to write


class Place(NamedTuple):
    name: str
    gives: str
    find: Find


def _read(path: Path, read: Read) -> Sequence[Source]:
    return readers.read(path, Hints(), using=read)


def _files(read: Read, *paths: Path) -> list[Reading]:
    return [partial(_read, path, read) for path in present(*paths)]


def _command(read: Read, name: str, *arguments: str) -> Find:
    def run(computer: Computer, program: str) -> Sequence[Source]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            printed = computer.run(program, *(str(path) if a == _OUTPUT else a for a in arguments))
            if _OUTPUT not in arguments:
                path.write_bytes(printed)
            try:
                return _read(path, read)
            except Failure as error:
                raise Failure(str(error).replace(str(path), f"{name}'s answer")) from None

    return lambda computer: [partial(run, computer, p) for p in [computer.command(name)] if p]


def _user_assist(computer: Computer) -> Iterator[Reading]:
    path = rf"HKEY_CURRENT_USER\{_WINDOWS}\Explorer\{windows.PROGRAMS}"
    if computer.winreg:
        yield lambda: [windows.user_assist(computer.keys(path))]


def _programs(computer: Computer) -> list[Reading]:
    def read(path: str) -> list[Source]:
        return [windows.uninstall(computer.keys(path, depth=1))]

    return [partial(read, path) for path in _UNINSTALL if computer.winreg]


def _applications(computer: Computer) -> list[Reading]:
    """Also one folder down, but never inside an app: it holds its helpers."""
    bundles = [
        bundle
        for folder in (computer.root / "Applications", computer.home / "Applications")
        for bundle in sorted([*folder.glob("*.app"), *folder.glob("*/*.app")])
        if bundle.parent.suffix not in (".app", ".localized")  # the latter hold websites
    ]
    return _files(macos.read_bundle, *(bundle / "Contents/Info.plist" for bundle in bundles))


def _desktop_files(computer: Computer) -> list[Reading]:
    named = filter(None, computer.variables.get("XDG_DATA_DIRS", "").split(os.pathsep))
    system = list(map(Path, named)) or [
        computer.root / f"usr/{s}" for s in ("local/share", "share")
    ]
    stores = (
        computer.data / "flatpak/exports/share",
        computer.root / "var/lib/flatpak/exports/share",
        computer.root / "var/lib/snapd/desktop",
    )
    first: dict[str, Path] = {}
    for folder in (computer.data, *system, *stores):
        for path in sorted(folder.glob("applications/*.desktop")):
            first.setdefault(path.name, path)
    return _files(desktops.read_entry, *first.values())


def _steam(computer: Computer) -> Iterator[Reading]:
    """Only the account that was used last: the others may be other people's."""
    roots = [
        Path(computer.variables.get("PROGRAMFILES(X86)") or computer.root, "Steam"),
        computer.home / _SUPPORT / "Steam",
        computer.data / "Steam",
        computer.home / ".steam/steam",
        computer.home / ".var/app/com.valvesoftware.Steam/.local/share/Steam",
        computer.home / "snap/steam/common/.local/share/Steam",
    ]
    if computer.winreg:
        own = computer.keys(r"HKEY_CURRENT_USER\Software\Valve\Steam").values()
        roots += [Path(str(values["SteamPath"])) for values in own if "SteamPath" in values]
    if accounts := [p for root in roots for p in root.glob("userdata/*/config/localconfig.vdf")]:
        yield lambda: _played(max(accounts, key=lambda path: path.stat().st_mtime))


def _played(account: Path) -> Sequence[Source]:
    """Play time, with the names of the games that are installed."""
    played, root = _read(account, steam.read), account.parents[3]
    for library in {root, *steam.libraries(root / "steamapps/libraryfolders.vdf")}:
        for manifest in library.glob("steamapps/appmanifest_*.acf"):
            with suppress(Failure):  # the game then goes by its number
                for tally, games in zip(played, _read(manifest, steam.read_manifest), strict=False):
                    tally.facts |= {a: f for a, f in games.facts.items() if a in tally.facts}
    return played


def _vscode(computer: Computer) -> list[Reading]:
    editors = (
        ".vscode",
        ".vscode-oss",
        ".vscode-insiders",
        ".var/app/com.visualstudio.code/data/vscode",
    )
    lists = (computer.home / editor / "extensions/extensions.json" for editor in editors)
    return _files(packages.read_vscode, *lists)


def _activitywatch(computer: Computer) -> Iterator[Reading]:
    """Its folder shows that this user has it: no port is tried on the off chance."""
    bases = (
        computer.folder("XDG_CONFIG_HOME", ".config"),
        computer.data,
        computer.home / _SUPPORT,
        computer.folder("LOCALAPPDATA", "AppData/Local"),
    )
    if folders := [base / ACTIVITYWATCH for base in bases if os.path.isdir(base / ACTIVITYWATCH)]:  # noqa: PTH112
        yield lambda: aw_server.read(_port(folders))


def _port(folders: list[Path]) -> int:
    for path in (
        path for folder in folders for path in sorted(folder.glob("**/aw-server*/*.toml"))
    ):
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            if port := settings.get("server", settings).get("port"):
                return range(1 << 16).index(int(port))
        except ValueError:
            raise Failure(f"{path} gives no usable port. Mend it.") from None
    return 5600


def _shells(computer: Computer) -> list[Reading]:
    home, data, zsh = computer.home, computer.data, computer.folder("ZDOTDIR", "")
    powershell = computer.folder("APPDATA", "AppData/Roaming") / "Microsoft/Windows/PowerShell"
    lines = "PSReadLine/ConsoleHost_history.txt"
    return [
        *_files(shells.read_bash, home / ".bash_history"),
        *_files(shells.read_zsh, zsh / ".zsh_history", zsh / ".zhistory", home / ".histfile"),
        *_files(shells.read_fish, data / "fish/fish_history"),
        *_files(shells.read_powershell, powershell / lines, data / "powershell" / lines),
        *_files(shells.read_atuin, data / "atuin/history.db", home / ".atuin/data/history.db"),
    ]


PLACES = (
    Place("userassist", "time and launches, from Windows", _user_assist),
    Place("programs", "installed programs, from Windows", _programs),
    Place(
        "winget",
        "installed packages",
        _command(
            winget.read_export,
            *("winget", "export", "-o", _OUTPUT, "--source", "winget", "--disable-interactivity"),
        ),
    ),
    Place(
        "spotlight",
        "launches and days of use",
        _command(
            spotlight.read,
            "mdfind",
            *(word for name in spotlight.ATTRIBUTES for word in ("-attr", name)),
            'kMDItemContentType == "com.apple.application-bundle"',
        ),
    ),
    Place("applications", "apps in the Applications folders", _applications),
    Place(
        "homebrew",
        "installed formulae and casks",
        _command(macos.read_brewfile, "brew", "bundle", "dump", "--file=-"),
    ),
    Place(
        "screentime",
        "time and launches, also of synced devices",
        lambda c: _files(screentime.read, c.home / _SUPPORT / "Knowledge/knowledgeC.db"),
    ),
    Place(
        "gnome",
        "time in each app",
        lambda c: _files(desktops.read_gnome, c.data / "gnome-shell/application_state"),
    ),
    Place(
        "kde",
        "launches and days of use",
        lambda c: _files(desktops.read_kde, c.data / "kactivitymanagerd/resources/database"),
    ),
    Place(
        "flatpak",
        "installed apps",
        _command(packages.read_flatpak, "flatpak", "list", "--app", "--columns=name,application"),
    ),
    Place("apt", "apps installed by hand", _command(packages.read_apt, "apt-mark", "showmanual")),
    Place("desktop", "apps in the menu", _desktop_files),
    Place("steam", "play time", _steam),
    Place("vscode", "installed extensions", _vscode),
    Place(ACTIVITYWATCH, "time and launches", _activitywatch),
    Place(SHELL, "how often known programs were run", _shells),
)
