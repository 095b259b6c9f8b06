"""Every role is killed, frozen or restarted at every message of scoring that it sends."""

import pytest
import trio
from groups import NAMES, cluster, listed, right_answer
from mishaps import FAULTS, strike

from peer.recommending.results import Stage
from ppmars.errors import Failure
from protocol.messages import (
    Collect,
    Confirm,
    Echo,
    Knock,
    Order,
    Present,
    Product,
    Propose,
    RollCall,
    Swap,
    Upload,
)
from simulation import EDGE

REQUESTER, DEALER, HOLDER = "ann", "ben", "cat"
EVERYONE = NAMES[:6]
SCORING = [Present, Knock, Swap, Confirm, Upload]
MOMENTS = [
    *((member, kind) for member in (HOLDER, DEALER) for kind in SCORING),
    *((EDGE, kind) for kind in [Present, Echo, Collect, Product]),
]


def case(value):
    return getattr(value, "__name__", value)


def without(name):
    return [member for member in EVERYONE if member != name]


def is_right(outcome, online, requester=REQUESTER):
    right = right_answer(requester, EVERYONE, online)
    return (outcome.cohort, listed(outcome)) == (len(online), right)


async def prepare(group):
    """The dealer is known, and all must knock at the edge."""
    group.states[REQUESTER].judge([group.id(DEALER)], lambda standing: standing.fixed_at(1.0))
    await trio.sleep(1)
    for name in EVERYONE:
        group.tap(name).drop(group.id(EDGE))
    await trio.sleep(1)


@pytest.mark.parametrize(("name", "kind"), MOMENTS, ids=case)
async def test_the_request_finishes_without_the_party(autojump_clock, name, kind):
    async with cluster(6) as group:
        await group.recommend(REQUESTER)
        for fault in FAULTS:
            await prepare(group)
            async with trio.open_nursery() as nursery:
                struck = strike(group, nursery, name, kind, fault)
                with trio.fail_after(12):
                    outcome = await group.recommend(REQUESTER)
            assert struck.is_set(), fault
            may_be_back = fault == "restarted"
            is_back = may_be_back and outcome.cohort == len(EVERYONE)
            assert is_right(outcome, EVERYONE if is_back else without(name)), fault
            assert may_be_back or (outcome.result["edge"] == "local") == (name == EDGE), fault
            await group.restart(name)


@pytest.mark.parametrize("kind", [RollCall, Propose, Swap, Order, Upload], ids=case)
async def test_a_requester_that_fails_leaves_nothing_behind(autojump_clock, kind):
    async with cluster(6) as group, trio.open_nursery() as nursery:
        await group.recommend(REQUESTER)
        for fault in "killed", "frozen":
            await prepare(group)
            struck = strike(group, nursery, REQUESTER, kind, fault)
            async with trio.open_nursery() as asking:
                asking.start_soon(group.recommend, REQUESTER)
                await struck.wait()
                asking.cancel_scope.cancel()
            assert is_right(await group.recommend("dan"), without(REQUESTER), "dan")
            await trio.sleep(60)
            assert not any(group.node(name).answering.rounds for name in without(REQUESTER))
            await group.restart(REQUESTER)


async def test_a_slow_member_is_waited_for_and_a_slower_one_is_not(autojump_clock):
    async with cluster(6) as group, trio.open_nursery() as nursery:
        await group.recommend(REQUESTER)
        tap = group.tap(HOLDER)
        send = tap.send

        async def later(delay, peer, frame):
            await trio.sleep(delay)
            send(peer, frame)

        for delay, online in [(0.8, EVERYONE), (3, without(HOLDER))]:
            tap.send = lambda *sent, delay=delay: nursery.start_soon(later, delay, *sent) or True
            assert is_right(await group.recommend(REQUESTER), online)


async def test_with_too_few_online_the_last_lift_serves_or_none(autojump_clock):
    async with cluster(6) as group:
        before = await group.recommend(REQUESTER)
        for name in EVERYONE[3:]:
            await group.drop(name)
        after, never = await group.recommend(REQUESTER), await group.recommend("ben")
        assert (after.cohort, listed(after)) == (0, listed(before))
        assert after.result["scored_at"] == before.result["scored_at"]
        assert listed(never) == right_answer("ben", EVERYONE, ["ben"])
        assert never.result["scored_at"] is None


async def test_a_dropout_that_breaks_the_quorum_is_named(autojump_clock):
    async with cluster(4) as group, trio.open_nursery() as nursery:
        before, said = await group.recommend(REQUESTER), []
        group.node(REQUESTER).outside.notify = said.append
        strike(group, nursery, HOLDER, Upload, "frozen")
        after = await group.recommend(REQUESTER)
        assert (after.cohort, listed(after)) == (0, listed(before))
        assert said == ["cat sent the edge nothing; planning again."]


async def test_everyone_asks_at_once_before_there_is_a_count(autojump_clock):
    async def ask(name):
        assert is_right(await group.recommend(name), EVERYONE, name)

    async with cluster(6) as group, trio.open_nursery() as nursery:
        for name in EVERYONE:
            nursery.start_soon(ask, name)


async def test_a_member_that_cannot_reach_the_edge_stays_in_the_cohort(autojump_clock):
    async with cluster(6) as group:
        connect = (tap := group.tap(HOLDER)).connect
        tap.connect = lambda peer, at: connect(peer, () if peer == group.id(EDGE) else at)
        await prepare(group)
        outcome = await group.recommend(REQUESTER)
        assert is_right(outcome, EVERYONE)
        assert outcome.result["edge"] == "local"


async def test_a_member_whose_usage_cannot_be_read_says_so_and_stops_nobody(autojump_clock):
    def damaged():
        raise Failure("The usage is damaged.")

    async with cluster(6) as group:
        group.devices[HOLDER].profile = damaged
        group.node(HOLDER).outside.notify = (said := []).append
        assert (await group.recommend(REQUESTER)).result["counted"] == 5
        assert said == ["The usage is damaged."]


async def test_links_that_sleep_has_cut_cost_no_member_and_no_edge(autojump_clock):
    async with cluster(6) as group:
        await group.recommend(REQUESTER)
        tap = group.tap(REQUESTER)
        cut, drop = {group.id(HOLDER), group.id(EDGE)}, tap.drop
        tap.meddle = lambda to, message: None if to in cut else message
        tap.drop = lambda peer: (cut.discard(peer), drop(peer))
        outcome = await group.recommend(REQUESTER)
        assert is_right(outcome, EVERYONE)
        assert outcome.result["edge"] != "local"


async def test_a_frozen_member_is_waited_for_once_in_a_request(autojump_clock):
    async with cluster(6) as group:
        await group.recommend(REQUESTER)
        group.advance(hours=28 * 24)
        group.tap(HOLDER).frozen, stages = True, []
        with trio.fail_after(10):
            assert (await group.recommend(REQUESTER, progress=stages.append)).cohort == 5
        assert stages.count(Stage.CEREMONY) == 1
