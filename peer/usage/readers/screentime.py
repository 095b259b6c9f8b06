"""macOS Screen Time's `knowledgeC.db`. Apple publishes no schema."""

from collections import defaultdict

from peer.usage import names
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import reader
from peer.usage.records.source import THIS_COMPUTER
from peer.usage.records.timeline import Timeline

FORMAT = "Screen Time"

_Row = tuple[float, float, str]  # start, end, bundle id

_LOCAL = "mac"
_OVERLAP = 30  # seconds; less is a late note of a change of app
_APPLE_EPOCH = 978_307_200
_STREAMS = "/app/usage", "/app/inFocus"  # old systems have only the second
_QUERY = """
    SELECT CAST(ZVALUESTRING AS TEXT), ZSTARTDATE, ZENDDATE, CAST({device} AS TEXT)
    FROM ZOBJECT {join}
    WHERE ZSTREAMNAME = ? AND ZVALUESTRING NOT NULL
        AND ZSTARTDATE BETWEEN 0 AND 1e10 AND ZENDDATE BETWEEN ZSTARTDATE AND 1e10
"""


@reader(FORMAT, lambda file: "ZOBJECT" in file.tables)
def read(file: Input) -> list[Timeline]:
    with file.database() as database:
        query = _QUERY.format(device="NULL", join="")
        if any(row[1] == "ZDEVICEID" for row in database.execute("PRAGMA table_info(ZSOURCE)")):
            join = "LEFT JOIN ZSOURCE ON ZOBJECT.ZSOURCE = ZSOURCE.Z_PK"
            query = _QUERY.format(device="ZSOURCE.ZDEVICEID", join=join)
        streams: dict[str, list[list[_Row]]] = defaultdict(lambda: [[], []])
        for n, stream in enumerate(_STREAMS):
            for bundle, start, end, synced_from in database.execute(query, [stream]):
                device = names.tidy(f"apple-{synced_from[:8]}") if synced_from else _LOCAL
                streams[device][n].append((start, end, bundle))

    timelines = []
    for device, (usage, focus) in streams.items():
        presumed = THIS_COMPUTER if device == _LOCAL else ""
        timeline = Timeline(format=FORMAT, name=device, device=device, presumed=presumed)
        for start, end, bundle in _in_front(sorted(usage), focus):
            at, length = round((start + _APPLE_EPOCH) * 1000), round((end - start) * 1000)
            timeline.events.append((at, length, timeline.number(bundle, scheme="bundle")))
        timelines.append(timeline)
    return timelines


def _in_front(usage: list[_Row], focus: list[_Row]) -> list[_Row]:
    """On macOS 10.14 `/app/usage` is the time for which apps ran, so its rows overlap.

    Up to the last such row, `/app/inFocus` is read in its place.
    """
    reach = running = 0.0
    latest = ""
    for start, end, bundle in usage:
        if bundle != latest and min(end, reach) - start > _OVERLAP:
            running = max(reach, end)
        if end > reach:
            reach, latest = end, bundle
    if earlier := [row for row in focus if row[0] < running]:
        return earlier + [row for row in usage if row[0] >= running]
    if running:  # with nothing better, the app that started last is in front
        cuts = [start for start, _, _ in usage[1:]] + [reach]
        return [
            (start, min(end, cut), app) for (start, end, app), cut in zip(usage, cuts, strict=True)
        ]
    return usage or focus
