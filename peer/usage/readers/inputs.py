"""One input file, in the views that readers ask for. Each view is made once, and only on demand.

The views that a test of the content uses are empty for a file of another kind, so a test is one
expression: `"buckets" in file.keys`, `"ZOBJECT" in file.tables`, `file.root == "plist"`.
"""

import json
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Literal, TypeVar

import msgspec

from peer.usage.readers.cells import Hints
from peer.usage.readers.limits import MAX_JSON, MAX_OTHER, check_size
from ppmars.errors import Failure

T = TypeVar("T")
Progress = Callable[[float], None]  # is told which share of the work is done
Kind = Literal["json", "database", "workbook", "xml", "binary", "text"]

ACCESS = "Check its permissions; on macOS, give the terminal Full Disk Access."
HEAD = 1 << 16

_SIGNATURES: dict[bytes, Kind] = {
    b"SQLite format 3\0": "database",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
}
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')
_XML = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<![^>]*>)*+<([\w:.-]+)[\s/>]", re.DOTALL)


class Input:
    def __init__(self, path: Path, stream: BinaryIO, hints: Hints, progress: Progress) -> None:
        self.path, self.hints, self.progress, self._stream = path, hints, progress, stream
        self.head = stream.read(HEAD)
        self._encoding = json.detect_encoding(self.head)
        self.start = self.head.decode(self._encoding, errors="replace")  # the head, as text
        self.kind = self._kind()
        self._limit = MAX_JSON if self.kind in ("json", "database") else MAX_OTHER
        check_size(path.stat().st_size, self._limit)

    @cached_property
    def data(self) -> bytes:
        if self._stream.seekable():
            self._stream.seek(0)
            data = self._stream.read(max(self.path.stat().st_size, len(self.head)))
        else:
            data = self.head + self._stream.read(self._limit)
        check_size(len(data), self._limit)
        return data

    @cached_property
    def text(self) -> str:
        """The whole file. Anything but UTF-8 and UTF-16 is refused."""
        return self.data.decode(self._encoding)

    @cached_property
    def lines(self) -> list[str]:
        """The lines of a plain text, with damaged characters replaced."""
        if self.kind != "text":
            return []
        return self.data.decode(self._encoding, errors="replace").splitlines()

    def starts(self, pattern: str) -> bool:
        """Whether the text begins with the pattern, after any white space."""
        return bool(re.match(pattern, self.start.lstrip()))

    def has_line(self, pattern: str) -> bool:
        """Whether a line in the head of a plain text begins with the pattern, after any indent."""
        lines = self.start.splitlines() if self.kind == "text" else []
        return any(map(re.compile(pattern).match, map(str.strip, lines)))

    def json(self, kind: type[T]) -> T:
        plain = self.data if self._encoding == "utf-8" else self.text
        return msgspec.json.decode(plain, type=kind, strict=False)

    @cached_property
    def keys(self) -> dict[str, msgspec.Raw]:
        """The members of a JSON object, not yet decoded."""
        is_object = self.kind == "json" and self.starts(r"\{")
        return self.json(dict[str, msgspec.Raw]) if is_object else {}

    @cached_property
    def items(self) -> list[msgspec.Raw]:
        """The elements of a JSON array, not yet decoded."""
        return self.json(list[msgspec.Raw]) if self.kind == "json" and self.starts(r"\[") else []

    @cached_property
    def item_keys(self) -> set[str]:
        """The keys of the first object in a JSON array."""
        first = self.items[0] if self.items else b"{}"
        return set(msgspec.json.decode(first, type=dict[str, msgspec.Raw]))

    @cached_property
    def root(self) -> str:
        """The name of the outermost XML element."""
        return found[1] if (found := _XML.match(self.start)) else ""

    @cached_property
    def tables(self) -> set[str]:
        """The tables of an SQLite database."""
        if self.kind != "database":
            return set()
        with self.database() as database:
            return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        """Opened in place and for reading only, so that its write-ahead log counts."""
        try:
            address = f"{self.path.resolve().as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, uri=True)) as database:
                yield database
        except sqlite3.Error as error:
            raise Failure(f"the database cannot be read ({error}). {ACCESS}") from None

    def _kind(self) -> Kind:
        for signature, kind in _SIGNATURES.items():
            if self.head.startswith(signature):
                return kind
        if _JSON.match(self.start):
            return "json"
        if self.root:
            return "xml"
        return "binary" if self.start[:1024].count("\0") > 4 else "text"
