"""Windows' `peer.exe` beside Linux's `peer`. `.ci/windows` sets Wine up, and runs these."""

import json
import os
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest

from simulation import datasets
from simulation.harness.lab import LOOPBACK, Lab

PYTHON = os.environ.get("PPMARS_WINE_PYTHON")
SAMPLES = Path(__file__).parents[1] / "scan" / "samples"

pytestmark = pytest.mark.skipif(not PYTHON, reason="needs the Wine that .ci/windows sets up")

# Runs the .exe that has the name of Linux's program. Python under Wine cannot write to a file,
# so its stderr goes through a pipe.
SWAP = 'exec wine "$PPMARS_WINE_PYTHON/Scripts/${0##*/}.exe" "$@"'
ON_WINDOWS = "bash", "-c", SWAP + " 2> >(cat >&2)"
# Wine leaves stderr open in a detached child, so we must not wait for its end.
DETACHING = "bash", "-c", SWAP + ' 2> >(cat &>>"$PPMARS_HOME.log")'


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as lab:
        yield lab


def test_a_scan_of_the_registry_finds_what_was_put_there(lab):
    lab.prefixes["windows"] = ON_WINDOWS
    files = SAMPLES / "userassist.reg", SAMPLES / "uninstall.reg"
    for file in files:
        subprocess.run(["wine", "reg", "import", f"Z:{file}"], check=True, timeout=120)
        lab.peer("linux", "import", file)

    scan = lab.peer("windows", "scan", "--only", "userassist,programs")
    assert ([each["name"] for each in scan["sources"]], scan["unread"]) == (
        ["userassist", "programs"],
        [],
    )
    scanned, imported = (
        {app["label"]: app["seconds"] for app in lab.peer(name, "profile")["apps"]}
        for name in ("windows", "linux")
    )
    assert scanned == imported
    assert (scanned["Google Chrome"], scanned["Factorio"]) == (52_340, 18_000)
    assert "Portal 2" in scanned


def test_windows_and_linux_members_count_and_score_together(lab):
    usage = datasets.generate(6, 1)
    keeper, *others = usage
    windows, linux = others[0], others[-1]
    for name in usage:
        lab.load(name, usage[name])
    lab.prefixes |= dict.fromkeys([keeper, windows], ON_WINDOWS)
    lab.join(keeper, "--edge", lab.edge())
    lab.online(keeper)
    for name in others:
        lab.join(name, "--invite", lab.peer(keeper, "invite")["invite"])
    for name in others:
        lab.online(name)

    # One Windows member closes its terminal, and goes on in the background.
    lab.prefixes[windows] = DETACHING
    assert lab.peer(windows, "start", *LOOPBACK)["running"]
    lab.kill(windows)
    eventually(lambda: lab.run(linux, "peer", "recommend")[0] == 0)
    for name in windows, linux:
        result = eventually(partial(scored_by, lab, name, len(usage)))
        assert result["recommendations"]

    assert lab.peer(windows, "leave", "--yes")["told"]
    assert not list((lab.folder / windows).glob("groups/*/*.json"))
    assert not lab.peer(windows, "stop")["running"]
    log = (lab.folder / windows / "background" / "node.log").read_text("utf-8")
    assert "Traceback" not in log
    assert log.rstrip().endswith("has stopped.")


def scored_by(lab, name, members):
    """Its result, if so many took part."""
    status, out, _ = lab.run(name, "peer", "recommend", "--json")
    return status == 0 and (result := json.loads(out))["cohort"] == members and result


def eventually(condition):
    """Wine on a busy machine may be too slow for one round's deadlines."""
    for _ in range(6):
        if result := condition():
            return result
        time.sleep(3)
    pytest.fail("It did not come about.")
