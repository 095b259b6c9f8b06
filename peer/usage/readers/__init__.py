"""Readers turn an input into sources. `read` tells the formats apart by content."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from peer.usage.readers import activitywatch, android, fdroid, screentime, table, takeout
from peer.usage.readers.cells import Hints
from peer.usage.readers.limits import MAX_JSON, MAX_OTHER, check_size
from peer.usage.records.source import Source
from ppmars.errors import Failure

_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')
_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read(
    path: Path, hints: Hints, progress: Callable[[float], None] = lambda done: None
) -> Sequence[Source]:
    """`progress` is told which share of the file is done."""
    try:
        sources = _read(path, hints, progress)
        if not sources:
            raise Failure("it holds no app usage. Export a period in which apps were used.")
    except Failure as error:
        raise Failure(f"{path}: {error}") from None
    except OSError as error:
        advice = screentime.ACCESS if isinstance(error, PermissionError) else "Check the path."
        raise Failure(f"{path}: {error.strerror}. {advice}") from None
    except UnicodeError:
        raise Failure(f"{path}: not UTF-8 or UTF-16 text. Save it as CSV UTF-8.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise Failure(f"{path}: damaged or incomplete ({error}). Export it again.") from None
    return sources


def _read(path: Path, hints: Hints, progress: Callable[[float], None]) -> Sequence[Source]:
    with path.open("rb") as file:
        head = file.peek(1024)[:1024]
        encoding = json.detect_encoding(head)
        is_json = _JSON.match(head.decode(encoding, errors="ignore"))
        is_database = head.startswith(b"SQLite format 3\0")
        limit = MAX_JSON if is_json or is_database else MAX_OTHER
        check_size(size := path.stat().st_size, limit)
        if is_database:
            return screentime.read(path)
        data = file.read(size or limit + 1)  # a pipe has no size
        check_size(len(data), limit)
    if is_json:
        return _read_json(data if encoding == "utf-8" else data.decode(encoding).encode(), progress)
    if head.startswith(_WORKBOOKS):
        return table.read_workbook(data, path, hints)
    text = data.decode(encoding)
    if not text.strip():
        raise Failure("the file is empty. Export it again.")
    if re.match(r"\s*<(!doctype html|html)", text, re.IGNORECASE):
        raise Failure("this is a web page. In Google Takeout, choose JSON for My Activity.")
    if re.match(r"\s*(```json|//.*\s+[{\[])", text):
        raise Failure("there is a code fence or a comment before the JSON. Remove it.")
    return android.read(text) or table.read_text(text, path, hints)


def _read_json(data: bytes, progress: Callable[[float], None]) -> Sequence[Source]:
    top = msgspec.json.decode(data, type=dict[str, msgspec.Raw] | list[msgspec.Raw])
    if isinstance(top, list):
        return takeout.read(top)
    if "buckets" in top:
        return activitywatch.read(top["buckets"], progress)
    if "repo" in top and "packages" in top:
        return fdroid.read(data, version=1 if "apps" in top else 2)
    if "error" in top:
        raise Failure("it holds a service's error message, not usage. Export it again.")
    raise Failure("this JSON is not from ActivityWatch, Google My Activity or F-Droid.")
