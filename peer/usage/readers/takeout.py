"""Google Takeout's My Activity for Android: launches, with no durations.

Titles and folder names are translated, so only the product and the store link are relied on.
"""

import re
from datetime import datetime

import msgspec

from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import reader
from peer.usage.records.ledger import Ledger
from peer.usage.records.source import MY_PHONE
from ppmars.errors import Failure

_STORE_LINK = re.compile(r"https?://play\.google\.com/store/apps/details\?(?:.*&)?id=([\w.]+)")


class _Record(msgspec.Struct, rename="camel"):
    header: str = ""
    title_url: str = ""
    time: datetime | None = None
    products: list[str] = []

    def is_android(self) -> bool:
        return any(product.strip().casefold() == "android" for product in self.products)


@reader("Google My Activity", lambda file: file.item_keys & {"header", "products", "timestamp"})
def read(file: Input) -> list[Ledger]:
    ledger = Ledger(
        format="Google My Activity", name="takeout", device="takeout", presumed=MY_PHONE
    )
    decoded = map(msgspec.json.Decoder(_Record).decode, file.items)
    used = [(r, _STORE_LINK.match(r.title_url)) for r in decoded if r.is_android()]
    packages = {record.header: link[1] for record, link in used if link}
    for record, link in used:
        name = link[1] if link else packages.get(record.header, record.header)
        scheme = "android" if link or record.header in packages else None
        if record.time and (app := ledger.note(name, record.header, scheme)):
            when = record.time.replace(tzinfo=None).isoformat(timespec="milliseconds")
            ledger.rows.setdefault(app, {})[when] = None, 1
    if not ledger.rows:
        raise Failure(
            "this list has no Android app activity. From Google Takeout, use the file in "
            "My Activity/Android; from ActivityWatch, export whole buckets."
        )
    return [ledger]
