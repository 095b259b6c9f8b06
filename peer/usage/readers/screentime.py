"""macOS Screen Time's `knowledgeC.db`. Apple publishes no schema."""

import sqlite3
from contextlib import closing
from pathlib import Path

from peer.usage import names
from peer.usage.records.timeline import Timeline
from ppmars.errors import Failure

ACCESS = "Check its permissions; on macOS, give the terminal Full Disk Access."
_APPLE_EPOCH = 978_307_200
_STREAMS = "/app/usage", "/app/inFocus"  # old systems have only the second
_QUERY = """
    SELECT CAST(ZVALUESTRING AS TEXT), ZSTARTDATE, ZENDDATE, CAST({device} AS TEXT)
    FROM ZOBJECT {join}
    WHERE ZSTREAMNAME = ? AND ZVALUESTRING NOT NULL
        AND ZSTARTDATE BETWEEN 0 AND 1e10 AND ZENDDATE BETWEEN ZSTARTDATE AND 1e10
"""


def read(path: Path) -> list[Timeline]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            query = _QUERY.format(device="NULL", join="")
            if any(row[1] == "ZDEVICEID" for row in database.execute("PRAGMA table_info(ZSOURCE)")):
                join = "LEFT JOIN ZSOURCE ON ZOBJECT.ZSOURCE = ZSOURCE.Z_PK"
                query = _QUERY.format(device="ZSOURCE.ZDEVICEID", join=join)
            rows = next(
                filter(None, (database.execute(query, [s]).fetchall() for s in _STREAMS)), []
            )
    except sqlite3.Error as error:
        if "no such" in str(error):
            raise Failure(f"this database is not Screen Time's knowledgeC.db ({error}).") from None
        raise Failure(f"the database cannot be read ({error}). {ACCESS}") from None

    devices: dict[str, Timeline] = {}
    for bundle, start, end, synced_from in rows:
        device = names.tidy(f"apple-{synced_from[:8]}") if synced_from else "mac"
        if device not in devices:
            devices[device] = Timeline(format="Screen Time", name=device, device=device)
        at, length = round((start + _APPLE_EPOCH) * 1000), round((end - start) * 1000)
        devices[device].events.append((at, length, devices[device].number(bundle)))
    return list(devices.values())
