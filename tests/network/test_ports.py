"""Every port changes and there is no discovery, so only those who kept theirs can be found."""

import pytest
from groups import NAMES, cluster

from peer.group import folders
from peer.group.state import State
from simulation.harness import life
from simulation.harness.lab import LOOPBACK, Lab
from simulation.harness.life import EDGE

MEMBERS = NAMES[:5]


@pytest.mark.parametrize("anchor", [EDGE, "dan"])
def test_a_group_finds_itself_through_the_edge_or_any_one_member(anchor):
    async def script():
        async with cluster(len(MEMBERS), transport="libp2p") as group:
            await group.recommend("ann")
            before = {name: group.tap(name).addresses for name in MEMBERS if name != anchor}
            for name in {EDGE, *MEMBERS} - {anchor}:
                await group.drop(name)
            for name in before:
                await group.restart(name)
            assert all(group.tap(name).addresses != old for name, old in before.items())
            return [(await group.recommend(name)).cohort for name in ("ben", "eve")]

    assert life.run(script, "libp2p") == [len(MEMBERS)] * 2


def test_with_nobody_to_find_it_says_why_and_its_advice_works(tmp_path):
    with Lab(tmp_path) as lab:
        lab.join("ann")
        old = lab.online("ann")
        lab.join("ben", "--invite", lab.peer("ann", "invite")["invite"])
        lab.online("ben")
        for name in "ben", "ann":
            lab.kill(name)
            [stored] = (tmp_path / name).rglob(folders.STATE)
            State.load(stored.parent).note(port=0)
        lab.join("ann")
        assert lab.online("ann") != old
        said = lab.run("ben", "peer", "sync", *LOOPBACK)[2]
        assert "--no-discovery keeps us from looking" in said and "--invite" in said
        lab.join("ben", "--invite", lab.peer("ann", "invite")["invite"])
        lab.online("ben")
        assert [member["online"] for member in lab.peer("ben", "members")["members"]] == [True] * 2
