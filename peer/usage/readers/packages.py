"""What package managers list: Flatpak, apt, and VS Code's extensions."""

import re
from collections.abc import Iterable

import msgspec

from peer import directory
from peer.usage.readers import known
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import Rank, reader
from peer.usage.records.source import Installed

_FLATPAK_ID = re.compile(r"[A-Za-z]+(\.[A-Za-z_][\w-]*)(\.[\w-]+)+")
_RUNTIME = re.compile(
    r".*\.(Platform|Sdk|BaseApp|Locale|Debug|Sources|Plugins?|Extension|Gtk3theme|KStyle)(\..*)?"
    r"|org\.kde\.(PlatformTheme|WaylandDecoration|PlatformInputContexts)\..*"
)
_DEB = re.compile(r"([a-z\d][a-z\d+.-]+)(:\w+)?")
# Two of these tell `apt-mark showmanual` from a list that someone typed.
_BASE_SYSTEM = re.compile(
    r"adduser|apt(-utils)?|base-(files|passwd)|bsdutils|dash|debconf|diffutils|dpkg|findutils|init"
    r"|hostname|login|util-linux|(ubuntu|grub|linux|ncurses|task|language-pack)-.*|lib.*\d.*"
)


def _cells(line: str) -> list[str]:
    return [cell.strip(' "') for cell in re.split(r"\t|  +", line.strip())]


def _rows(file: Input) -> list[list[str]]:
    return list(map(_cells, file.start.splitlines() if file.kind == "text" else []))


def _is_whole_row(cells: list[str]) -> bool:
    """An id, a branch and an installation."""
    kinds = {"stable", "beta", "master"}, {"system", "user"}
    return all(kind & {*cells} for kind in kinds) and any(map(_FLATPAK_ID.fullmatch, cells))


def _is_name_and_id(cells: list[str]) -> bool:
    return len(cells) == 2 and bool(_FLATPAK_ID.fullmatch(cells[1]))


@reader("Flatpak", lambda file: any(map(_is_whole_row, _rows(file))))
@reader("Flatpak", lambda file: any(map(_is_name_and_id, _rows(file))), Rank.WEAK)
def read_flatpak(file: Input) -> list[Installed]:
    """`flatpak list`, with its usual columns or chosen ones."""
    labels = {}
    for cells in map(_cells, file.lines):
        if app := next(filter(_FLATPAK_ID.fullmatch, cells), None):
            labels[app] = cells[0] if cells[1:2] == [app] else ""
    installed = Installed(format="Flatpak", name="flatpak")
    for app, label in labels.items():
        parts = app.split(".")
        extension = any(".".join(parts[:n]) in labels for n in range(3, len(parts)))
        if not (_RUNTIME.fullmatch(app) or (extension and not directory.find(app, "flatpak"))):
            known.note(installed, app, "flatpak", label, "linux")
    return [installed] if installed.facts else []


def _is_apt(file: Input) -> bool:
    lines = [line for line in map(str.strip, file.start.splitlines()) if line]
    packages = [found[1] for found in map(_DEB.fullmatch, lines) if found]
    base = sum(bool(_BASE_SYSTEM.fullmatch(package)) for package in packages)
    return base >= 2 and len(packages) >= 0.8 * len(lines)


@reader("apt", _is_apt, Rank.WEAK)
def read_apt(file: Input) -> list[Installed]:
    """Most packages are the base system, so only those that the directory knows are kept."""
    installed = Installed(format="apt", name="apt")
    for found in map(_DEB.fullmatch, map(str.strip, file.lines)):
        if found and directory.find(found[1], "deb"):
            installed.note(found[1], scheme="deb")
    return [installed] if installed.facts else []


class _Identifier(msgspec.Struct):
    id: str


class _Extension(msgspec.Struct):
    identifier: _Identifier


@reader("VS Code", lambda file: "identifier" in file.item_keys)
def read_vscode(file: Input) -> list[Installed]:
    return [extensions(one.identifier.id for one in file.json(list[_Extension]))]


def extensions(identifiers: Iterable[str]) -> Installed:
    installed = Installed(format="VS Code", name="vscode")
    for identifier in identifiers:
        installed.note(identifier.lower(), scheme="vscode")
    return installed
