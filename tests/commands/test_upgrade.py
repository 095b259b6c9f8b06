"""Five homes and an invite as release 0.1.0 wrote them. Those files never change.

Ann founded the group, and fixed her trust in Ben, who hid WhatsApp. All but Ann use an unlisted
app, which was on their catalogue. The members listened at 127.77.0.N.
"""

import json
import shutil
import sys
import time
from pathlib import Path

import pytest
import trio

from ppmars import storage
from ppmars_transport.libp2p import open_transport
from protocol import names
from sharing.keys import Identity
from simulation.harness.lab import LOOPBACK

RELEASED = Path(__file__).with_name("release-0.1")
FIVE = ("ann", "ben", "cat", "dan", "eve")
UNLISTED = "org.example.knitting"


@pytest.fixture
def old(family):
    shutil.copytree(RELEASED, family.folder, dirs_exist_ok=True)
    return family


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has one loopback address")
def test_a_released_group_is_asked_once_and_then_answers(old):
    stored = json.loads((path := old.folder / "ann/groups/hobbies/group.json").read_text())
    notes = stored["data"]["notes"]
    notes["invites"] = dict.fromkeys(notes["invites"], time.time() + 600)  # or they would expire
    path.write_text(json.dumps(stored))

    assert "Waiting for ann, the keeper, to upgrade" in old.error("ben", "recommend")
    assert "You will not vote until you agree" in old.text("ben", "sync", *LOOPBACK)
    asked = old.text("ben", "sync", *LOOPBACK, typed="n\n", status=1)
    assert "cannot prove it" in asked
    assert "keeps 1 app of yours out" in asked
    assert "`peer unhide --unlisted`" in asked

    with_ann = ["--listen", "/ip4/127.77.0.1/tcp/0", "--no-discovery"]
    old.start("ann", "peer", "join", flags=with_ann)
    old.online("ann")
    assert "cannot prove it" in old.log("ann")
    assert "no count yet" in old.error("ann", "recommend")
    old.text("ben", "sync", *LOOPBACK)
    assert old.peer("ben", "told")["votes"] == []

    for name in FIVE[1:]:
        assert old.peer(name, "unhide", "--unlisted") == {"unhidden": [UNLISTED]}
        assert "Vote in hobbies?" in old.text(name, "sync", *LOOPBACK, typed="y\n")
    old.load("fay", old.usage["fay"])
    old.enter("fay", (RELEASED / "invite.txt").read_text())
    old.sync("ann")
    for name in (*FIVE[1:], *FIVE[1:]):
        assert "census" not in old.text(name, "sync", *LOOPBACK, typed="")

    assert all(map(old.has_list, FIVE))
    members = {row["name"]: row for row in old.peer("ann", "members")["members"]}
    assert members.keys() == {*FIVE, "fay"}
    assert (members["ben"]["trust"], members["ann"]["founder"]) == (0.9, True)
    assert "com.whatsapp" in old.peer("ben", "profile")["hidden"]
    assert UNLISTED in old.state("ann").notes.known


def test_a_released_node_that_still_runs_is_named(old):
    folder = old.folder / "ann" / "groups" / "hobbies"
    (folder / "node.sock").touch()
    with storage.locked(folder / "group.json"):
        assert "ppmars 0.1 still runs" in old.error("ann", "status")
    assert old.status("ann")["members"] == 5
    assert not (folder / "node.sock").exists()


async def test_the_user_of_a_released_edge_is_told(six):
    """Such an edge ends a link at the first frame that it cannot read."""
    async with open_transport(Identity()) as edge, trio.open_nursery() as nursery:

        async def hang_up():
            while True:
                peer, frame = await edge.receive()
                if frame:
                    edge.drop(peer)

        nursery.start_soon(hang_up)
        flags = ["--edge", names.whole_address(edge.addresses[0], edge.id), *LOOPBACK]
        said = await trio.to_thread.run_sync(six.text, "ben", "sync", *flags)
        nursery.cancel_scope.cancel()
    assert said.count("If it runs ppmars 0.1, it must upgrade") == 1
