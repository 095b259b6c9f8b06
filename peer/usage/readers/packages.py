"""What package managers list: Flatpak, apt, and VS Code's extensions."""

import re

import msgspec

from peer import directory
from peer.usage.readers import known
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import Rank, reader
from peer.usage.records.source import Installed

_FLATPAK_ID = r"[A-Za-z][\w-]*(?:\.[\w-]+){2,}"
_FLATPAK_ROW = rf".*?(\t|  ){_FLATPAK_ID}(\t|  ).*\s(system|user)$"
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


@reader("Flatpak", lambda file: file.has_line(_FLATPAK_ROW))
def read_flatpak(file: Input) -> list[Installed]:
    """`flatpak list`, with any columns as long as a name comes before the id."""
    labels = {}
    for line in file.lines:
        cells = re.split(r"\s*\t\s*|  +", line.strip())
        if app := next((cell for cell in cells if re.fullmatch(_FLATPAK_ID, cell)), None):
            labels[app] = "" if cells[0] == app else cells[0]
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
    installed = Installed(format="VS Code", name="vscode")
    for extension in file.json(list[_Extension]):
        installed.note(extension.identifier.id.lower(), scheme="vscode")
    return [installed] if installed.facts else []
