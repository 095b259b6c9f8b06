"""Every role is killed, frozen or restarted at every message that it sends."""

import pytest
import trio
from groups import NAMES, cluster, listed, right_answer

from ppmars.errors import Failure
from protocol.messages import (
    Batch,
    Checksum,
    Collect,
    Confirm,
    Echo,
    Knock,
    Order,
    Pile,
    Present,
    Proceed,
    Product,
    Propose,
    RollCall,
    Swap,
    Upload,
)
from simulation import EDGE

pytestmark = pytest.mark.usefixtures("small_batches")

REQUESTER, DEALER, HOLDER = "ann", "ben", "cat"
EVERYONE = NAMES[:7]
CENSUS = [Present, Swap, Confirm, Checksum, Batch]
SCORING = [Present, Knock, Swap, Confirm, Upload]

MOMENTS = [
    *((HOLDER, "census", kind) for kind in CENSUS),
    *((DEALER, "census", kind) for kind in [Present, Swap, Confirm, Checksum, Pile]),
    *((member, "scoring", kind) for member in (HOLDER, DEALER) for kind in SCORING),
    *((EDGE, "scoring", kind) for kind in [Echo, Collect, Product]),
]


def case(value):
    return getattr(value, "__name__", value)


async def prepare(group, purpose):
    ann = group.node(REQUESTER)
    ann.state.judge([group.id(DEALER)], lambda standing: standing.fixed_at(1.0))
    if purpose == "scoring":
        await group.recommend(REQUESTER)
        for name in EVERYONE:
            group.tap(name).drop(group.id(EDGE))


def strike(group, nursery, name, kind, fault):
    """The party fails as it is about to send its first message of that kind."""
    tap, struck = group.tap(name), trio.Event()

    def meddle(recipient, message):
        if not isinstance(message, kind):
            return message
        tap.frozen = True
        struck.set()
        if fault != "frozen":
            nursery.start_soon(group.drop if fault == "killed" else group.restart, name)
        return None

    tap.meddle = meddle
    return struck


@pytest.mark.parametrize("fault", ["killed", "frozen", "restarted"])
@pytest.mark.parametrize(("name", "purpose", "kind"), MOMENTS, ids=case)
async def test_the_request_finishes_without_the_party(autojump_clock, name, purpose, kind, fault):
    async with cluster() as group, trio.open_nursery() as nursery:
        await prepare(group, purpose)
        struck = strike(group, nursery, name, kind, fault)
        with trio.fail_after(10):
            outcome = await group.recommend(REQUESTER)
        assert struck.is_set()
        is_back = fault == "restarted" and outcome.cohort == len(EVERYONE)
        cohort = [member for member in EVERYONE if member != name or is_back]
        assert outcome.cohort == len(cohort)
        assert listed(outcome) == right_answer(group, REQUESTER, cohort)
        assert (outcome.result["edge"] == "local") == (name == EDGE)


@pytest.mark.parametrize("fault", ["killed", "frozen"])
@pytest.mark.parametrize("kind", [RollCall, Propose, Proceed, Swap, Order, Upload], ids=case)
async def test_a_requester_that_fails_leaves_nothing_behind(autojump_clock, kind, fault):
    async with cluster() as group, trio.open_nursery() as nursery:
        await prepare(group, "census" if kind is Proceed else "scoring")
        struck = strike(group, nursery, REQUESTER, kind, fault)
        async with trio.open_nursery() as asking:
            asking.start_soon(group.recommend, REQUESTER)
            await struck.wait()
            asking.cancel_scope.cancel()
        outcome = await group.recommend("dan")
        assert listed(outcome) == right_answer(group, "dan", EVERYONE[1:])
        await trio.sleep(60)
        assert not any(group.node(name).holding.rounds for name in EVERYONE[1:])


async def test_a_slow_member_is_waited_for_and_a_slower_one_is_not(autojump_clock):
    async with cluster() as group, trio.open_nursery() as nursery:
        await group.recommend(REQUESTER)
        tap = group.tap(HOLDER)
        send = tap.send

        async def later(delay, peer, frame):
            await trio.sleep(delay)
            send(peer, frame)

        for delay, cohort in [(0.8, EVERYONE), (3, [n for n in EVERYONE if n != HOLDER])]:
            tap.send = lambda *sent, delay=delay: nursery.start_soon(later, delay, *sent) or True
            outcome = await group.recommend(REQUESTER)
            assert listed(outcome) == right_answer(group, REQUESTER, cohort)


async def test_too_few_online_is_said_in_numbers(autojump_clock):
    async with cluster(5) as group:
        await group.drop("dan")
        await group.drop("eve")
        with pytest.raises(Failure, match="3 of the 5 needed are online.*(dan|eve) did not answer"):
            await group.recommend(REQUESTER)


async def test_a_dropout_that_breaks_the_quorum_is_named(autojump_clock):
    async with cluster(5) as group, trio.open_nursery() as nursery:
        await group.recommend(REQUESTER)
        await group.drop("eve")
        strike(group, nursery, HOLDER, Upload, "frozen")
        with pytest.raises(Failure, match="3 of the 4 needed.*cat sent the edge nothing"):
            await group.recommend(REQUESTER)


async def test_everyone_asks_at_once_before_there_is_a_catalogue(autojump_clock):
    async def ask(name):
        assert (await group.recommend(name)).cohort == 7

    async with cluster() as group, trio.open_nursery() as nursery:
        for name in EVERYONE:
            nursery.start_soon(ask, name)


async def test_a_member_that_cannot_reach_the_edge_stays_in_the_cohort(autojump_clock):
    async with cluster() as group:
        group.tap(HOLDER).meddle = lambda to, message: None if to == group.id(EDGE) else message
        outcome = await group.recommend(REQUESTER)
        assert (outcome.cohort, outcome.result["edge"]) == (7, "local")


async def test_a_member_whose_usage_cannot_be_read_is_left_out(autojump_clock):
    def damaged():
        raise Failure("damaged")

    async with cluster() as group:
        group.devices[HOLDER].profile = damaged
        assert (await group.recommend(REQUESTER)).cohort == 6


async def test_links_that_sleep_has_cut_cost_no_member_and_no_edge(autojump_clock):
    async with cluster() as group:
        await group.recommend(REQUESTER)
        tap = group.tap(REQUESTER)
        cut, drop = {group.id(HOLDER), group.id(EDGE)}, tap.drop
        tap.meddle = lambda to, message: None if to in cut else message
        tap.drop = lambda peer: (cut.discard(peer), drop(peer))
        outcome = await group.recommend(REQUESTER)
        assert outcome.cohort == 7
        assert outcome.result["edge"] != "local"
