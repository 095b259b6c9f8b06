"""A cluster whose parties live in folders, which can fill up or go back to a backup."""

import errno
import os
import shutil
from collections import Counter
from random import Random

import trio

from peer.group.state import State
from ppmars_transport.shelf import FolderShelf
from protocol.parcels import Kind
from sharing.paillier import PrivateKey
from simulation import EDGE
from simulation.harness.cluster import Cluster

KEYS, BACKUPS = 3, 6


class DiskCluster(Cluster):
    def __init__(self, root, *arguments):
        super().__init__(*arguments)
        self.root, self.backups, self.tally = root, {}, Counter()
        self.room = {}
        """How many more writes fit on each disk that is filling up."""
        self.on_load = lambda name: None
        self._keys = [PrivateKey() for _ in range(KEYS)]

    def open_draft(self, path, *arguments, **options):
        """For `open` in `ppmars.storage`. A full disk creates the file, and takes no bytes."""
        name = path.relative_to(self.root).parts[0]
        if self.room.get(name) == 0:
            path.touch()
            self.tally["failed writes"] += 1
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if name in self.room:
            self.room[name] -= 1
        return open(path, *arguments, **options)  # noqa: PTH123

    def back_up(self, name, rng: Random):
        """Copies of any age are kept, so a restore may go back years."""
        copies = self.backups.setdefault(name, [])
        if len(copies) == BACKUPS:
            shutil.rmtree(copies.pop(rng.randrange(BACKUPS)))
        self.tally["backups"] += 1
        copy = self.root / "backups" / str(self.tally["backups"])
        copies.append(shutil.copytree(self.root / name, copy))

    async def restore(self, name, backup):
        """Its owner stays offline."""
        if name in self.online:
            await self.drop(name)
        shutil.rmtree(self.root / name)
        shutil.copytree(backup, self.root / name)

    async def within(self, name, action):
        """Run an action as part of a member, so that a kill ends it too."""
        done = trio.Event()

        async def act():
            try:
                await action()
            finally:
                done.set()

        if name in self.online:
            self.online[name].nursery.start_soon(act)
            await done.wait()

    def _shelf(self, group):
        return self._shelves.setdefault(group, FolderShelf(self.root / EDGE / group.hex()))

    async def _start(self, name, *, caught_up):
        if not (folder := self.root / name).exists():
            new = self.states[name]
            moved = State(new.kept(), folder)
            moved.note()
            for slip in new.mailbox.slips(Kind.LOCATION):
                moved.mailbox.put(slip, new.mailbox.read(slip.hash))
        self.states[name] = State.load(folder)
        self.on_load(name)
        await super()._start(name, caught_up=caught_up)
        self.requester(name)._key = self._keys[self.id(name)[0] % KEYS]
