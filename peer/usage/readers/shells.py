"""Shell history. Lines can hold secrets, so only programs that the directory knows are kept."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from peer import directory
from peer.usage.readers import command_lines, counting
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import Rank, reader
from peer.usage.records.tally import Tally

Run = tuple[str, float]  # a command line, and when it ran (0 if unknown)

_ZSH = re.compile(r": *(\d{9,10}):\d+;(.*)", re.DOTALL)
_BASH = re.compile(r"#(\d{9,10})$")
# What the command `history` puts before each line: its number, and perhaps a time.
_LISTED = re.compile(r"^\d+\*?\s\s+([\d/.-]{8,10} [\d:]{5,8}\s+)?")
_FILE_NAME = re.compile(r"(bash|z|zsh|sh|consolehost)[_.-]?history|^\.?hist(ory|file)$")
_CMDLET = r"(Get|Set|New|Remove|Select|Import|Invoke|Start)-[A-Z]\w+"
_ATUIN = "SELECT CAST(command AS BLOB), CAST(timestamp AS INTEGER) / 1e9 FROM history"


@reader("zsh history", lambda file: file.has_line(_ZSH.pattern))
def read_zsh(file: Input) -> list[Tally]:
    """zsh garbles bytes that are not ASCII, but no program that we know has those in its name."""
    entries = (entry.replace("\\\n", "\n") for entry in _entries(file.lines, "\\"))
    runs = ((m[2], int(m[1])) if (m := _ZSH.match(entry)) else (entry, 0) for entry in entries)
    return _tally("zsh", runs)


@reader("bash history", lambda file: file.has_line(_BASH.pattern))
def read_bash(file: Input) -> list[Tally]:
    runs, when = [], 0
    for entry in _entries(file.lines, "\\"):
        if stamp := _BASH.match(entry):
            when = int(stamp[1])
        else:
            runs.append((_LISTED.sub("", entry), when))
            when = 0
    return _tally("bash", runs)


@reader("fish history", lambda file: file.has_line("- cmd: "))
def read_fish(file: Input) -> list[Tally]:
    runs: list[Run] = []
    for line in map(str.strip, file.lines):
        if line.startswith("- cmd: "):
            runs.append((re.sub(r"\\([n\\])", lambda m: m[1].replace("n", "\n"), line[7:]), 0))
        elif runs and (when := re.fullmatch(r"when: (\d{1,10})", line)):
            runs[-1] = runs[-1][0], int(when[1])
    return _tally("fish", runs)


@reader("atuin history", lambda file: {"history", "_sqlx_migrations"} <= file.tables)
def read_atuin(file: Input) -> list[Tally]:
    with file.database() as database:
        deletes = any(
            row[1] == "deleted_at" for row in database.execute("PRAGMA table_info(history)")
        )
        rows = database.execute(_ATUIN + " WHERE deleted_at IS NULL" * deletes)
        return _tally("atuin", ((raw.decode(errors="replace"), at) for raw, at in rows))


def read_powershell(file: Input) -> list[Tally]:
    return _tally("PowerShell", ((entry, 0) for entry in _entries(file.lines, "`")))


def _is_plain(file: Input) -> bool:
    """A history without dates is told by its name, or by lines that give a program arguments."""
    if file.kind != "text":
        return False
    if _FILE_NAME.search(file.path.name.lower()):
        return True
    lines = [line for line in map(str.strip, file.start.splitlines()[:200]) if line]
    return 3 * sum(map(_is_command, lines)) > len(lines)


def _is_command(line: str) -> bool:
    first, _, arguments = _LISTED.sub("", line).partition(" ")
    if re.fullmatch(_CMDLET, first) or first in ("sudo", *command_lines.BUILT_IN):
        return True
    entry = directory.entry(directory.find(first, "command") or "") if first.islower() else None
    if not entry or not re.match(r"[^#]", arguments) or directory.find(line):
        return False
    # "vlc player" may be a name, but "git pull" and "vlc a.mp4" are commands.
    return entry.category == "development" or bool(re.search(r"(^| )-\w|[/|\"']|\w\.\w", arguments))


@reader("shell history", _is_plain, Rank.WEAK)
def read_plain(file: Input) -> list[Tally]:
    name = file.path.name.lower()
    if "consolehost" in name or file.has_line(rf"{_CMDLET}|& [\"']|\.\\"):
        return read_powershell(file)
    return read_zsh(file) if re.search("zsh|zhist|histfile", name) else read_bash(file)


def _entries(lines: Iterable[str], continuation: str) -> Iterator[str]:
    held: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        held.append(line)
        if not line.endswith(continuation):
            yield "\n".join(held)
            held = []
    yield "\n".join(held)


def _tally(shell: str, runs: Iterable[Run]) -> list[Tally]:
    tally = counting.tally(f"{shell} history", shell.lower())

    @cache
    def note(program: str) -> str:
        listed = program not in command_lines.BUILT_IN and directory.find(program, "command")
        return tally.note(listed) if listed else ""

    moments: dict[str, list[float]] = {}
    for line, when in runs:
        for app in map(note, command_lines.programs(line, powershell=shell == "PowerShell")):
            if app:
                moments.setdefault(app, []).append(when)
    tally.counts = {app: counting.launches(times) for app, times in moments.items()}
    return [tally] if tally.counts else []
