"""ActivityWatch buckets. Titles and URLs have no field here, so they are never even decoded."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Annotated

import msgspec

from peer.usage import names
from peer.usage.readers.inputs import Input, Progress
from peer.usage.readers.registry import reader
from peer.usage.records.runs import Event
from peer.usage.records.source import MY_PHONE
from peer.usage.records.timeline import NEW_LAUNCH, Timeline

FORMAT = "ActivityWatch"
WINDOW, AFK, UNLOCKS = WANTED = "currentwindow", "afkstatus", "os.lockscreen.unlocks"
FILL = 5000  # ActivityWatch's own rule for desktops, whose watchers poll
_BATCH = 5000
_UNLOCK_LAG = 2000  # an app comes back to the front just before the unlock is noted
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class Bucket(msgspec.Struct):
    type: str
    hostname: str | None = None
    created: str | None = None
    events: list[msgspec.Raw] | None = None  # null in the Rust server's list of buckets


class _Data(msgspec.Struct, gc=False, frozen=True):
    app: str | None = None
    package: str | None = None
    status: str | None = None


class _Event(msgspec.Struct, gc=False):
    timestamp: datetime
    data: _Data
    duration: Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)] = 0


_decode = msgspec.json.Decoder(_Event, strict=False).decode


@reader(FORMAT, lambda file: "buckets" in file.keys)
def read(file: Input) -> list[Timeline]:
    buckets = msgspec.json.decode(file.keys["buckets"], type=dict[str, Bucket])
    return timelines(buckets, file.progress)


def timelines(buckets: Mapping[str, Bucket], progress: Progress) -> list[Timeline]:
    """One timeline for each host. Browser buckets would count the browser's time twice."""
    wanted = [(b, b.events) for b in buckets.values() if b.type in WANTED and b.events]
    total, done = sum(len(listed) for _, listed in wanted), 0
    hosts: dict[str, Timeline] = {}
    unlocks: dict[str | None, list[int]] = defaultdict(list)
    phones = {}
    for bucket, listed in wanted:
        for first in range(0, len(listed), _BATCH):
            events = list(map(_decode, listed[first : first + _BATCH]))
            done += len(events)
            progress(done / total)
            if bucket.type == UNLOCKS:
                unlocks[bucket.hostname] += (_stored(event, 0)[0] for event in events)
                continue
            is_phone = any(event.data.package for event in events)
            device = _device(bucket, is_phone)
            if device not in hosts:
                hosts[device] = Timeline(format=FORMAT, name=device, device=device)
            if is_phone:
                hosts[device].presumed, phones[device] = MY_PHONE, bucket.hostname
            (_add_presence if bucket.type == AFK else _add_windows)(hosts[device], events)
    for device, host in phones.items():
        hosts[device].events += list(_until_locked(hosts[device].events, sorted(unlocks[host])))
    return list(hosts.values())


def _until_locked(events: list[Event], unlocks: list[int]) -> Iterator[Event]:
    """Use that ends with locking the phone is stored as two events of no length, one at each end.

    Two such events with an unlock between them are the ends of a pause instead.
    """
    for (start, length, app), (end, more, same) in pairwise(sorted(set(events))):
        if app == same and not length and not more and end - start <= NEW_LAUNCH:
            before = bisect_right(unlocks, start + _UNLOCK_LAG)
            if before and before == bisect_right(unlocks, end + _UNLOCK_LAG):
                yield start, end - start, app


def _device(bucket: Bucket, phone: bool) -> str:
    """Phones all call themselves "unknown", but each made its bucket at another moment."""
    host = names.tidy(bucket.hostname or "") or "unknown"
    if phone and host == "unknown":
        return names.tidy(f"android-{(bucket.created or '')[:19]}").rstrip("-")
    return host


def _add_presence(timeline: Timeline, events: list[_Event]) -> None:
    timeline.active, timeline.away = timeline.active or [], timeline.away or []
    for event in events:
        present = event.data.status == "not-afk"
        (timeline.active if present else timeline.away).append(_stored(event, 0))


def _add_windows(timeline: Timeline, events: list[_Event]) -> None:
    numbers = {
        data: _number(timeline, data) for data in dict.fromkeys(event.data for event in events)
    }
    timeline.events += (_stored(event, numbers[event.data]) for event in events)
    if not any(data.package for data in numbers):
        timeline.fill = FILL


def _number(timeline: Timeline, data: _Data) -> int:
    if data.package:
        return timeline.number(data.package, data.app or "", "android")
    name = data.app or ""
    return timeline.number(name, scheme="exe" if name.lower().endswith(".exe") else None)


def _stored(event: _Event, app: int) -> Event:
    start = event.timestamp if event.timestamp.tzinfo else event.timestamp.replace(tzinfo=UTC)
    length = round(event.duration * 1000) if event.duration > 0 else 0
    return (start - _EPOCH) // _MILLISECOND, length, app
