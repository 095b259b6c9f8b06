"""Joining, leaving, evicting, standing, and the limits on requests."""

import errno
import itertools
import os

import pytest
import trio
from groups import NAMES, SEED, USAGE, cluster, listed, right_answer

from peer.group import joining, keeper
from peer.group.standing import Standing
from ppmars.errors import Failure
from protocol import limits
from protocol.group import invite
from protocol.limits import Pace
from protocol.messages import Confirm, Reason
from simulation import EDGE, open_cluster

NUMBERS = itertools.count()


def standing(group, judge, other):
    return group.states[judge].standing(group.id(other)).value


async def test_a_newcomer_asks_and_scores_with_the_keeper_gone(autojump_clock):
    async with cluster(6) as group:
        await group.recommend("ann")
        await group.join("gus", USAGE["gus"])
        await group.drop("ann")
        outcome = await group.recommend("gus")
        assert (outcome.cohort, outcome.result["counted"]) == (6, 6)
        assert outcome.apps
        assert not set(outcome.apps) & USAGE["gus"].keys()


async def test_three_newcomers_are_counted_together(autojump_clock):
    async with cluster(6) as group:
        await group.recommend("ann")
        for name, counted in ("gus", 6), ("hal", 6), ("ida", 9):
            await group.join(name, USAGE[name])
            outcome = await group.recommend(name)
            assert outcome.result["counted"] == counted
        assert listed(outcome) == right_answer("ida", NAMES)


async def test_an_evicted_member_is_refused_by_all_who_have_the_entry(autojump_clock):
    async with cluster() as group:
        await group.recommend("gus")
        await group.drop("gus")
        await group.drop("fay")
        keeper.evict(group.states["ann"], group.id("gus"), group.now())
        await group.settle()
        await group.drop("ann")
        await group.restart("fay")  # hears of it from the others
        await group.restart("gus")
        call = await group.node("gus").roll_call(group.states["fay"].group.members)
        assert not call.present
        assert call.causes[group.id("fay")] is Reason.REMOVED
        assert group.syncer("gus").removed.is_set()
        assert group.states["fay"].group.key not in group.states["gus"].log.keyring
        assert (await group.recommend("ben")).cohort == 5


async def test_only_the_keeper_invites_and_evicts(autojump_clock):
    async with cluster(5) as group:
        with pytest.raises(Failure, match="Only the keeper can evict. Ask ann"):
            keeper.evict(group.states["ben"], group.id("cat"), group.now())
        with pytest.raises(Failure, match="Only the keeper can invite"):
            keeper.make_invite(group.states["ben"], [], group.now())


async def test_a_leaver_is_removed_when_the_keeper_returns(autojump_clock):
    async with cluster(6) as group:
        await group.drop("ann")
        group.states["fay"].note(left=True)
        await group.syncer("fay").visit()
        await group.drop("fay")
        group.node("ben").outside.notify = (said := []).append
        await group.restart("ann")
        await trio.sleep(1)
        assert all(group.id("fay") not in group.states[name].group.members for name in NAMES[:5])
        assert said == ["fay is no longer in simulation."]


async def applicant(group):
    life = await group._lives.begin(name := f"applicant{next(NUMBERS)}")
    return group._lives.identities[name], life.tap


async def redeem(group, offer, name="new", who=None):
    identity, transport = who or await applicant(group)
    application = offer.application(identity, name, group.now(), os.urandom)
    return await joining.apply(identity, transport, offer, application, None, {})


def invitation(group, age=0):
    return keeper.make_invite(group.states["ann"], group.tap("ann").addresses, group.now() - age)


