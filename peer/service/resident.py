"""The background node: `python -m peer.service.resident HOME`.

It keeps each group online as a `peer join` of its own would, by a request to the home's `Host`.
So a group that fails ends only its own request, and a terminal may be the host for a while.
"""

import logging
import os
import sys
from contextlib import suppress
from functools import partial
from logging.handlers import RotatingFileHandler
from pathlib import Path

import trio
from msgspec import structs

from peer.group import folders
from peer.group.state import State
from peer.service import actions
from peer.service.background import Background, Report
from peer.service.groups import Groups
from peer.service.requests import EdgeFound, Event, Join, Network, Online, Said
from ppmars import storage, system
from ppmars.channel import NotRunning
from ppmars.console import printable
from ppmars.errors import Failure, unwrapped
from ppmars_transport.runtime import in_thread, run_until_signal
from protocol import limits

log = logging.getLogger("peer.service.resident")

LOG_BYTES = 500_000
"""Of the log, and of the one older part that is kept."""

_LOOK = 0.5
_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 60.0


class Resident:
    def __init__(self, background: Background, network: Network) -> None:
        self._background, self._network = background, network
        self._groups = Groups(background.home)
        self._fares: dict[str, bool | str] = {}
        """By group: whether it is online yet, or what went wrong."""
        self._has_port: str | None = None

    async def run(self) -> None:
        """Until its settings are taken away."""
        reported = None
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._host)
            while self._background.settings_file.exists():
                for group in self._groups.names():
                    if group not in self._fares:
                        self._fares[group] = False
                        nursery.start_soon(self._keep, group)
                if (report := self._report()) != reported:
                    with suppress(OSError):  # a full disk is no reason to go offline
                        storage.save(self._background.report_file, report)
                        reported = report
                await trio.sleep(_LOOK / 10 if report.starting else _LOOK)
            nursery.cancel_scope.cancel()

    def _report(self) -> Report:
        fares = sorted(self._fares.items())
        return Report(
            os.getpid(),
            online=[group for group, fare in fares if fare is True],
            problems={group: fare for group, fare in fares if isinstance(fare, str)},
            starting=[group for group, fare in fares if fare is False],
        )

    async def _host(self) -> None:
        from peer.service.host import Host

        while True:
            with suppress(storage.Busy), unwrapped():
                await Host(self._background.home).serve(partial(self._hear, None))
            await trio.sleep(_LOOK)

    async def _keep(self, group: str) -> None:
        """After a failure it pauses, but not if the group's state has changed since."""
        pause, due, failed_on = _FIRST_PAUSE, 0.0, _saved_at(group)
        while group in self._groups.names():
            try:
                if self._groups.is_attended(group):
                    self._fares[group], pause, due = True, _FIRST_PAUSE, 0.0
                elif trio.current_time() >= due or _saved_at(group) != failed_on:
                    due = 0.0
                    await in_thread(partial(self._join, group))
            except NotRunning:  # the host is starting, or changing hands
                await trio.sleep(_LOOK / 5)
                continue
            except Exception as error:
                pause = _FIRST_PAUSE if self._fares[group] is True else 2 * pause
                pause = min(pause, _LONGEST_PAUSE)
                is_final = str(error) == str(actions.removed(group))
                due = trio.current_time() + (limits.DAY if is_final else pause)
                failed_on = _saved_at(group)
                self._fail(group, error)
            await trio.sleep(_LOOK)
        del self._fares[group]
        if self._has_port == group:
            self._has_port = None
        log.info("%s: You are no longer in this group.", printable(group))

    def _join(self, group: str) -> None:
        request = Join(group, self._network_for(group), background=True)
        self._groups.serve(request, partial(self._hear, group))

    def _network_for(self, group: str) -> Network:
        """Each group has a port of its own. A fixed one stays with the group that last had it."""
        address, _, port = self._network.listen.rpartition("/")
        if port != "0" and not self._has_port:
            had = [name for name in self._groups.names() if str(_last_port(name)) == port]
            self._has_port = self._has_port or next(iter(had), group)
        if self._has_port == group:
            return self._network
        return structs.replace(self._network, listen=f"{address}/0")

    def _fail(self, group: str, error: Exception) -> None:
        if self._fares[group] != str(error):
            self._fares[group] = str(error)
            fault = None if isinstance(error, Failure | OSError) else error
            log.warning("%s", printable(f"{group}: {error}"), exc_info=fault)

    def _hear(self, group: str | None, event: Event) -> None:
        match event:
            case Online() if group:
                self._fares[group] = True
                waits = "" if event.admitted else " Your request to join waits for the keeper."
                text = f"Online at {event.address}.{waits}"
            case EdgeFound() if group:
                use = f"peer edge --group {system.quote(group)} {event.address}"
                text = f"There is an edge on this network. To use it: {use}"
            case Said():
                text = event.text
            case _:
                return
        log.info("%s", printable(f"{group}: {text}" if group else text))


def _saved_at(group: str) -> int | None:
    with suppress(OSError):
        return (folders.folder(group) / folders.STATE).stat().st_mtime_ns
    return None


def _last_port(group: str) -> int | None:
    with suppress(Failure):
        state = State.load(folders.folder(group))
        return state.notes.port if state else None
    return None


def keep_log(path: Path) -> None:
    handler = RotatingFileHandler(path, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=[handler])
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


def main(home: str) -> None:
    """It exits with 0 unless it crashed, since only then should the system start it again."""
    os.environ["PPMARS_HOME"] = home
    background = Background(Path(home))
    if not background.settings_file.exists():
        return
    with suppress(storage.Busy), storage.locked(background.report_file, busy="It runs."):
        keep_log(background.log_file)
        try:
            if network := background.network():
                log.info("The background node starts.")
                run_until_signal(Resident(background, network).run)
                log.info("The background node has stopped.")
        except Exception:
            log.exception("The background node crashed.")
            raise SystemExit(1) from None


if __name__ == "__main__":
    main(*sys.argv[1:])
