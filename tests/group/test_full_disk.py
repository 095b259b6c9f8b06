"""A full disk gives one message, and leaves nothing half done."""

import errno
import os
import stat
from itertools import count

import pytest
from groups import NAMES, cluster, listed, right_answer
from homes import move_to_disk

from peer.group import keeper, stored
from peer.group.state import State
from ppmars.errors import Failure
from simulation import EDGE


def fill_disk(monkeypatch, after):
    """So many more files can be written. Returns how many have been tried."""
    tries = []

    def fsync(descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            tries.append(descriptor)
            if len(tries) > after:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    return tries


@pytest.mark.parametrize("name", ["ann", "ben"])
async def test_a_disk_that_fills_at_any_write_leaves_nothing_half_done(
    autojump_clock, tmp_path, monkeypatch, name
):
    """The count takes all four, and comes once there is room again, with no restart."""
    for after in count():
        async with cluster(4) as group:
            fill_disk(monkeypatch, 10**6)
            state = await move_to_disk(group, name, folder := tmp_path / str(after))
            group.node(name).outside.notify = (said := []).append
            tries = fill_disk(monkeypatch, after)
            group.states["cat"].note(wish=True)
            for member in NAMES[:4] * 2:
                await group.syncer(member).visit()
            if len(tries) <= after:
                break
            assert len(said) <= 2, after
            assert not list(folder.rglob("*.draft")), after
            assert stored.load(folder / "group.json").notes == state.notes, after
            fill_disk(monkeypatch, 10**6)
            await group.syncer(name).visit()
            assert listed(await group.recommend("cat")) == right_answer("cat", NAMES[:4]), after
            assert len(state.notes.ballots) <= 2, "a ballot is noted before it is sent, but once"
    assert after > 10


async def test_an_eviction_that_cannot_be_saved_does_not_happen(
    autojump_clock, tmp_path, monkeypatch
):
    async with cluster(5) as group:
        ann = await move_to_disk(group, "ann", tmp_path)
        fill_disk(monkeypatch, 0)
        with pytest.raises(Failure, match="No space left"):
            keeper.evict(ann, group.id("eve"), group.now())
        await group.syncer("ann").visit([group.id(EDGE), *ann.group.members])
        for state in ann, State.load(tmp_path), group.states["ben"]:
            assert len(state.group.members) == 5
