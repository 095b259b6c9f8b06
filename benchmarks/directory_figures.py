"""The figures in docs/directory.md.

python benchmarks/directory_figures.py [--brewfile FILE]... [--flowerpot FOLDER --frappe meta.csv]
"""

import argparse
import csv
import importlib
import random
import re
import time
from collections import Counter
from pathlib import Path

import msgspec  # noqa: F401  (every command has loaded it already)
import psutil

SENSITIVE_LISTS = ("DATING", "MEDICAL", "HEALTH_AND_FITNESS", "FINANCE")


def first_use():
    process = psutil.Process()
    memory, start = process.memory_info().rss, time.process_time()
    directory = importlib.import_module("peer.directory")
    for number in range(100):
        directory.entry(directory.find("WhatsApp"))
        directory.find("chrome.exe", "exe")
        directory.find(f"org.example.app{number}", "android")
    took, grew = time.process_time() - start, process.memory_info().rss - memory
    print(f"import and 400 look-ups: {took * 1000:.0f} ms of CPU, {grew / 1e6:.1f} MB")
    start = time.process_time()
    directory.search("password manager")
    print(f"a search: {(time.process_time() - start) * 1000:.0f} ms of CPU")
    return directory


def contents(directory):
    entries = [directory.at(index) for index in range(directory.size())]
    for field in ("app", "summary", "link", "category", "sensitive"):
        print(f"{field}: {sum(bool(getattr(entry, field)) for entry in entries)}")
    print(dict(Counter(platform for entry in entries for platform in entry.platforms)))


def brewfiles(directory, paths):
    for word, scheme in (("cask", "cask"), ("brew", "formula")):
        line = re.compile(rf"""^\s*{word} ["']([^"']+)""", re.MULTILINE)
        tokens = [token for path in paths for token in set(line.findall(path.read_text("utf-8")))]
        apps = [token for token in tokens if not re.search("(^|/)font-", token)]
        listed = sum(directory.find(token, scheme) is not None for token in apps)
        print(f"{word}: {listed} of {len(apps)} listed, besides {len(tokens) - len(apps)} fonts")


def held_out(directory, flowerpot, frappe, seed):
    """Sensitive apps by the store's own categories, from lists that the build does not read."""
    lines = [
        line for name in SENSITIVE_LISTS for line in (flowerpot / name).read_text().split("\n")
    ]
    packages = {line for line in lines if re.fullmatch(r"\w+(\.\w+)+", line)}
    with frappe.open(encoding="utf-8", errors="replace") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        packages |= {r["package"] for r in rows if r["category"] in ("Health & Fitness", "Medical")}
    packages.discard("unknown")
    for names in (random.Random(seed).sample(sorted(packages), 200), sorted(packages)):
        listed = [directory.entry(app) for one in names if (app := directory.find(one, "android"))]
        free = [entry.label for entry in listed if not entry.sensitive]
        print(f"{len(names)} sensitive apps: {len(listed)} listed, {len(free)} take part {free}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brewfile", action="append", type=Path)
    parser.add_argument("--flowerpot", type=Path)
    parser.add_argument("--frappe", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    directory = first_use()
    contents(directory)
    if options.brewfile:
        brewfiles(directory, options.brewfile)
    if options.flowerpot and options.frappe:
        held_out(directory, options.flowerpot, options.frappe, options.seed)