async def test_a_joiner_is_told_of_the_keepers_full_disk(autojump_clock, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    async with cluster(5) as group:
        await group.drop(EDGE)
        offer, who = invitation(group), await applicant(group)
        with monkeypatch.context() as patch:
            patch.setattr(group.states["ann"].mailbox, "put", full)
            with pytest.raises(joining.Unreachable, match="its disk may be full"):
                await redeem(group, offer, who=who)
        assert await redeem(group, offer, who=who)


async def test_asking_before_anyone_has_usage_delays_nothing(autojump_clock):
    async with open_cluster({name: {} for name in NAMES[:6]}, seed=SEED) as group:
        for _ in range(3):
            with pytest.raises(Failure, match="no count yet"):
                await group.recommend("ann")
        for name in NAMES[:6]:
            group.set_usage(name, USAGE[name])
        outcome = await group.recommend("ann")
        assert outcome.apps
        assert (outcome.result["counted"], outcome.cohort) == (6, 6)


async def test_an_invite_serves_one_key_within_a_week(autojump_clock):
    async with cluster(5) as group:
        offer, who = invitation(group), await applicant(group)
        assert await redeem(group, offer, who=who)
        assert await redeem(group, offer, who=who)  # its first welcome was lost
        for spent in [offer, invitation(group, age=limits.INVITE_LIFE + 1)]:
            with pytest.raises(joining.TurnedDown, match="it was used or is over a week old"):
                await redeem(group, spent)
        assert len(group.states["ann"].group.members) == 6


async def test_a_full_group_refuses_and_a_taken_name_gets_a_number(autojump_clock, monkeypatch):
    async with cluster(5) as group:
        state = await redeem(group, invitation(group), "ben")
        assert group.states["ann"].name(state.id) == "ben-2"
        monkeypatch.setattr(limits, "MEMBERS", 6)
        with pytest.raises(joining.TurnedDown, match="full"):
            await redeem(group, invitation(group))


async def test_any_typo_in_an_invite_is_reported_as_one(autojump_clock):
    async with cluster(5) as group:
        offer = invitation(group)
    code = offer.code
    assert invite.parse(f" {code[:50]}\n{code[50:]}\n") == offer
    for place, letter in enumerate(code):
        with pytest.raises(Failure, match="mistyped"):
            invite.parse(code[:place] + "ab"[letter == "a"] + code[place + 1 :])


async def test_standing_falls_on_a_dropout_and_recovers(autojump_clock):
    async with cluster(5) as group:
        await group.recommend("ann")
        before = standing(group, "ann", "cat")
        group.tap("cat").meddle = lambda _, m: None if isinstance(m, Confirm) else m
        await group.recommend("ann")
        assert 0 < standing(group, "ann", "cat") < before < standing(group, "ann", "dan")
        group.tap("cat").meddle = None
        for _ in range(3):
            assert (await group.recommend("ann")).cohort == 5
        assert standing(group, "ann", "cat") >= before


def test_no_number_of_dropouts_shuts_a_member_out():
    fallen = Standing()
    for _ in range(100):
        fallen = fallen.dropped_out()
    assert fallen.value > 0
    assert fallen.cheated().finished().value == 0


async def test_standing_picks_the_dealer_and_zero_keeps_a_member_out(autojump_clock):
    async with cluster() as group:
        ann = group.states["ann"]
        ann.judge([group.id("eve")], lambda old: old.fixed_at(0.9))
        ann.judge([group.id("ben")], lambda old: old.fixed_at(0))
        assert group.requester("ann").dealer(list(ann.group.members)) == group.id("eve")
        outcome = await group.recommend("ann")
        assert outcome.cohort == 6
        assert listed(outcome) == right_answer("ann", NAMES[:7], NAMES[2:7])


async def test_past_the_rate_limit_comes_a_quick_refusal_that_passes(autojump_clock):
    async with cluster(5, pace=Pace(plans_a_minute=2)) as group:
        group.node("ann").outside.notify = (said := []).append
        for cohort in 5, 5, 0:
            with trio.fail_after(1):
                assert (await group.recommend("ann")).cohort == cohort
        assert "is past its limit" in said[0]
        assert (await group.recommend("ben")).cohort == 5
        await trio.sleep(60)
        assert (await group.recommend("ann")).cohort == 5


async def test_a_node_holds_only_so_many_rounds(autojump_clock):
    said = []
    async with cluster(5, pace=Pace(rounds=1)) as group:
        await group.recommend("ann")
        async with trio.open_nursery() as nursery:
            for name in NAMES[:5]:
                group.node(name).outside.notify = said.append
                nursery.start_soon(group.recommend, name)
    assert any("is past its limit" in text for text in said)
