"""The poll on running nodes: whoever fails at whichever step, and whoever has been away."""

import pytest
import trio
from groups import APPS, NAMES, SEED, USAGE, cluster, listed, right_answer
from mishaps import FAULTS, strike, withhold

from peer.group import keeper
from peer.group.state import SMALL
from peer.recommending.results import Stage
from peer.service.actions import NoCount
from protocol.limits import Pace
from protocol.messages import Offer, Want
from protocol.parcels import Kind
from simulation import EDGE, open_cluster
from simulation.harness import clear

EVERYONE = NAMES[:6]
STEPS = [
    *(("ann", kind) for kind in (Kind.ENTRY, Kind.NOTICE, Kind.BALLOT, Kind.RELEASE)),
    *(("cat", kind) for kind in (Offer, Want, Kind.BALLOT, Kind.RELEASE)),
    *((EDGE, kind) for kind in (Offer, Want)),
]


def case(value):
    return getattr(value, "name", getattr(value, "__name__", value))


async def visits(group, names, rounds=2):
    for name in names * rounds:
        await group.syncer(name).visit(last=True)


def counts(group, names):
    return {(count := group.states[name].count) and count.result for name in names}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("name", "kind"), STEPS, ids=case)
async def test_the_poll_outlives_a_failure_at_each_step(
    autojump_clock, monkeypatch, name, kind, fault
):
    """Only the keeper is needed for a first count. Whoever failed catches up once it is back."""
    async with cluster(6) as group:
        async with trio.open_nursery() as nursery:
            struck = strike(group, nursery, name, kind, fault)
            if kind is Kind.RELEASE:  # or the other seats might open the count first
                withhold(monkeypatch, lambda id: id != group.id(name) and not struck.is_set())
            try:
                with trio.fail_after(60):
                    assert (await group.recommend("dan")).result["counted"] >= 5
            except NoCount as failure:
                assert name == "ann", failure
                assert "ann" in str(failure)
        assert struck.is_set()
        await group.restart(name)
        outcome = await group.recommend("dan")
        voters = group.states["dan"].counted.voters
        counted = [member for member in EVERYONE if group.id(member) in voters]
        assert {*counted, name} >= {*EVERYONE}
        if counted == EVERYONE:
            assert listed(outcome) == right_answer("dan", EVERYONE)
        await visits(group, EVERYONE, rounds=1)
        assert len(counts(group, EVERYONE)) == 1


async def test_a_group_needs_no_edge(autojump_clock):
    async with cluster(6) as group:
        await group.drop(EDGE)
        keeper.choose_edges(group.states["ann"], {}, group.now())
        await group.settle()
        outcome = await group.recommend("fay")
        assert (outcome.result["edge"], listed(outcome)) == ("local", right_answer("fay", EVERYONE))


@pytest.mark.parametrize("go_between", [EDGE, "fay"])
async def test_no_two_members_need_meet_if_one_party_stays(autojump_clock, go_between):
    travellers = EVERYONE[:5]
    async with cluster(6) as group:
        for name in {EDGE, *EVERYONE} - {go_between}:
            await group.drop(name)
        group.advance(hours=2)
        for name in travellers * 5:
            await group.restart(name)
            await group.syncer(name).visit(last=True)
            await group.drop(name)
        assert len(found := counts(group, travellers)) == 1
        assert None not in found


@pytest.mark.parametrize("source", [EDGE, "ben"])
async def test_a_member_catches_up_after_many_entries_and_keys(autojump_clock, source):
    """Far more entries than a mailbox keeps out of order, and several changes of key."""
    async with cluster(7) as group:
        await group.recommend("fay")
        await group.drop("fay")
        ann = group.states["ann"]
        for number in range(6):
            await group.join(guest := f"guest{number}", {})
            await group.drop(guest)
            keeper.evict(ann, group.id(guest), group.now())
            for port in range(5):
                keeper.choose_edges(ann, {group.id(EDGE): [f"/memory/{port}"]}, group.now())
        keeper.evict(ann, group.id("gus"), group.now())
        await group.next_period()
        await visits(group, ["ann", "ben"])
        for name in set(group.online) - {source}:
            await group.drop(name)
        await group.restart("fay")
        fay = group.states["fay"]
        assert ann.group.number > 45
        assert (fay.group.head, fay.count) == (ann.group.head, ann.count)


async def test_a_requester_that_carries_no_cards_gets_the_first_count(autojump_clock):
    usage = {f"m{n}": USAGE[NAMES[n % len(NAMES)]] for n in range(SMALL + 2)}
    last = list(usage)[-1]
    async with open_cluster(usage, seed=SEED, pace=Pace()) as group:
        assert Kind.CARD not in group.states[last].mailbox.rules.kinds
        with trio.fail_after(1):
            outcome = await group.recommend(last)
        assert outcome.result["counted"] == outcome.cohort == len(usage)
        right = clear.recommend(usage, last, seed=SEED)[:10]
        assert listed(outcome) == [(app, round(score, 4)) for app, score in right]
        assert group.states[last].mailbox.latest(Kind.CARD).keys() == {group.id(last)}


async def test_a_request_waits_for_nothing_that_cannot_come(autojump_clock):
    async def is_quick(name):
        with trio.fail_after(1):
            await group.recommend(name, progress=(stages := []).append)
        return Stage.COUNT not in stages

    async with cluster(6) as group:
        await is_quick("ben")
        assert await is_quick("cat"), "the count is up to date"
        await group.join("gus", {APPS[0]: 1})
        await group.settle()
        assert await is_quick("gus"), "a newcomer lacks a batch"
        await group.drop("ann")
        await group.next_period()
        assert await is_quick("ben"), "the keeper is away"


async def test_a_first_request_with_too_few_online_says_so_at_once(autojump_clock):
    async with cluster(6) as group:
        for name in "dan", "eve", "fay":
            await group.drop(name)
        with trio.fail_after(1), pytest.raises(NoCount, match="1 more to vote: dan, eve, fay"):
            await group.recommend("ben")


async def test_a_seat_that_withholds_its_release_is_waited_for_once(autojump_clock, monkeypatch):
    async with cluster(4) as group:
        withhold(monkeypatch, group.id("cat").__eq__)
        for patience in 10, 1:
            with trio.fail_after(patience), pytest.raises(NoCount, match="the count: cat"):
                await group.recommend("ben")


async def test_a_bug_in_a_duty_is_reported_once_and_the_node_goes_on(
    autojump_clock, monkeypatch, caplog
):
    async with cluster(5) as group:
        group.node("ann").outside.notify = (said := []).append
        with monkeypatch.context() as patch:
            patch.setattr(keeper, "keep_members", lambda *_: 1 / 0)
            group.states["ben"].note(hurry=True)
            await visits(group, ["ben", "ann"])
            await trio.sleep(1)
        assert listed(await group.recommend("ben")) == right_answer("ben", NAMES[:5])
    assert len(said) == caplog.text.count("ZeroDivisionError:") == 1
    caplog.clear()


async def test_nodes_reconnect_by_themselves(autojump_clock):
    async with cluster(5) as group, trio.open_nursery() as nursery:
        nursery.start_soon(group.syncer("ann").tend)
        await trio.sleep(1)
        group.tap("ann").drop(group.id("ben"))
        assert not group.node("ann").linked(group.id("ben"))
        await trio.sleep(15)
        assert group.node("ann").linked(group.id("ben"))
        nursery.cancel_scope.cancel()
