"""Each system's entry is read back as that system would read it."""

import json
import os
import plistlib
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from ppmars import login, system
from ppmars.errors import Failure

posix = pytest.mark.skipif(system.WINDOWS, reason="the stand-ins are shell scripts")

COMMAND = ["/opt/Zoë's tools/python", "-Pm", 'a "b" \\c', "100%h $HOME ${x}", ";", "<&>\nUser=x"]


def calls(user):
    return (user / "calls").read_text().splitlines()


@posix
def test_a_user_unit_is_enabled_and_later_disabled(user):
    unit = login.UserUnit("ppmars-test")
    unit.add(COMMAND)
    assert unit.path == user / ".config/systemd/user/ppmars-test.service"
    assert unit.exists()
    assert {"WantedBy=default.target", "Restart=on-failure"} < {*unit.path.read_text().split()}
    unit.remove()
    unit.remove()
    assert not unit.exists()
    assert calls(user) == [
        "systemctl --user enable ppmars-test.service",
        "systemctl --user disable --now ppmars-test.service",
    ]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's own parser")
def test_systemd_accepts_the_unit_and_reads_the_same_command(user):
    (unit := login.UserUnit("ppmars-test")).add(COMMAND)

    def verify(**more):
        return subprocess.run(
            ["systemd-analyze", "--user", "verify", unit.path],
            env=os.environ | {"XDG_RUNTIME_DIR": str(user)} | more,
            capture_output=True,
            text=True,
        )

    checked = verify()
    assert checked.returncode == 0, checked.stderr
    assert "ppmars-test" not in checked.stderr
    # It shows the line quoted as for a shell, and turns $$ into $ only as it starts the command.
    [line] = re.findall(
        r"Command Line: (/usr/bin/env .*)", verify(SYSTEMD_LOG_LEVEL="debug").stdout
    )
    words = subprocess.check_output(["sh", "-c", rf"printf '%s\0' {line}"], text=True)
    read = words.replace("$$", "$").replace("\\n", "\n").split("\0")
    assert read[1:-1] == COMMAND


@posix
def test_where_systemd_refuses_nothing_is_left(user):
    (user / "no-bus").touch()
    with pytest.raises(Failure, match="Failed to connect to bus.*without --at-login"):
        (unit := login.UserUnit("ppmars-test")).add(COMMAND)
    assert not unit.exists()


@posix
def test_where_there_is_no_systemd_nothing_is_left(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Failure, match="systemctl .*not installed"):
        (unit := login.UserUnit("ppmars-test")).add(COMMAND)
    assert not unit.exists()


@posix
def test_a_launch_agent_runs_at_load_and_again_only_after_a_crash(user):
    (agent := login.LaunchAgent("ppmars-test")).add(COMMAND)
    job = plistlib.loads((user / "Library/LaunchAgents/ppmars-test.plist").read_bytes())
    assert (job["Label"], job["ProgramArguments"]) == ("ppmars-test", COMMAND)
    assert (job["RunAtLoad"], job["KeepAlive"]) == (True, {"SuccessfulExit": False})
    agent.remove()
    assert not agent.exists()
    target = f"gui/{os.getuid()}/ppmars-test"
    assert calls(user) == [f"launchctl enable {target}", f"launchctl bootout {target}"]


@pytest.mark.skipif(not system.WINDOWS, reason="needs a registry")
def test_windows_runs_the_value_as_the_same_command():
    import winreg

    words = [r"C:\Users\Zoë B\App Data" + "\\", 'a "b"', "%PATH%"]
    entry = login.RunKey("ppmars-test", key=r"Software\ppmars-test")
    try:
        assert not entry.exists()
        entry.add([sys.executable, "-c", "import json,sys;print(json.dumps(sys.argv))", *words])
        assert entry.exists()
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, entry.key) as key:
            line, kind = winreg.QueryValueEx(key, "ppmars-test")
        assert kind == winreg.REG_SZ
        assert json.loads(subprocess.check_output(line))[1:] == words
        entry.remove()
        entry.remove()
        assert not entry.exists()
    finally:
        with suppress(FileNotFoundError):
            winreg.DeleteKey(winreg.HKEY_CURRENT_USER, entry.key)


def test_a_command_too_long_for_windows_is_refused():
    with pytest.raises(Failure, match="over 260 characters"):
        login.RunKey("ppmars-test", key=r"Software\ppmars-test").add(["x" * 261])
