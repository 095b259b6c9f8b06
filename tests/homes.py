"""A cluster whose members keep their state in folders, which may hold committed fixtures."""

import shutil
import time
from contextlib import asynccontextmanager
from pathlib import Path

from groups import NAMES, SEED, USAGE

from peer.group import folders, stored
from peer.group.state import State
from protocol.limits import Pace
from simulation.harness import clear
from simulation.harness.cluster import Cluster
from simulation.harness.life import Lives, scripted

FIXTURES = Path(__file__).with_name("group")


def copied(fixture, tmp_path):
    return Path(shutil.copytree(FIXTURES / fixture, tmp_path / fixture))


async def reopen(group, name, folder, **notes):
    """Start a member from what is in its folder, as a new process would."""
    state = group.states[name] = State.load(folder)
    if notes:
        state.note(**notes)
    group._lives.identities[name] = state.identity
    group.set_usage(name, USAGE[name])
    await group.restart(name)
    return state


async def move_to_disk(group, name, folder):
    await group.drop(name)
    stored.save(folder / folders.STATE, group.states[name].kept())
    state, mailbox = State.load(folder), group.states[name].mailbox
    for hash in list(mailbox._slips):
        if hash not in state.mailbox:
            state.mailbox.put(mailbox.slip(hash), mailbox.read(hash))
    return await reopen(group, name, folder)


@asynccontextmanager
async def empty_cluster(now, members=7):
    """With nobody online, and its calendar at `now`."""
    directory = clear.directory_of({name: USAGE[name] for name in NAMES[:members]})
    async with scripted() as nursery:
        group = Cluster(Lives(nursery, "memory"), directory, SEED, Pace())
        group.advance(hours=(now - time.time()) / 3600)
        yield group
