"""Starting and stopping the background node, which is `peer.service.resident`.

It runs for as long as its settings stand, so taking them away stops it on every system.
"""

import hashlib
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from peer.service.requests import Network
from ppmars import login, storage, system
from ppmars.errors import Failure

_STARTING, _STOPPING = 120.0, 10.0
_FIRST_TRY = 20.0
"""How long `start` waits to hear how each group fares."""


class Report(Struct):
    """What the node says of itself. It holds this file's lock while it runs."""

    pid: int
    online: list[str] = []
    problems: dict[str, str] = {}
    """By group. The node tries each again."""
    starting: list[str] = []


class Background:
    def __init__(self, home: Path) -> None:
        self.home, folder = home, home / "background"
        self.settings_file, self.report_file = folder / "settings.json", folder / "report.json"
        self.log_file, self._offered = folder / "node.log", folder / "offered"
        self._login = login.entry(f"ppmars-{hashlib.sha256(os.fsencode(home)).hexdigest()[:8]}")

    def network(self) -> Network | None:
        """The options that it was started with. None once it has been stopped."""
        advice = "Run `peer stop`, and then `peer start`."
        stored = storage.load(self.settings_file, _Settings, advice=advice)
        return Network(stored.listen, stored.discover, dict(stored.edges)) if stored else None

    def is_running(self) -> bool:
        """It waits a moment, since another's look also holds the lock."""
        if not self.report_file.parent.exists():
            return False
        try:
            with storage.locked(self.report_file, busy="It runs."):
                return False
        except storage.Busy:
            return True

    def at_login(self) -> bool:
        return self._login.exists()

    def was_offered(self) -> bool:
        """Whether the user has started it before, or has declined to."""
        return self._offered.exists()

    def note_offered(self) -> None:
        storage.save_bytes(self._offered, b"")

    def start(self, network: Network, *, at_login: bool = False) -> Report:
        """One that runs with other options is started afresh."""
        command = [str(system.windowless_python()), "-Pm", "peer.service.resident", str(self.home)]
        with storage.locked(self.settings_file):
            changed, registered = self.network() != network, self.at_login()
            if at_login:
                self._login.add(command)
            try:
                if changed:
                    self._end()
                    settings = _Settings(network.listen, network.discover, [*network.edges.items()])
                    storage.save(self.settings_file, settings)
                self.note_offered()
                return self._launch(command)
            except BaseException:
                if not registered:
                    self._login.remove()
                raise

    def stop(self) -> None:
        """For good: it does not come back at login."""
        if self.settings_file.parent.exists() or self.at_login():
            with storage.locked(self.settings_file):
                self._login.remove()
                self._end()

    def _launch(self, command: list[str]) -> Report:
        child = None
        if not self.is_running():
            self.report_file.unlink(missing_ok=True)
            child = system.detach(command)
            threading.Thread(target=child.wait, daemon=True).start()
        deadline = time.monotonic() + _STARTING
        while time.monotonic() < deadline:
            if report := self._report():
                deadline = min(deadline, time.monotonic() + _FIRST_TRY)
                if not report.starting:
                    return report
            if child and child.returncode is not None and not self.is_running():
                break
            time.sleep(0.05)
        if (report := self._report()) and self.is_running():
            return report
        self._end()
        raise Failure(f"The background node did not start. See {self.log_file}.")

    def _report(self) -> Report | None:
        with suppress(storage.Damaged):
            return storage.load(self.report_file, Report)
        return None

    def _end(self) -> None:
        system.when_unshared(lambda: self.settings_file.unlink(missing_ok=True))
        if self._ends_soon():
            return
        import psutil

        # It is frozen. Its state is written atomically, so a kill loses nothing.
        with suppress(psutil.Error):
            if (report := self._report()) and str(self.home) in (
                process := psutil.Process(report.pid)
            ).cmdline():
                process.kill()
        if not self._ends_soon():
            raise Failure("The background node does not stop. Log out, or restart the computer.")

    def _ends_soon(self) -> bool:
        deadline = time.monotonic() + _STOPPING
        while self.is_running():
            if time.monotonic() > deadline:
                return False
        return True


class _Settings(Struct):
    listen: str
    discover: bool
    edges: list[tuple[bytes, list[str]]]
