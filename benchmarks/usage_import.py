"""Time `peer import` on made-up inputs: python benchmarks/usage_import.py [EVENTS...]"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

PEER = Path(sys.executable).with_name("peer")


def write_export(path, count):
    """A desktop with 200 apps, one of which starts hidden; newest event first, as exported."""
    draw = random.Random(count)
    apps = ["Tinder.exe", *(f"app{n}.exe" for n in range(199))]
    start = now = datetime(2026, 1, 1, tzinfo=UTC)
    with path.open("w") as file:
        file.write('{"buckets": {"w": {"type": "currentwindow", "hostname": "desk", "events": [')
        for n in range(count):
            length = round(draw.expovariate(1 / 20), 3)
            now -= timedelta(seconds=length + draw.random())
            data = {"app": apps[int(200 * draw.random() ** 3)], "title": f"{n:070}"}
            event = {"id": n, "timestamp": now.isoformat(), "duration": length, "data": data}
            file.write("," * (n > 0) + json.dumps(event))
        present = [
            {"timestamp": (start - timedelta(minutes=m)).isoformat(), "duration": 1500}
            | {"data": {"status": "not-afk"}}
            for m in range(30, (start - now) // timedelta(minutes=1), 30)
        ]
        afk = {"type": "afkstatus", "hostname": "desk", "events": present}
        file.write(f']}}, "a": {json.dumps(afk)}}}}}')


def write_table(path, count):
    days = (datetime(2026, 1, 1) - timedelta(days=n // 50) for n in range(count))
    rows = (f"app{n % 50},{day:%d/%m/%Y},{n % 977 / 10},{n % 9}\n" for n, day in enumerate(days))
    path.write_text("app,date,minutes,launches\n" + "".join(rows))


def measure(title, home, *arguments):
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([PEER, *arguments], env=os.environ | {"PPMARS_HOME": home}, **quiet)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, title
    wall, cpu = time.perf_counter() - began, used.ru_utime + used.ru_stime
    print(f"{title:36} {wall:5.2f} s, {cpu:5.2f} s of CPU, {used.ru_maxrss / 1024:4.0f} MB")


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (50_000, 500_000)):
        with tempfile.TemporaryDirectory() as home:
            write_export(export := Path(home, "export.json"), count)
            measure(f"{count:,} events, {export.stat().st_size >> 20} MB", home, "import", export)
            measure("  again", home, "import", export)
            measure("  peer profile", home, "profile")
            measure("  peer hide", home, "hide", "app1")
    with tempfile.TemporaryDirectory() as home:
        write_table(table := Path(home, "usage.csv"), 100_000)
        measure("100,000 CSV rows", home, "import", table)
        measure("peer --help", home, "--help")
