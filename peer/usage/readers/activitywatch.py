"""ActivityWatch buckets. Titles and URLs have no field here, so they are never even decoded."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Annotated

import msgspec

from peer.usage import names
from peer.usage.timeline import Spans, Timeline

WINDOW, AFK = "currentwindow", "afkstatus"
FILL = 5000  # ActivityWatch's own rule for desktops, whose watchers poll
_BATCH = 20_000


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


def read(buckets: msgspec.Raw, progress: Callable[[float], None]) -> list[Timeline]:
    return timelines(msgspec.json.decode(buckets, type=dict[str, Bucket]), progress)


def timelines(buckets: Mapping[str, Bucket], progress: Callable[[float], None]) -> list[Timeline]:
    """One timeline for each host. Browser buckets would count the browser's time twice."""
    wanted = [bucket for bucket in buckets.values() if bucket.type in (WINDOW, AFK)]
    total, done = sum(len(bucket.events) for bucket in wanted), 0
    hosts: dict[str, Timeline] = {}
    for bucket in wanted:
        for found in _batches(bucket.events):
            device = _device(bucket, phone=any(data.package for data in found))
            if device not in hosts:
                hosts[device] = Timeline(format="ActivityWatch", name=device, device=device)
            (_add_presence if bucket.type == AFK else _add_windows)(hosts[device], found)
            done += sum(map(len, found.values())) // 2
            progress(done / total)
    return list(hosts.values())


def _batches(events: list[msgspec.Raw]) -> Iterator[dict[_Data, Spans]]:
    decode = msgspec.json.Decoder(_Event, strict=False).decode
    for first in range(0, len(events), _BATCH):
        found: dict[_Data, Spans] = {}
        for event in map(decode, events[first : first + _BATCH]):
            start = event.timestamp
            if start.tzinfo is None:
                start = start.replace(tzinfo=UTC)
            span = round(start.timestamp() * 1000), max(round(event.duration * 1000), 0)
            found.setdefault(event.data, []).extend(span)
        yield found


def _device(bucket: Bucket, phone: bool) -> str:
    """Phones all call themselves "unknown", but each made its bucket at another moment."""
    host = names.tidy(bucket.hostname or "") or "unknown"
    if phone and host == "unknown":
        return names.tidy(f"android-{(bucket.created or '')[:19]}").rstrip("-")
    return host


def _add_presence(timeline: Timeline, found: dict[_Data, Spans]) -> None:
    timeline.active = timeline.active or []
    for data, spans in found.items():
        if data.status == "not-afk":
            timeline.active += spans


def _add_windows(timeline: Timeline, found: dict[_Data, Spans]) -> None:
    for data, spans in found.items():
        app = timeline.note(data.package or data.app or "", data.app or "")
        timeline.spans.setdefault(app or timeline.note("unknown"), []).extend(spans)
        if data.app and not data.package:
            timeline.fill = FILL
