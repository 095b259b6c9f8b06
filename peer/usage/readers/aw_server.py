"""The ActivityWatch server on this machine.

`http.client` knows nothing of proxies or redirects, so the history cannot leave loopback.
"""

import os
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, urlencode

import msgspec

from peer.usage import history, names
from peer.usage.readers.activitywatch import WANTED, WINDOW, Bucket, timelines
from peer.usage.readers.inputs import Progress
from peer.usage.readers.limits import MAX_JSON, check_size
from peer.usage.records.source import DAY, THIS_COMPUTER
from peer.usage.records.timeline import Timeline
from ppmars.errors import Failure

KEY_VARIABLE = "ACTIVITYWATCH_API_KEY"
TIMEOUT = 120

T = TypeVar("T")


def read(port: int, since: int = 0, progress: Progress = lambda done: None) -> list[Timeline]:
    query = urlencode({"start": datetime.fromtimestamp(since // 1000, UTC).isoformat()})
    try:
        buckets = _get(port, "buckets/", dict[str, Bucket])
        for name, bucket in buckets.items():
            if bucket.type in WANTED:
                path = f"buckets/{quote(name, safe='')}/events" + (f"?{query}" if since else "")
                bucket.events = _get(port, path, list[msgspec.Raw])
        sources = timelines(buckets, progress)
    except (OSError, HTTPException) as error:
        raise Failure(
            f"ActivityWatch does not answer at 127.0.0.1:{port} ({error}). "
            "Start it, or give its port with --port."
        ) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Failure(
            f"The server at 127.0.0.1:{port} does not answer like ActivityWatch ({error}). "
            "Check --port."
        ) from None
    # A computer that was renamed has a bucket for each name. Those of others come by syncing.
    own = (b for name, b in buckets.items() if b.type == WINDOW and "-synced-from-" not in name)
    hosts = {names.tidy(bucket.hostname or "") or "unknown" for bucket in own}
    for source in sources:
        source.port = port
        if source.device in hosts and not source.presumed:
            source.presumed = THIS_COMPUTER
    return sources


def refresh(home: Path) -> None:
    """Fetch what is new, with a day's overlap: the last events were still growing."""
    for port, since in _marks(home).items():
        fresh = read(port, since)
        with history.editing(home) as sources:
            if any(source.port == port for source in history.followed(sources)):  # not forgotten
                for source in fresh:
                    history.add(sources, source)


def _marks(home: Path) -> dict[int, int]:
    marks: dict[int, int] = {}
    for source in history.followed(history.load(home)):
        port, since = source.port or 0, max(source.latest() - DAY, 0)
        marks[port] = min(since, marks.get(port, since))
    return marks


def _get(port: int, path: str, kind: type[T]) -> T:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key.isprintable():
        raise Failure(f"{KEY_VARIABLE} holds a line break or another control character. Remove it.")
    headers = {"Authorization": f"Bearer {key}".encode()} if key else {}  # compared as raw bytes
    with closing(HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)) as connection:
        connection.request("GET", f"/api/0/{path}", headers=headers)
        with connection.getresponse() as response:
            if response.status in (401, 403):
                cause = "refuses this API key" if key else "wants its API key"
                raise Failure(
                    f"ActivityWatch {cause}. Set {KEY_VARIABLE} to the one in its config."
                )
            if response.status != 200:
                raise HTTPException(f"HTTP status {response.status}")
            body = bytearray()
            check_size(response.length or 0, MAX_JSON)
            while piece := response.read(1 << 20):
                body += piece
                check_size(len(body), MAX_JSON)
    return msgspec.json.decode(body, type=kind)
