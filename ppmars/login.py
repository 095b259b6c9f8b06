"""Running a command whenever this user logs in. It needs no administrator.

`add` starts nothing now. Where the system can, it starts the command again after a crash.
"""

import os
import plistlib
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol

from ppmars import storage, system
from ppmars.errors import Failure

_PATIENCE = 30


class Entry(Protocol):
    def exists(self) -> bool: ...

    def add(self, command: Sequence[str]) -> None: ...

    def remove(self) -> None: ...


def entry(name: str) -> Entry:
    if system.WINDOWS:
        return RunKey(name)
    return LaunchAgent(name) if sys.platform == "darwin" else UserUnit(name)


@dataclass(frozen=True)
class UserUnit:
    """See systemd.service(5) and systemd.syntax(7)."""

    name: str

    @property
    def path(self) -> Path:
        config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(config, "systemd", "user", f"{self.name}.service")

    def exists(self) -> bool:
        return self.path.exists()

    def add(self, command: Sequence[str]) -> None:
        # systemd takes no quote or backslash in a program's own path, so env runs it.
        line = " ".join(map(self._quoted, command))
        unit = (
            "[Unit]\nDescription=ppmars background node\n\n"
            f"[Service]\nExecStart=/usr/bin/env {line}\nRestart=on-failure\nRestartSec=30\n\n"
            "[Install]\nWantedBy=default.target\n"
        )
        _install(self.path, unit.encode(), "systemctl", "--user", "enable", self.path.name)

    def remove(self) -> None:
        _uninstall(self.path, "systemctl", "--user", "disable", "--now", self.path.name)

    @staticmethod
    def _quoted(word: str) -> str:
        plain = set(range(32, 127)) - set(b'"\\')
        text = "".join(chr(b) if b in plain else f"\\x{b:02x}" for b in os.fsencode(word))
        return '"' + text.replace("%", "%%").replace("$", "$$") + '"'


@dataclass(frozen=True)
class LaunchAgent:
    """See launchd.plist(5) and launchctl(1)."""

    name: str

    @property
    def path(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self.name}.plist"

    def exists(self) -> bool:
        return self.path.exists()

    def add(self, command: Sequence[str]) -> None:
        job = {
            "Label": self.name,
            "ProgramArguments": list(command),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": 30,
        }
        _install(self.path, plistlib.dumps(job), "launchctl", "enable", self._target())

    def remove(self) -> None:
        _uninstall(self.path, "launchctl", "bootout", self._target())

    def _target(self) -> str:
        return f"gui/{os.getuid()}/{self.name}"


@dataclass(frozen=True)
class RunKey:
    """A value of the registry's Run key, which Windows lists under Startup apps."""

    name: str
    key: str = r"Software\Microsoft\Windows\CurrentVersion\Run"

    LONGEST = 260

    def exists(self) -> bool:
        winreg = import_module("winreg")
        with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, self.key) as key:
            return bool(winreg.QueryValueEx(key, self.name))
        return False

    def add(self, command: Sequence[str]) -> None:
        if len(line := subprocess.list2cmdline(command)) > self.LONGEST:
            raise Failure(
                f"Windows starts no command of over {self.LONGEST} characters at login: {line}. "
                "Install ppmars in a folder with a shorter path."
            )
        winreg = import_module("winreg")
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, self.key) as key:
            winreg.SetValueEx(key, self.name, 0, winreg.REG_SZ, line)

    def remove(self) -> None:
        if self.exists():
            winreg = import_module("winreg")
            with winreg.CreateKey(winreg.HKEY_CURRENT_USER, self.key) as key:
                winreg.DeleteValue(key, self.name)


def _install(path: Path, content: bytes, *enable: str) -> None:
    is_new = not path.exists()
    storage.save_bytes(path, content)
    if cause := _refusal(enable):
        if is_new:
            path.unlink()
        raise Failure(
            f"{enable[0]} cannot start it at login ({cause}). Run `peer start` without "
            "--at-login, and add that command to your desktop's startup programs."
        )


def _uninstall(path: Path, *disable: str) -> None:
    """Without its file nothing starts, so a refusal, as for a job that never ran, is no fault."""
    if path.exists():
        _refusal(disable)
        path.unlink(missing_ok=True)


def _refusal(command: Sequence[str]) -> str | None:
    try:
        ended = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE,
        )
    except FileNotFoundError:
        return "it is not installed"
    except subprocess.TimeoutExpired:
        return "it does not answer"
    if not ended.returncode:
        return None
    return " ".join(ended.stderr.split()) or f"exit status {ended.returncode}"
