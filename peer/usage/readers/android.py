"""What Android's `dumpsys usagestats`, `dumpsys package` and `pm list packages` print."""

import re
from collections.abc import Iterator
from datetime import date

from peer.usage import names
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import reader
from peer.usage.records.phone import LENGTHS, Period, Phone, Total
from peer.usage.records.source import DAY, EPOCH, MY_PHONE, Facts, Installed, Source
from ppmars.errors import Failure

PACKAGES, ALL_PACKAGES = "Android packages", "Android packages, all"
TIMED_OUT = re.compile(r"\*\*\* SERVICE ('(usagestats|package)' )?DUMP TIMEOUT")

_SERIES = "|".join(LENGTHS)
_USAGE = re.compile(r"\s*(In-memory \w+ stats|file=\d+|Last 24 hour events)")
_ANY_DUMP = re.compile(
    rf"{_USAGE.pattern}|{TIMED_OUT.pattern}|\s*package:(\S*=)?\w+\.\w|\s*Package \[\S+\] \("
)
_BLOCK = re.compile(rf"In-memory ({_SERIES}) stats")
_STORED = re.compile(rf"interval=({_SERIES})")
_FILES = re.compile(rf"({_SERIES}) stats files")
_START = re.compile(r"(?:file=|beginTime=)?(\d{12,13})\b")
_FIELD = re.compile(r'(\w+)=(?:"([^"]*)"|(\S*))')
_PERMISSION = re.compile(r"([\w.-]+)(?:[:,].*)?")
_SECTIONS = {
    "requested permissions:": "requested",
    "install permissions:": "granted",
    "runtime permissions:": "granted",
    "grantedPermissions:": "granted",
}


@reader("Android", lambda file: any(map(_ANY_DUMP.match, file.lines)))
def read(file: Input) -> list[Source]:
    return parse(file.lines)


def parse(lines: list[str]) -> list[Source]:
    """Every kind of dump that the lines hold: none, if they are something else."""
    if any(map(TIMED_OUT.search, lines)):
        raise Failure(
            "the phone ran out of time, and cut the dump short. "
            "Dump it again with more time, as in `adb shell dumpsys -t 100 usagestats`."
        )
    sources: list[Source] = []
    if any(map(_USAGE.match, lines)):
        sources.append(_usage(lines))
    if facts := _listed(lines) | _packages(lines):
        # A list with Android itself in it cannot tell which of its apps somebody chose.
        whole = "android" in facts and not facts["android"].preinstalled
        kind = ALL_PACKAGES if whole else PACKAGES
        sources.append(Installed(format=kind, name="packages", facts=facts))
    return sources


def _usage(lines: list[str]) -> Phone:
    phone = Phone(format="Android usage", name="android", presumed=MY_PHONE)
    period, series, listing = None, "daily", None
    newest: dict[str, int] = {}
    for number, line in _first_user(lines):
        if line.startswith("time="):
            continue
        if line.startswith("package=") and " totalTime" in line and period:
            try:
                _add_total(phone, period, line)
            except (KeyError, ValueError):
                raise Failure(f"line {number} is cut off or damaged. Dump it again.") from None
        elif found := _BLOCK.match(line):
            phone.periods.append(period := Period(found[1], None))
            listing = None
        elif found := _STORED.match(line):
            series, listing = found[1], None
        elif found := _FILES.match(line):
            listing = found[1]
        elif found := _START.match(line):
            phone.starts.add(start := int(found[1]))
            if line.startswith("file="):
                phone.periods.append(period := Period(series, start))
            elif listing:
                newest[listing] = max(start, newest.get(listing, 0))
            elif period and period.start is None:
                period.start = start
    periods, phone.periods = [p for p in phone.periods if p.totals], []
    if not periods:
        raise Failure("it shows no time in any app. Unlock the phone, and dump it again.")
    for period in periods:
        period.start = period.start or newest.get(period.series)
    phone.absorb(Phone(format="", name="", periods=periods))  # a text may hold a period twice
    return phone


def _first_user(lines: list[str]) -> Iterator[tuple[int, str]]:
    """User 0's lines. Other users are guests, work profiles and cloned apps."""
    ours = True
    for number, line in enumerate(map(str.strip, lines), 1):
        if user := re.match(r"user=(\d+)", line):
            ours = user[1] == "0"
        elif ours:
            yield number, line


def _add_total(phone: Phone, period: Period, line: str) -> None:
    quoted = {key: text for key, text, _ in _FIELD.findall(line) if text}
    raw = {key: number for key, _, number in _FIELD.findall(line) if number}
    total, last = "totalTime", "lastTime"
    if "totalTimeUsed=" in line:
        total, last = "totalTimeUsed", "lastTimeUsed"
    seconds = 0.0 if total in quoted else int(raw[total][:15]) / 1000
    for part in re.split(r"\D", quoted[total]) if total in quoted else ():
        seconds = 60 * seconds + int(part[:9])
    day = None
    if raw.get(last, "").isdigit():
        day = int(raw[last][:15]) // DAY
    elif iso := re.match(r"\d{4}-\d\d-\d\d", quoted.get(last, "")):  # before Android 9, localised
        day = (date.fromisoformat(iso[0]) - EPOCH).days
    launches = int(raw["appLaunchCount"][:9]) if "appLaunchCount" in raw else None
    if (app := phone.note(raw["package"], scheme="android")) and seconds > 0:
        period.add(app, Total(seconds, launches, day if day and day > 1 else None))


def _listed(lines: list[str]) -> dict[str, Facts]:
    """`package:NAME` or `package:PATH=NAME`, where the path may hold = too."""
    entries = (line.split()[0][8:] for line in lines if line.lstrip().startswith("package:"))
    packages = (entry.rpartition("=")[2] for entry in entries)
    return {names.key(name, "android"): Facts() for name in packages if _is_package(name)}


def _packages(lines: list[str]) -> dict[str, Facts]:
    entries = dict(_entries(lines))
    lists_requests = any("requested permissions:" in entry for entry in entries.values())
    facts = {}
    for name, entry in entries.items():
        if any(re.match(r"User 0:.*\binstalled=false", line) for line in entry):
            continue
        found: dict[str, set[str]] = {}
        section = None
        for line in entry:
            if line in _SECTIONS:
                section = found.setdefault(_SECTIONS[line], set())
            elif section is not None and line[-1] != ":" and (m := _PERMISSION.fullmatch(line)):
                section.add(m[1])
            else:
                section = None
        # What a shared user was granted belongs to all its apps, and one of those may be hidden.
        shared = any(line.startswith("sharedUser=") for line in entry)
        asked = found.get("requested")
        if asked is None and not shared:
            asked = found.get("granted", set() if lists_requests else None)
        facts[names.key(name, "android")] = Facts(
            permissions=None if asked is None else tuple(sorted(asked)),
            granted_only=not lists_requests,
            preinstalled=any(re.match(r"(pkgF|f)lags=\[.* SYSTEM ", line) for line in entry),
        )
    return facts


def _entries(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """The section `Packages:` alone: `Hidden system packages:` repeats apps with stale data."""
    inside = False
    entry: list[str] = []
    for line in lines:
        if not (text := line.strip()):
            continue
        if not line[0].isspace():
            inside, entry = text == "Packages:", []
        elif inside and (found := re.match(r"Package \[(.+?)\]", text)):
            entry = []
            if _is_package(found[1]):
                yield found[1], entry  # filled as the lines below are read
        elif inside:
            entry.append(text)


def _is_package(name: str) -> bool:
    return name == "android" or bool(names.PACKAGE.fullmatch(name))
