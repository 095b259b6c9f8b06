"""macOS Spotlight's record of launches, as `mdls` and `mdfind -attr` print it."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePosixPath

from peer.usage.readers import counting, known, macos
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import reader
from peer.usage.records.tally import Count, Tally
from ppmars.errors import Failure

ATTRIBUTES = [
    f"kMDItem{name}"
    for name in (
        "CFBundleIdentifier",
        "AppStoreCategoryType",
        "UseCount",
        "LastUsedDate",
        "UsedDates",
    )
]

_KEY = re.compile(r"(?<!\S)(_?kMDItem\w+)\s*= ?")
_PATH = re.compile(r"^[ \t]*(?=/)", re.MULTILINE)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d{4}")
# A day of use is written as its local midnight, in UTC. This puts it in the right day in every
# time zone from -10 to +13.
_INTO_THE_DAY = 13 * 3600


@reader("Spotlight", lambda file: file.has_line(r"(/.*\s)?_?kMDItem\w+\s*= "))
def read(file: Input) -> list[Tally]:
    tally = counting.tally("Spotlight", "spotlight")
    for record in _records("\n".join(file.lines)):
        path = record.get("path", "")
        if ".app/" in path or path.startswith("/System/Library/"):  # helpers and agents
            continue
        try:
            count = _count(record)
        except ValueError as error:
            raise Failure(f"a date or a count is damaged ({error}). Export it again.") from None
        label = (PurePosixPath(path).name or record.get("DisplayName", "")).removesuffix(".app")
        if not count.launches or (path and not path.endswith(".app")):
            continue
        if bundle := record.get("CFBundleIdentifier"):
            app = known.note(tally, bundle, "bundle", label, "macos")
        else:  # a label alone may be a document's, but not beside a path that ends in .app
            app = tally.note(known.by_name(label, "macos") or (label if path else ""))
        if app:
            tally.add(app, count)
            tally.facts[app].categories = macos.categories(record.get("AppStoreCategoryType"))
    return [tally] if tally.counts else []


def _records(text: str) -> Iterator[dict[str, str]]:
    """mdfind begins an app with its path. mdls does not mark it, but a key then comes again."""
    for block in _PATH.split(text):
        before, *pairs = _KEY.split(block)
        record = {"path": before.strip()} if before.startswith("/") else {}
        for key, value in zip(pairs[::2], pairs[1::2], strict=True):
            if (key := key.removeprefix("kMDItem")) in record:
                yield record
                record = {}
            if not (value := value.strip()).startswith("("):
                value = value.partition("\n")[0].strip().strip('"')
            record[key] = "" if value.startswith("(null)") else value
        yield record


def _count(record: dict[str, str]) -> Count:
    days = {counting.day(at + _INTO_THE_DAY) for at in _moments(record.get("UsedDates", ""))}
    last = counting.day(max(_moments(record.get("LastUsedDate", "")), default=0))
    used = frozenset(filter(None, days))
    launches = int(record.get("UseCount", "")[:9] or 0) or len(used) or int(last is not None)
    return Count(launches=max(launches, 0), days=used, last=last)


def _moments(text: str) -> list[float]:
    return [
        datetime.strptime(at, "%Y-%m-%d %H:%M:%S %z").timestamp() for at in _MOMENT.findall(text)
    ]
