"""What takes part by default, and what the commands about usage cost, through the real commands.

python benchmarks/safe_defaults.py PHONE_EXPORT... [--frappe meta.csv]
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import psutil

PEER = Path(sys.executable).with_name("peer")
REPEATS = 9


def peer(home, *arguments):
    environment = os.environ | {"PPMARS_HOME": str(home)}
    command = [PEER, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, check=True).stdout


def rows(home, path):
    peer(home, "import", path)
    return json.loads(peer(home, "profile", "--json"))["apps"]


def report(title, apps):
    listed, free = sum(app["listed"] for app in apps), sum(not app["hidden"] for app in apps)
    reasons = Counter(app["why_hidden"] for app in apps if app["hidden"]).most_common()
    print(
        f"{title}: {len(apps)} apps, {listed} listed ({listed / len(apps):.0%}), "
        f"{free} take part ({free / len(apps):.0%}); hidden: {dict(reasons)}"
    )


def frappe(folder, meta):
    """Its health and medical apps, without their categories, which would hide them all."""
    with meta.open(encoding="utf-8", errors="replace") as file:
        table = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        apps = [row for row in table if row["category"] in ("Health & Fitness", "Medical")]
    for column in ("package", "name"):
        path = folder / f"{column}.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("app", "minutes"), *((app[column], 10) for app in apps)])
        report(f"Frappe's {len(apps)} health apps, by {column}", rows(folder / column, path))
        freed = json.loads(peer(folder / column, "unhide", "--unlisted", "--json"))["unhidden"]
        print(f"  --unlisted lets in {len(freed)} more")


def cpu(home, *arguments):
    def once():
        before = psutil.Process().cpu_times()
        peer(home, *arguments)
        after = psutil.Process().cpu_times()
        return sum(after[2:4]) - sum(before[2:4])

    print(f"peer {' '.join(arguments):24} {min(once() for _ in range(REPEATS)):.2f} s of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("phones", nargs="+", type=Path)
    parser.add_argument("--frappe", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, together = Path(name), []
        for number, path in enumerate(options.phones):
            used = [app for app in rows(folder / str(number), path) if app["seconds"]]
            report(path.name, used)
            together += used
        report("All phones", together)
        if options.frappe:
            frappe(folder, options.frappe)
        peer(home := folder / "all", "import", *options.phones)
        cpu(home, "--help")
        cpu(home, "profile")
        cpu(home, "search", "password manager")
        cpu(home, "add", "Firefox")
        cpu(home, "add", "Nobody Knows")
        cpu(home, "hide", "Firefox")
