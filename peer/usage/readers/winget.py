"""What `winget export` writes, and what `winget list` prints."""

import re
from collections.abc import Iterator

import msgspec

from peer.usage.readers import known
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import reader
from peer.usage.readers.windows import plain_name
from peer.usage.records.source import Installed

_CUT = "…"
_ID = re.compile(r"[^\s.\\]+(\.[^\s.\\]+)+")
_STORE_ID = re.compile(r"9[A-Z\d]{11}|XP[A-Z\d]{12}")
_ROW = r".*\s((ARP|MSIX)\\|winget$)"


class _Package(msgspec.Struct, rename="pascal"):
    package_identifier: str


class _Catalogue(msgspec.Struct, rename="pascal"):
    packages: list[_Package] = []


class _Export(msgspec.Struct, rename="pascal"):
    sources: list[_Catalogue] = []


@reader("winget export", lambda file: "Sources" in file.keys)
def read_export(file: Input) -> list[Installed]:
    installed = Installed(format="winget", name="winget")
    for catalogue in file.json(_Export).sources:
        for package in catalogue.packages:
            installed.note(package.package_identifier, scheme="winget")
    return [installed] if installed.facts else []


@reader("winget list", lambda file: file.has_line("-{20,}$") and file.has_line(_ROW))
def read_list(file: Input) -> list[Installed]:
    installed = Installed(format="winget", name="winget")
    for shown, identifier in _rows(file.lines):
        name = "" if _CUT in shown else plain_name(shown)
        if _STORE_ID.fullmatch(identifier) or (
            _ID.fullmatch(identifier) and _CUT not in identifier
        ):
            known.note(installed, identifier, "winget", name, "windows")
        # The other rows are mostly drivers and parts of Windows.
        elif app := known.by_name(name, "windows"):
            came_with_windows = identifier.lower().startswith(
                ("msix\\microsoft", "msix\\clipchamp")
            )
            if not came_with_windows or app not in installed.facts:
                installed.facts[installed.note(app)].preinstalled = came_with_windows
    return [installed] if installed.facts else []


def _rows(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Names and ids. Headings are translated, so only where they stand is used."""
    from rich.cells import cell_len, set_cell_size

    heading, width = "", 0
    for line in filter(str.strip, lines):
        if re.fullmatch("-{20,}", line.strip()):
            first = re.match(r"\s*\S+\s+", heading)
            width = cell_len(first[0]) if first else 0
        elif width:
            name = set_cell_size(line, width)
            if name.endswith(" ") and (rest := line[len(name) :].split()):
                yield name.strip(), rest[0]
        heading = line
