import os

import pytest

from ppmars import system

# As their manuals have it: systemctl enables and disables only a unit whose file exists, and
# launchctl cannot boot out a job that is not loaded.
SYSTEMCTL = """#!/bin/sh
echo systemctl "$@" >>"$HOME/calls"
[ -e "$HOME/no-bus" ] && { echo "Failed to connect to bus: No medium found" >&2; exit 1; }
for unit; do :; done
[ -e "$HOME/.config/systemd/user/$unit" ] || { echo "Unit file $unit does not exist." >&2; exit 1; }
"""
LAUNCHCTL = """#!/bin/sh
echo launchctl "$@" >>"$HOME/calls"
[ "$1" != bootout ] || { echo "Boot-out failed: 3: No such process" >&2; exit 3; }
"""


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """A home folder of the test's own, with stand-ins that note their calls in `calls`."""
    (home := tmp_path / "user").mkdir()
    if not system.WINDOWS:
        for name, script in ("systemctl", SYSTEMCTL), ("launchctl", LAUNCHCTL):
            (home / name).write_text(script)
            (home / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(home), prepend=os.pathsep)
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return home
