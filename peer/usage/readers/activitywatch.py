"""ActivityWatch buckets. Titles and URLs have no field here, so they are never even decoded."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec

from peer.usage import names
from peer.usage.readers.inputs import Input, Progress
from peer.usage.readers.registry import reader
from peer.usage.records.timeline import Event, Timeline

FORMAT = "ActivityWatch"
WINDOW, AFK = "currentwindow", "afkstatus"
FILL = 5000  # ActivityWatch's own rule for desktops, whose watchers poll
_BATCH = 5000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class Bucket(msgspec.Struct):
    type: str
    hostname: str | None = None
    created: str | None = None
    events: list[msgspec.Raw] = []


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
    wanted = [bucket for bucket in buckets.values() if bucket.type in (WINDOW, AFK)]
    total, done = sum(len(bucket.events) for bucket in wanted), 0
    hosts: dict[str, Timeline] = {}
    for bucket in wanted:
        for first in range(0, len(bucket.events), _BATCH):
            events = list(map(_decode, bucket.events[first : first + _BATCH]))
            device = _device(bucket, phone=any(event.data.package for event in events))
            if device not in hosts:
                hosts[device] = Timeline(format=FORMAT, name=device, device=device)
            (_add_presence if bucket.type == AFK else _add_windows)(hosts[device], events)
            done += len(events)
            progress(done / total)
    return list(hosts.values())


def _device(bucket: Bucket, phone: bool) -> str:
    """Phones all call themselves "unknown", but each made its bucket at another moment."""
    host = names.tidy(bucket.hostname or "") or "unknown"
    if phone and host == "unknown":
        return names.tidy(f"android-{(bucket.created or '')[:19]}").rstrip("-")
    return host


def _add_presence(timeline: Timeline, events: list[_Event]) -> None:
    timeline.active = timeline.active or []
    timeline.active += (_stored(event, 0) for event in events if event.data.status == "not-afk")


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
