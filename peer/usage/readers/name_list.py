"""Files of one name a line: typed by hand, or printed by `code --list-extensions` and the like."""

import re

from peer import directory
from peer.usage import names
from peer.usage.readers import packages
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import Rank, reader
from peer.usage.records.source import Installed, Source
from peer.usage.summarise import SAID
from ppmars.errors import Failure

MAX_NAMES = 10_000

_BULLET = re.compile(r"^([-*+•·\u2013]\s+|[•·]|\d{1,4}[.)]\s+|-(?=[^\W\d]))?(\[[ xX]?\]\s+)?")
_REMARK = re.compile(r"(^|\s)(#|//).*|^(```|sep=).*|^[-=_*\s]+$")
_HEADING = re.compile(
    r"(my |favou?rite )*(app|application|program|package|name|tool)s?( (names?|ids?|list|i use))?"
    r"|.*:",
    re.IGNORECASE,
)
# Paths, addresses, options and assignments: this may be a secret, and is no name.
_NOT_A_NAME = re.compile(r"[=$\\<>{}`\t;]|://|(^|\s)[-~/.]+\w*[-/]|\s-\w|\w@[^\d]|^.{81}")
_IDENTIFIER = re.compile(r"(?=.*[A-Za-z])\w[\w+-]*(\.[\w+-]+)+(?<!\.exe)(@[\d.]+)?", re.ASCII)
_AMOUNT = re.compile(r"[,;:]\s*\d[\d.:]*$|\s\d[\d.,]*\s*(h|hrs?|hours?|m|mins?|minutes?)\b")


def _names(lines: list[str]) -> dict[int, str]:
    """By line number, without bullets, remarks, headings and a spreadsheet's empty cells."""
    found = {}
    for number, line in enumerate(lines, 1):
        text = _REMARK.sub("", line[:500].strip())
        name = names.tidy(_BULLET.sub("", text).strip(",;\t ").strip("\"'“”"))
        if name and not _HEADING.fullmatch(name):
            found[number] = name
    return found


def _is_list(file: Input) -> bool:
    lines = file.start.splitlines() if file.kind == "text" else []
    columns = sum(bool(re.search(r"[^\s,;][,;\t|]\s*[^\s,;#]", line)) for line in lines)
    return 2 * columns < len(_names(lines))


@reader("list of names", _is_list, Rank.LAST)
def read(file: Input) -> list[Source]:
    """People type the apps that they use. A program prints the identifiers of all it has."""
    lines = file.text.splitlines()
    if len(lines) > MAX_NAMES:
        raise Failure(f"a list of names may have {MAX_NAMES:,} lines. Keep the apps that you use.")
    listed = _names(lines)
    for number, name in listed.items():
        if _AMOUNT.search(name) and not directory.find(name):
            raise Failure(
                f"line {number} has an amount. Put a header such as app,minutes above it."
            )
        if _NOT_A_NAME.search(name) and not directory.find(name):
            raise Failure(f"line {number} is not an app's name. Keep one name on each line.")
    entries = list(listed.values())
    if all(map(_IDENTIFIER.fullmatch, entries)):
        return [_identifiers([name.partition("@")[0] for name in entries])]
    if not any(map(directory.find, entries)):
        raise Failure(
            "no line names a known app. A table needs a header such as app,minutes; "
            "`peer add` takes any name."
        )
    said = Installed(format=SAID, name="added")
    for name in entries:
        said.note(name)
    return [said]


def _identifiers(entries: list[str]) -> Installed:
    extensions = all(name.count(".") == 1 for name in entries)
    others = (directory.find(name, other) for name in entries for other in ("android", "winget"))
    if extensions and not any(others):
        return packages.extensions(entries)
    installed = Installed(format="list of identifiers", name="installed")
    for name in entries:
        installed.note(name)
    return installed
