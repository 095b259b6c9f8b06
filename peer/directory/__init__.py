"""The apps that every member knows: their ids, positions, names and categories.

`entries.tsv` holds one entry a line, in the order of their positions. `keys.tsv` is a sorted index
of every identifier and name, searched in place, so that a look-up parses only the lines it needs.
Both are built by the `directory` folder of the source tree; see docs/directory.md.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec

from peer.directory.keys import ALIAS, CASE_SENSITIVE, CONTESTED, ID, NAME, SCHEMES, bare, fold

__all__ = ["SENSITIVE", "Entry", "at", "claimants", "entry", "find", "search", "size"]

SENSITIVE = frozenset({"health", "dating", "religion", "politics", "adult", "finance", "jobs"})

_LONGEST_NAME = 300
# Where a program has no identifier of its own in the table, a well-known name stands for it.
_NAMED_LIKE_THE_APP = frozenset({"exe", "desktop", "bundle", "flatpak"})


class Entry(msgspec.Struct, frozen=True):
    app: str
    index: int  # never changes, and is never reused
    label: str
    summary: str | None
    category: str | None  # None if we could not tell what the app is
    platforms: tuple[str, ...]
    link: str | None
    sensitive: bool  # True unless known to be harmless
    permissions: tuple[str, ...] | None  # None if unknown
    fame: int  # from 0, obscure, to 3, a household name


def size() -> int:
    return len(_entries())


def at(index: int) -> Entry:
    if not 0 <= index < size():
        raise IndexError(f"the directory has no position {index}")
    app, label, category, fame, platforms, link, summary = _entries()[index].decode().split("\t")
    return Entry(
        app=app,
        index=index,
        label=label,
        summary=summary or None,
        category=category or None,
        platforms=tuple(platforms.split()),
        link=link or None,
        sensitive=not category or category in SENSITIVE,
        permissions=None,
        fame=int(fame),
    )


def entry(app: str) -> Entry | None:
    """The entry with exactly this id."""
    return next((at(index) for index, kinds in _claims(app) if ID in kinds), None)


def find(name: str, scheme: str | None = None) -> str | None:
    """The id behind an identifier of one scheme, or with none, behind any identifier or name.

    An id comes first, then a name, then an identifier that only one app has.
    """
    name = name.strip()
    if scheme is None and name.lower().endswith(".exe"):
        order = [{ID}, {"exe"}, {ALIAS}]  # control.exe is not the game Control
    elif scheme is None:
        order = [{ID}, {ALIAS}, {NAME}, {*SCHEMES, CONTESTED}]
    elif scheme in SCHEMES:
        order = [{scheme}, {ALIAS}] if scheme in _NAMED_LIKE_THE_APP else [{scheme}]
    else:
        raise ValueError(f"{scheme!r} is not one of {', '.join(sorted(SCHEMES))}")
    if len(name) > _LONGEST_NAME:
        return None
    claims = list(_claims(bare(name, scheme or NAME)))
    for wanted in order:
        found = {index for index, kinds in claims if kinds & wanted}
        if len(found) == 1:
            return at(found.pop()).app
    return None


def claimants(name: str) -> list[Entry]:
    """Every entry that has this name or identifier, best known first. `find` picks one or none."""
    found = {index for index, kinds in _claims(name.strip()) if kinds}
    return sorted(map(at, found), key=lambda one: (-one.fame, one.index))


def search(text: str, limit: int = 20) -> list[Entry]:
    """The entries that hold every word in their id, label, category or summary, best first."""
    whole = fold(text[:_LONGEST_NAME])
    if not whole:
        return []
    words, named = whole.split("-"), find(text)
    found = {one.index for one in claimants(text)}
    for index, line in enumerate(_entries()):
        app, label, category, _, _, _, summary = line.decode().split("\t")
        about = f"{app} {label} {category} {summary}"
        about = about.lower().replace("'", "") if about.isascii() else fold(about)
        if all(word in about for word in words):
            found.add(index)

    def rank(one: Entry) -> tuple[bool, int, int, int]:
        label, summary = f"-{fold(one.label)}-", f"-{fold(one.summary or '')}"
        fit = max(
            4 * (f"-{whole}-" in label),
            3 * all(f"-{word}" in label for word in words),
            2 * all(f"-{word}" in label + summary for word in words),
            whole in label or whole == one.category,
        )
        return one.app != named, -(fit and fit + one.fame), len(label), one.index

    return sorted(map(at, found), key=rank)[: max(limit, 0)]


def _claims(name: str) -> Iterator[tuple[int, set[str]]]:
    """Each entry that goes by this name, and under which schemes."""
    table, key = _keys(), fold(name)
    prefix = f"{key}\t".encode(errors="replace")

    def line_around(offset: int) -> bytes:
        return table[table.rfind(b"\n", 0, offset) + 1 : table.index(b"\n", offset)]

    start = bisect_left(range(len(table)), prefix, key=line_around)
    while table.startswith(prefix, start):
        line = line_around(start)
        start += len(line) + 1
        _, spelling, kinds, index = line.decode().split("\t")
        exact = name == (spelling or key)
        yield int(index), {kind for kind in kinds.split() if exact or kind not in CASE_SENSITIVE}


@cache
def _entries() -> list[bytes]:
    with Path(__file__).with_name("entries.tsv").open("rb") as file:
        return [line.rstrip(b"\r\n") for line in file]


@cache
def _keys() -> bytes:
    return Path(__file__).with_name("keys.tsv").read_bytes()
