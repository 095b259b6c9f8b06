"""The Windows registry: UserAssist's counters, and the Uninstall keys."""

import codecs
import re
import struct
from pathlib import PureWindowsPath

from peer import directory
from peer.usage.readers import counting, known, regfile
from peer.usage.readers.inputs import Input
from peer.usage.readers.regfile import Keys, Value
from peer.usage.readers.registry import reader
from peer.usage.records.source import Installed, Source
from peer.usage.records.tally import Count, Tally
from ppmars.errors import Failure

# UserAssist's other keys count shortcuts, which repeat the launches of their programs.
PROGRAMS = r"UserAssist\{CEBFF5CD-ACE2-4F4F-9178-9926F41749EA}\Count"

_COUNTER = struct.Struct("<4xI4xI44xQ4x")  # runs, focus in milliseconds, last run
_FILETIME_EPOCH = 11_644_473_600

# Application ids that stand for a program. Mozilla's are hashes of the default folders.
_PROGRAM_OF_ID = {
    r"(Chrome|MSEdge|Brave|Vivaldi|Chromium)(\..*)?": r"\1",  # the rest names a profile or a site
    r"OperaSoftware\.OperaWebBrowser.*": "opera",
    r"(308046B0AF4A39CB|E7CF176E110C211B)(;.*)?": "firefox",
    r"D78BF5DD33499EC2": "thunderbird",
    r"Microsoft\.Office\.(\w+)\.EXE\.\d+": r"\1",
    r"Microsoft\.Windows\.Explorer": "explorer",
    r"Microsoft\.VisualStudioCode": "code",
    r"Valve\.Steam\.Client": "steam",
    r"com\.squirrel\.[^.]+\.(.+)": r"\1",
}
_APPLICATION_ID = re.compile(r"(?![\dA-F]{16}$)[\w.+ -]+")
_RELEASE = re.compile(
    r"\s*\([^()]*\)|\s+(-\s+)?(version\s+|v)?\d+(\.\d+)+.*|\s+(x64|x86|arm64|(32|64)[ -]bit)\b.*"
    r"|\s+-\s+[a-z]{2}-[a-z]{2}$",
    re.IGNORECASE,
)


@reader("Windows registry", lambda file: file.has_line(regfile.SIGN))
def read(file: Input) -> list[Source]:
    keys = regfile.parse(file.lines)
    both: list[Source] = [user_assist(keys), uninstall(keys)]
    if sources := [source for source in both if source.facts]:
        return sources
    raise Failure("these registry keys name no app. Export the key UserAssist or Uninstall.")


def user_assist(keys: Keys) -> Tally:
    tally = counting.tally("UserAssist", "userassist")
    for path, values in keys.items():
        if not path.lower().endswith(PROGRAMS.lower()):
            continue
        for name, data in values.items():
            program = codecs.decode(name, "rot13")
            if program.startswith("UEME_") or not isinstance(data, bytes):
                continue
            if len(data) != _COUNTER.size:
                raise Failure("a counter is cut off or damaged. Export it again.")
            runs, focus, last = _COUNTER.unpack(data)
            if (runs or focus) and (app := _note_program(tally, program)):
                tally.add(
                    app, Count(focus / 1000, runs, last=counting.day(last / 1e7 - _FILETIME_EPOCH))
                )
    return tally


def uninstall(keys: Keys) -> Installed:
    installed = Installed(format="Windows programs", name="programs")
    for path, values in keys.items():
        parent, _, key = path.rpartition("\\")
        if parent.lower().endswith(r"\currentversion\uninstall"):
            _note_installed(installed, key, {name.lower(): v for name, v in values.items()})
    return installed


def plain_name(shown: str) -> str:
    """A program's name without its version, architecture and language."""
    return _RELEASE.sub("", shown[:300]).strip() or shown


def _note_program(tally: Tally, name: str) -> str:
    """A name is a path or an application id. Documents, links and opaque ids give no app."""
    if "\\" in name or name.lower().endswith(".exe"):
        program = PureWindowsPath(name)
        is_program = program.suffix.lower() == ".exe" and "://" not in name
        return tally.note(program.name, scheme="exe") if is_program else ""
    if listed := directory.find(name, "exe"):
        return tally.note(listed)
    for pattern, program_name in _PROGRAM_OF_ID.items():
        if found := re.fullmatch(pattern, name, re.IGNORECASE):
            return tally.note(f"{found.expand(program_name)}.exe", scheme="exe")
    if store := re.fullmatch(r"([\w.-]+)_[a-z\d]{13}!.*", name):
        name = store[1]
    if not _APPLICATION_ID.fullmatch(name):
        return ""
    # Makers mostly give an app the id that it has in winget, or on a Mac.
    listed = directory.find(name, "winget") or directory.find(name, "bundle")
    return tally.note(listed or known.by_name(name.rpartition(".")[2], "windows") or name)


def _note_installed(installed: Installed, key: str, values: dict[str, Value]) -> None:
    shown = values.get("displayname")
    part = values.get("systemcomponent") in (1, "1") or "parentkeyname" in values
    if part or not shown or not isinstance(shown, str):
        return
    if game := re.fullmatch(r"Steam App (\d+)", key):
        installed.note(game[1], shown, "steam")
        return
    name = plain_name(shown)
    icon = PureWindowsPath(re.sub(r'"|,\s*-?\d+\s*$', "", str(values.get("displayicon", ""))))
    by_icon = directory.find(icon.name, "exe") if icon.suffix.lower() == ".exe" else None
    installed.note(known.by_name(name, "windows") or by_icon or name)
