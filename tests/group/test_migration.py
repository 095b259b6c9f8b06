"""What release 0.1.0 stored opens whole, and its groups go on.

The release wrote both fixtures. In format-1-group, ben and fay were away while gus joined and fay
was evicted, so their rosters are stale.
"""

import json
import os

import pytest
import trio
from groups import NAMES, listed, right_answer
from homes import FIXTURES, copied, empty_cluster, reopen

from edge_sp.server import Stored
from peer.group import invites, joining, outlook
from peer.group.device import Device
from peer.group.state import State
from peer.recommending import results
from peer.service.actions import NoCount
from ppmars import storage
from protocol import limits, version1, wire
from protocol.group import invite
from protocol.parcels import Kind
from protocol.poll.count import Count
from protocol.poll.positions import full_length, hashed
from protocol.poll.votes import coin_key

FACTS = json.loads((FIXTURES / "format-1-group" / "facts.json").read_text())
STAYING = ["ann", "ben", "cat", "dan", "eve", "gus"]


@pytest.fixture
def homes(tmp_path):
    return copied("format-1-group", tmp_path)


def test_a_home_of_format_1_opens_whole_and_saves_as_format_2(tmp_path):
    home = copied("format-1", tmp_path)
    assert Device(home).coin_key(b"group") == coin_key(bytes(range(32)), b"group")
    assert storage.load(home / "edge.json", Stored) == Stored(bytes(32), 4001)
    state = State.load(home)
    group, notes = state.group, state.notes
    assert [member.name for member in group.members.values()] == NAMES[:5]
    assert (group.name, group.keeper, group.threshold) == ("simulation", state.id, 4)
    assert group.id.hex() == "56c999a732ba13955afc22ac4682c0d525ca7448f77b0ce9ae8f9b4dfe292891"
    assert notes.hints == dict.fromkeys(group.members, ("/memory",))
    assert [state.standing(id).value for id in list(group.members)[1:]] == [0.6] * 4
    assert list(notes.invites.values()) == [604800]
    assert set(notes.known) == {f"org.example.app{n}" for n in (0, 1, 2, 3, 4, 5, 7, 9, 10)}
    assert (home / "group.json").read_bytes() == (FIXTURES / "format-1/group.json").read_bytes()
    state.note()
    assert storage.format_of(home / "group.json") == 2
    assert State.load(home).kept() == state.kept()


def test_every_member_keeps_its_key_its_group_and_its_standings(homes):
    states = {name: State.load(homes / name) for name in FACTS["ids"]}
    assert {name: state.id.hex() for name, state in states.items()} == FACTS["ids"]
    assert {state.group.id.hex() for state in states.values()} == {FACTS["group"]}
    assert len({state.group.key for state in states.values()}) == 1
    assert states["ann"].standing(states["dan"].id).fixed == 0.9


def test_a_name_from_the_old_catalogue_names_its_hashed_position(homes, tmp_path):
    state, device, app = State.load(homes / "ben"), Device(tmp_path), FACTS["catalogue"][0]
    count = Count(bytes(32), 6, full_length(device.directory), 0, 0, {hashed(app): 5})
    shown = results.present(state, device, count, "similarity", None, 10).recommendations
    assert [each.app for each in shown] == [app]


@pytest.mark.parametrize("order", [NAMES[:7], NAMES[:7][::-1]], ids=["founder first", "last"])
async def test_a_migrated_group_opens_its_log_counts_and_answers(autojump_clock, homes, order):
    async with empty_cluster(FACTS["written"]) as group:
        for name in order:
            state = await reopen(group, name, homes / name, consent=True)
            if "ann" not in group.online:
                assert outlook.of(state, group.now()).step is outlook.Step.UPGRADE
                with pytest.raises(NoCount, match="ann, the keeper, to upgrade"):
                    await group.recommend(name)
        for name in "ben", "gus":
            outcome = await group.recommend(name)
            assert (outcome.result["counted"], outcome.cohort) == (6, 6)
            assert listed(outcome) == right_answer(name, STAYING)
        await group.syncer("fay").visit()
    for name in STAYING:
        assert [
            member.name for member in State.load(homes / name).group.members.values()
        ] == STAYING
    assert group.states["ann"].group.key not in group.states["fay"].log.keyring
    assert not group.states["fay"].count


async def test_nobody_votes_or_answers_before_it_has_agreed(autojump_clock, homes):
    async with empty_cluster(FACTS["written"]) as group:
        for name in STAYING:
            await reopen(group, name, homes / name, consent=name != "cat")
        assert (await group.recommend("ben")).result["counted"] == 5
        await group.recommend("cat")
        await group.next_period()
        notes = State.load(homes / "cat").notes
        assert (notes.votes, notes.ballots) == (None, {})
        assert not group.states["ann"].mailbox.newest(Kind.BALLOT, group.id("cat"))
        group.states["cat"].note(consent=True)
        await group.settle()
        assert group.states["ann"].mailbox.newest(Kind.BALLOT, group.id("cat"))


@pytest.mark.parametrize("age", [limits.DAY, limits.WEEK + 60])
async def test_an_invite_that_the_release_printed_is_good_for_its_week(autojump_clock, homes, age):
    offer = invite.parse(FACTS["invite"])
    assert offer.code == FACTS["invite"]
    async with empty_cluster(FACTS["written"] + age) as group:
        ann = await reopen(group, "ann", homes / "ann")
        tap, hal = (await group._lives.begin("hal")).tap, group._lives.identities["hal"]
        application = offer.application(hal, "hal", group.now(), os.urandom)
        if age > limits.INVITE_LIFE:
            with pytest.raises(joining.TurnedDown):
                await joining.apply(hal, tap, offer, application, None, {})
            return
        await joining.apply(hal, tap, offer, application, homes / "hal", {})
        assert (await reopen(group, "hal", homes / "hal")).group.members == ann.group.members
        assert (ann.name(hal.id), invites.unspent(ann, 0)) == ("hal", {})


async def test_a_member_on_the_release_is_told_to_upgrade_and_named_once(autojump_clock, homes):
    join = bytes.fromhex("0193a44a6f696ec420") + bytes(33)
    async with empty_cluster(FACTS["written"]) as group:
        ann = await reopen(group, "ann", homes / "ann")
        await trio.sleep(1)
        group.node("ann").outside.notify = (said := []).append
        group._lives.identities["ben"] = State.load(homes / "ben").identity
        ben = (await group._lives.again("ben")).tap
        await ben.connect(ann.id, ["/memory"])
        ben.send(ann.id, wire.encode(version1.News(), 1))
        (location,) = wire.decode((await ben.receive())[1], version1.News, 1).locations
        assert "upgrade" in location.read(version1.Location, ann.id).addresses[-1]
        ben.send(ann.id, join)
        assert b"Upgrade ppmars" in (await ben.receive())[1]
        ben.send(ann.id, b"\3 from a later version")
        assert await ben.receive() == (ann.id, None)
        assert said == ["ben runs ppmars 0.1, and must upgrade."]

    # The release stores the advice in place of ann's address, and then upgrades.
    old = json.loads((path := homes / "ben" / "group.json").read_bytes())["data"]
    storage.save(path, old | {"news": [*old["news"][:3], [location]]})
    assert State.load(homes / "ben").notes.hints == {ann.id: ("/memory",)}
