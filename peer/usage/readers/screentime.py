"""macOS Screen Time's `knowledgeC.db`. Apple publishes no schema."""

from peer.usage import names
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import reader
from peer.usage.records.timeline import Timeline

_APPLE_EPOCH = 978_307_200
_STREAMS = "/app/usage", "/app/inFocus"  # old systems have only the second
_QUERY = """
    SELECT CAST(ZVALUESTRING AS TEXT), ZSTARTDATE, ZENDDATE, CAST({device} AS TEXT)
    FROM ZOBJECT {join}
    WHERE ZSTREAMNAME = ? AND ZVALUESTRING NOT NULL
        AND ZSTARTDATE BETWEEN 0 AND 1e10 AND ZENDDATE BETWEEN ZSTARTDATE AND 1e10
"""


@reader("Screen Time", lambda file: "ZOBJECT" in file.tables)
def read(file: Input) -> list[Timeline]:
    with file.database() as database:
        query = _QUERY.format(device="NULL", join="")
        if any(row[1] == "ZDEVICEID" for row in database.execute("PRAGMA table_info(ZSOURCE)")):
            join = "LEFT JOIN ZSOURCE ON ZOBJECT.ZSOURCE = ZSOURCE.Z_PK"
            query = _QUERY.format(device="ZSOURCE.ZDEVICEID", join=join)
        rows = next(filter(None, (database.execute(query, [s]).fetchall() for s in _STREAMS)), [])

    devices: dict[str, Timeline] = {}
    for bundle, start, end, synced_from in rows:
        device = names.tidy(f"apple-{synced_from[:8]}") if synced_from else "mac"
        if device not in devices:
            devices[device] = Timeline(format="Screen Time", name=device, device=device)
        at, length = round((start + _APPLE_EPOCH) * 1000), round((end - start) * 1000)
        devices[device].events.append((at, length, devices[device].number(bundle, scheme="bundle")))
    return list(devices.values())
