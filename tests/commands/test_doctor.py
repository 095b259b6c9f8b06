"""`peer doctor` names the real cause."""

import errno
import json
import os
import shutil
import time

import psutil
from groups import cluster

from peer.service import doctor
from peer.service.requests import GetSnapshot
from peer.service.session import Session
from ppmars import channel
from ppmars_transport.discovery import Discovery
from protocol.limits import DAY, Pace


async def details(group, name, check):
    session = Session("club", group.syncer(name), Discovery())
    snapshot = await session.perform(GetSnapshot("club"), print)
    return [(f.status, f.detail) for f in doctor._online(snapshot) if f.check == check]


def full(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def checks(family, name):
    found = json.loads(family.run(name, "peer", "doctor", "--json")[1])["checks"]
    return [each["detail"] for each in found if each["status"] == "problem"]


async def test_a_wrong_clock_is_named_and_stops_nothing(autojump_clock):
    async with cluster(5) as group:
        assert await details(group, "ann", "clock") == []
        group.node("cat").outside.clock = lambda: group.now() - 2 * DAY
        assert (await group.recommend("ann")).cohort == 5
        ((status, detail),) = await details(group, "ann", "clock")
        assert (status, detail[:26]) == ("note", "cat's clock is 48 h behind")
        ((status, detail),) = await details(group, "cat", "clock")
        assert (status, detail[:25]) == ("problem", "Your clock is 48 h behind")


async def test_a_member_past_its_rate_limit_is_named(autojump_clock):
    async with cluster(5, pace=Pace(plans_a_minute=2)) as group:
        assert [(await group.recommend("ann")).cohort for _ in range(3)] == [5, 5, 0]
        assert ("note", "ben is past its limit of requests.") in await details(
            group, "ann", "member"
        )


async def test_a_member_whose_disk_is_full_is_named(autojump_clock, monkeypatch):
    async with cluster(5) as group:
        monkeypatch.setattr(group.states["eve"], "_save", full)
        assert (await group.recommend("ann")).cohort == 4
        ((_, detail),) = await details(group, "ann", "member")
        assert detail.startswith("eve cannot read or write")
        assert ("problem", "[Errno 28] No space left on device") in await details(
            group, "eve", "node"
        )


def test_our_own_full_disk_is_found_and_a_command_that_fails_changes_nothing(six, monkeypatch):
    six.peer("ann", "profile")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert any("No space left" in detail for detail in checks(six, "ann"))
        assert "group.json: No space left" in six.error("ann", "evict", "fay")
    assert six.status("ann")["members"] == 6
    assert not any("No space left" in detail for detail in checks(six, "ann"))


def test_one_home_on_two_machines_is_noticed(six):
    shutil.copytree(six.home("ben"), six.home("twin"))
    six.edge()
    six.join("ben")
    six.online("ben")
    assert checks(six, "ben") == []
    time.sleep(3)  # parcels are dated in seconds
    six.sync("twin")
    assert any("A copy of this home" in detail for detail in checks(six, "ben"))


def test_leaving_while_the_node_is_suspended_changes_nothing(six, monkeypatch):
    six.join("ben")
    six.online("ben")
    node = psutil.Process(six.running["ben"].pid)
    node.suspend()
    with monkeypatch.context() as patch:
        patch.setattr(channel, "PATIENCE", 0.5)
        assert "does not answer" in six.error("ben", "leave", "--yes")
    node.resume()
    assert six.status("ben")["members"] == 6
    assert not six.state("ben").notes.left
