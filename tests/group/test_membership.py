"""Joining, leaving, evicting, trust, and when a census is taken."""

import pytest
import trio
from groups import NAMES, USAGE, cluster, listed, right_answer

from peer.group import founder, joining
from peer.group.standing import Standing
from ppmars.errors import Failure
from protocol import invite, limits
from protocol.limits import Pace
from protocol.messages import Confirm, Reason
from sharing.keys import Identity

pytestmark = pytest.mark.usefixtures("small_batches")


async def phases(group, name="ann"):
    seen = []
    await group.recommend(name, progress=seen.append)
    return seen


def trust(group, judge, other):
    return group.node(judge).state.standing(group.id(other)).value


async def test_a_newcomer_is_counted_with_the_founder_gone(autojump_clock):
    async with cluster(6) as group:
        await group.join("gus", USAGE["gus"])
        await group.drop("ann")
        outcome = await group.recommend("gus")
        assert listed(outcome) == right_answer(group, "gus", NAMES[1:7])


async def test_a_census_is_taken_when_there_is_none_or_it_is_old_or_someone_joined(autojump_clock):
    async with cluster(6) as group:
        assert "census" in await phases(group)
        assert "census" not in await phases(group, "ben")
        group.advance(hours=11)
        assert "census" not in await phases(group)
        group.advance(hours=2)
        assert "census" in await phases(group)
        await group.join("gus", USAGE["gus"])
        assert "census" in await phases(group)


async def test_with_a_bare_quorum_the_old_catalogue_serves(autojump_clock):
    async with cluster(5) as group:
        await group.recommend("ann")
        group.advance(hours=13)
        await group.drop("eve")
        assert "census" not in await phases(group)


async def test_an_evicted_member_is_refused_by_all_who_have_the_roster(autojump_clock):
    async with cluster() as group:
        await group.recommend("gus")
        await group.drop("gus")
        await group.drop("fay")
        group.node("ann").evict([group.id("gus")])
        await trio.sleep(1)
        await group.drop("ann")
        await group.restart("fay")  # hears of it from the others
        await group.restart("gus")
        call = await group.node("gus").roll_call()
        assert not call.present
        assert call.causes[group.id("fay")] is Reason.STRANGER
        with pytest.raises(Failure, match="does not have us on its roster"):
            await group.recommend("gus")
        assert (await group.recommend("ben")).cohort == 5


async def test_only_the_founder_invites_and_evicts(autojump_clock):
    async with cluster(5) as group:
        with pytest.raises(Failure, match="Only the founder can evict. Ask ann"):
            group.node("ben").evict([group.id("cat")])
        with pytest.raises(Failure, match="Only the founder can invite"):
            founder.invite(group.node("ben").state, [], 0)


async def test_a_leaver_comes_off_the_roster_when_the_founder_returns(autojump_clock):
    async with cluster(6) as group:
        await group.drop("ann")
        group.node("fay").leaving = True
        await group.node("fay").roll_call()
        await group.drop("fay")
        await group.restart("ann")
        await trio.sleep(1)
        assert all(group.id("fay") not in group.node(name).group.members for name in NAMES[:5])


async def redeem(group, offer, name="new", identity=None):
    identity = identity or Identity()
    async with group._open(identity) as transport:
        return await joining.redeem(identity, transport, offer, name, None)


def invitation(group, age=0):
    ann = group.node("ann")
    return founder.invite(ann.state, ann.transport.addresses, ann.around.clock() - age)


async def test_an_invite_serves_one_key_within_a_week(autojump_clock):
    async with cluster(5) as group:
        offer, identity = invitation(group), Identity()
        await redeem(group, offer, identity=identity)
        again = await redeem(group, offer, identity=identity)  # its first welcome was lost
        assert len(again.group.members) == 6
        for spent in [offer, invitation(group, age=limits.INVITE_LIFE + 1)]:
            with pytest.raises(Failure, match="it was used, or is over a week old"):
                await redeem(group, spent)


async def test_a_full_group_refuses_and_a_taken_name_gets_a_number(autojump_clock, monkeypatch):
    async with cluster(5) as group:
        state = await redeem(group, invitation(group), "ben")
        assert state.group.members[state.identity.id].name == "ben-2"
        monkeypatch.setattr(limits, "MEMBERS", 6)
        with pytest.raises(Failure, match="full group"):
            await redeem(group, invitation(group))


async def test_any_typo_in_an_invite_is_reported_as_one(autojump_clock):
    async with cluster(5) as group:
        offer = invitation(group)
    code = offer.code
    assert invite.parse(f" {code[:50]}\n{code[50:]}\n") == offer
    for place, letter in enumerate(code):
        with pytest.raises(Failure, match="mistyped"):
            invite.parse(code[:place] + "ab"[letter == "a"] + code[place + 1 :])


async def test_trust_falls_on_a_dropout_and_recovers(autojump_clock):
    async with cluster() as group:
        await group.recommend("ann")
        before = trust(group, "ann", "cat")
        group.tap("cat").meddle = lambda _, m: None if isinstance(m, Confirm) else m
        await group.recommend("ann")
        assert 0 < trust(group, "ann", "cat") < before < trust(group, "ann", "dan")
        group.tap("cat").meddle = None
        for _ in range(3):
            assert (await group.recommend("ann")).cohort == 7
        assert trust(group, "ann", "cat") >= before


def test_no_number_of_dropouts_shuts_a_member_out():
    standing = Standing()
    for _ in range(100):
        standing = standing.dropped_out()
    assert standing.value > 0
    assert standing.cheated().finished().value == 0


async def test_trust_picks_the_dealer_and_zero_keeps_a_member_out(autojump_clock):
    async with cluster() as group:
        ann = group.node("ann")
        ann.state.judge([group.id("eve")], lambda standing: standing.fixed_at(0.9))
        ann.state.judge([group.id("ben")], lambda standing: standing.fixed_at(0))
        assert group.requester("ann").dealer(list(ann.group.members)) == group.id("eve")
        outcome = await group.recommend("ann")
        assert listed(outcome) == right_answer(group, "ann", ["ann", *NAMES[2:7]])


async def test_past_the_rate_limit_comes_a_quick_refusal_that_passes(autojump_clock):
    async with cluster(5, pace=Pace(plans_a_minute=3)) as group:
        await group.recommend("ann")  # a census and a scoring
        await group.recommend("ann")
        with trio.fail_after(1), pytest.raises(Failure, match="past its limit"):
            await group.recommend("ann")
        assert (await group.recommend("ben")).cohort == 5
        await trio.sleep(60)
        assert (await group.recommend("ann")).cohort == 5


async def test_a_node_holds_only_so_many_rounds(autojump_clock):
    async def ask(name):
        try:
            await group.recommend(name)
        except Failure as failure:
            failures.append(str(failure))

    failures = []
    async with cluster(5, pace=Pace(rounds=1)) as group:
        await group.recommend("ann")
        async with trio.open_nursery() as nursery:
            for name in NAMES[:5]:
                nursery.start_soon(ask, name)
    assert failures
    assert all("past its limit" in failure for failure in failures)


async def test_nodes_reconnect_by_themselves(autojump_clock):
    async with cluster(5) as group, trio.open_nursery() as nursery:
        nursery.start_soon(group.node("ann").tend)
        await trio.sleep(1)
        group.tap("ann").drop(group.id("ben"))
        assert not group.node("ann").linked(group.id("ben"))
        await trio.sleep(15)
        assert group.node("ann").linked(group.id("ben"))
        nursery.cancel_scope.cancel()
