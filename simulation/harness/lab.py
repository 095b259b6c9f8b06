"""The installed commands as separate processes on loopback, each with a home of its own."""

import csv
import json
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Self

from ppmars import system
from ppmars.errors import Failure
from ppmars_transport import lan
from simulation.harness.clear import Usage

LOOPBACK = ("--listen", lan.LOOPBACK, "--no-discovery")

_PATIENCE = 180


class Lab:
    """Starts processes, and ends exactly those that it started."""

    def __init__(self, folder: Path, flags: Sequence[str] = LOOPBACK) -> None:
        self.folder, self.flags = folder, flags
        self.running: dict[str, subprocess.Popen[str]] = {}
        self.prefixes: dict[str, Sequence[str]] = {}
        """What to put before a party's commands, such as `ip netns exec NAME`."""
        self.homes: dict[str, str] = {}
        """Whose home a party uses, if not its own."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for name in list(self.running):
            self.kill(name)

    def run(self, name: str, *command: object) -> tuple[int, str, str]:
        """The exit status, stdout and stderr of a command that ends by itself."""
        with self._launch(name, command, subprocess.PIPE) as process:
            try:
                out, err = process.communicate(timeout=_PATIENCE)
            finally:
                process.kill()
        return process.returncode, out, err

    def peer(self, name: str, *arguments: object) -> Any:
        """The JSON result of a `peer` command."""
        status, out, err = self.run(name, "peer", *arguments, "--json")
        if status:
            raise Failure(err)
        return json.loads(out)

    def load(self, name: str, minutes: Mapping[str, float]) -> None:
        path = self.folder / f"{name}.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("app", "minutes"), *minutes.items()])
        self.peer(name, "import", path)
        self.peer(name, "unhide", "--unlisted")

    def start(self, name: str, *command: object, flags: Sequence[str] | None = None) -> None:
        flags = self.flags if flags is None else flags
        with (self.folder / f"{name}.log").open("a") as log:
            self.running[name] = self._launch(name, (*command, *flags, "--json"), log)

    def online(self, name: str) -> str:
        """Wait for a node that was started, and return its address."""
        process = self.running[name]
        watchdog = threading.Timer(_PATIENCE, process.kill)
        watchdog.start()
        try:
            line = process.stdout and process.stdout.readline()
        finally:
            watchdog.cancel()
        if not line:
            raise Failure(f"{name} did not come online: {self.log(name)}")
        return str(json.loads(line)["address"])

    def edge(self, *arguments: object) -> str:
        self.start("edge", "edge-sp", "serve", *arguments)
        return self.online("edge")

    def join(self, name: str, *arguments: object, group: str = "hobbies") -> None:
        self.start(name, "peer", "join", "--group", group, "--name", name, *arguments)

    def group(self, minutes: Usage, *arguments: object) -> None:
        """Bring everyone online in one group, which the first of them founds."""
        founder, *others = minutes
        for name, own in minutes.items():
            self.load(name, own)
        self.join(founder, *arguments)
        self.online(founder)
        for name in others:
            self.join(name, "--invite", self.peer(founder, "invite")["invite"], *arguments)
        for name in others:
            self.online(name)

    def stop(self, name: str, signal: int | None = None) -> int:
        """Ask a process to end, in this system's way or by a signal, and return its status."""
        process = self.running[name]
        if signal is None:
            system.ask_to_stop(process)
        else:
            process.send_signal(signal)
        status = process.wait(_PATIENCE)
        self.kill(name)
        return status

    def kill(self, name: str) -> None:
        with self.running.pop(name) as process:
            process.kill()

    def home(self, name: str) -> Path:
        return self.folder / self.homes.get(name, name)

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text("utf-8")

    def _launch(
        self, name: str, command: Sequence[object], stderr: IO[str] | int
    ) -> subprocess.Popen[str]:
        program, *arguments = map(str, command)
        return subprocess.Popen(
            [*self.prefixes.get(name, ()), system.program(program), *arguments],
            env=os.environ | {"PPMARS_HOME": str(self.home(name)), "PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            creationflags=system.STOPPABLE,
        )
