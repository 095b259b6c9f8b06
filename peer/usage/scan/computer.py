"""What a scan may touch of a computer: folders, commands and the registry. It only reads."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from peer.usage.readers.regfile import Keys
from ppmars import system
from ppmars.errors import Failure

TIMEOUT = 60

_QUIET = {"HOMEBREW_NO_AUTO_UPDATE": "1", "HOMEBREW_NO_ANALYTICS": "1"}
# A node that starts at login does not get the PATH of the user's shell.
_MORE_COMMANDS = "opt/homebrew/bin", "usr/local/bin", "home/linuxbrew/.linuxbrew/bin"


@dataclass(frozen=True)
class Computer:
    home: Path
    root: Path
    variables: Mapping[str, str]
    winreg: Any = None  # the module, where there is one

    @classmethod
    def this(cls) -> Self:
        winreg = import_module("winreg") if system.WINDOWS else None
        return cls(Path.home(), Path("/"), os.environ, winreg)

    def folder(self, variable: str, default: str) -> Path:
        """The folder that a variable names, or else `default` in the user's home."""
        return Path(self.variables.get(variable) or self.home / default)

    @property
    def data(self) -> Path:
        return self.folder("XDG_DATA_HOME", ".local/share")

    def command(self, name: str) -> str | None:
        """On Windows anyone may make those other folders, and `which` tries the current one."""
        more = [] if system.WINDOWS else [str(self.root / folder) for folder in _MORE_COMMANDS]
        found = shutil.which(name, path=os.pathsep.join([self.variables.get("PATH", ""), *more]))
        return found if found and Path(found).is_absolute() else None

    def run(self, *command: str) -> bytes:
        name = Path(command[0]).stem
        try:
            result = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={**self.variables, **_QUIET},
                timeout=TIMEOUT,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"{name} did not answer in {TIMEOUT} s. Try again later.") from None
        if result.returncode:
            said = (result.stderr or result.stdout).decode(errors="replace")
            cause = " ".join(said.split())[-200:] or f"exit status {result.returncode}"
            raise Failure(f"{name} failed ({cause}). See that it works by itself.")
        return result.stdout

    def keys(self, path: str, depth: int = 0) -> Keys:
        """A registry key, and those `depth` levels below it. A missing key gives none."""
        hive, _, rest = path.partition("\\")
        access = self.winreg.KEY_READ | self.winreg.KEY_WOW64_64KEY
        try:
            key = self.winreg.OpenKey(getattr(self.winreg, hive), rest, 0, access)
        except FileNotFoundError:
            return {}
        with key:
            below, count, _ = self.winreg.QueryInfoKey(key)
            found = {path: dict(self.winreg.EnumValue(key, n)[:2] for n in range(count))}
            children = [self.winreg.EnumKey(key, n) for n in range(below if depth else 0)]
        for child in children:
            with suppress(PermissionError):  # some security software locks its own key
                found |= self.keys(f"{path}\\{child}", depth - 1)
        return found


def present(*paths: Path) -> Iterator[Path]:
    """Those that exist, and those that we may not look at: reading them then says why."""
    for path in dict.fromkeys(paths):
        try:
            path.stat()
        except PermissionError:
            pass
        except OSError:
            continue
        yield path
