"""Google Takeout's My Activity for Android: launches, with no durations.

Titles and folder names are translated, so only the product and the store link are relied on.
"""

import re
from datetime import datetime

import msgspec

from peer.usage.records.ledger import Ledger
from ppmars.errors import Failure

_STORE_LINK = re.compile(r"https?://play\.google\.com/store/apps/details\?(?:.*&)?id=([\w.]+)")


class _Record(msgspec.Struct, rename="camel"):
    header: str = ""
    title_url: str = ""
    time: datetime | None = None
    products: list[str] = []


def read(records: list[msgspec.Raw]) -> list[Ledger]:
    ledger = Ledger(format="Google My Activity", name="takeout", device="takeout")
    decoded = map(msgspec.json.Decoder(_Record).decode, records)
    used = [(r, _STORE_LINK.match(r.title_url)) for r in decoded if "Android" in r.products]
    packages = {record.header: link[1] for record, link in used if link}
    for record, link in used:
        name = link[1] if link else packages.get(record.header, record.header)
        if record.time and (app := ledger.note(name, record.header)):
            when = record.time.replace(tzinfo=None).isoformat(timespec="milliseconds")
            ledger.rows.setdefault(app, {})[when] = None, 1
    if not ledger.rows:
        raise Failure(
            "this list has no Android app activity. From Google Takeout, use the file in "
            "My Activity/Android; from ActivityWatch, export whole buckets."
        )
    return [ledger]
