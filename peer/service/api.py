"""Everything that a member can do, typed. A front end only parses, calls this, and presents.

api = Api()
api.usage.add(["Signal"])
api.groups.ask(requests.Recommend("hobbies", top=5)).recommendations

Each part is loaded when it is first used, so that a command waits only for what it needs.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from peer.recommending.permissions import AVOIDED
from ppmars import storage

if TYPE_CHECKING:
    from peer.service.background import Background
    from peer.service.backup import BackedUp, Restored
    from peer.service.doctor import Finding
    from peer.service.groups import Groups
    from peer.service.scanning import Scan
    from peer.service.usage import Usage


class Api:
    def __init__(self) -> None:
        self.home = storage.home()

    @cached_property
    def usage(self) -> "Usage":
        from peer.service.usage import Usage

        return Usage(self.home)

    @cached_property
    def groups(self) -> "Groups":
        from peer.service.groups import Groups

        return Groups(self.home)

    @cached_property
    def background(self) -> "Background":
        from peer.service.background import Background

        return Background(self.home)

    def scan(
        self, *, only: Sequence[str] = (), skip: Sequence[str] = (), shell: bool = False
    ) -> "Scan":
        """What a scan would read. Its `run` reads it."""
        from peer.service.scanning import Scan

        return Scan(self.home, only=only, skip=skip, shell=shell)

    def doctor(self, group: str | None) -> "list[Finding]":
        from peer.service import doctor

        return doctor.findings(self.groups, group)

    def backup(self, file: Path, passphrase: str, *, replace: bool = False) -> "BackedUp":
        from peer.service import backup

        return backup.write(self.home, file, passphrase, replace=replace)

    def restore(self, file: Path, passphrase: Callable[[], str]) -> "Restored":
        """The passphrase is asked for only if the file is a backup."""
        from peer.service import backup

        return backup.restore(self.home, file, passphrase)

    def avoided(self) -> list[str]:
        """The resources that `avoid` saved."""
        return storage.load(self.home / AVOIDED, list[str]) or []

    def avoid(self, resources: Sequence[str]) -> None:
        with storage.locked(self.home / AVOIDED):
            storage.save(self.home / AVOIDED, resources)
