"""The checks that a member makes on a plan."""

import pytest
from msgspec.structs import replace
from promises.scene import ALL, OTHERS

from peer.group import keeper
from protocol.messages import Confirm, Decline, Propose, Reason, Swap
from protocol.scoring.documents import ScoringPlan, TrainingPlan
from protocol.wire import BadMessage


async def verdict(group, signed, sender="ann"):
    """Cat's reasons for refusing a plan."""
    group.forget()
    await group.propose(signed, ["cat"], sender)
    reasons = [decline.reason for decline in group.heard(sender, Decline, "cat")]
    assert bool(reasons) != (signed in [each.signed for each in group.node("cat").answering.rounds])
    return reasons


async def evict(group, name):
    keeper.evict(group.state("ann"), group.id(name), group.cluster.now())
    await group.cluster.settle()


def training(group, spare=0):
    apps = len(group.state("ann").count.catalogue)
    return group.plan(kind=TrainingPlan, permissions=(None,) * (apps + spare))


async def test_a_sound_plan_is_accepted(autojump_clock, group):
    for signed in group.plan(), group.plan(ALL[:4]), training(group):
        assert await verdict(group, signed) == []


async def test_a_bad_plan_is_refused(autojump_clock, group):
    def past_the_last_member(holders):
        signed = group.plan(holders)
        bits = b"\1" + signed.peek(ScoringPlan).holders
        return group.resigned("ann", signed, ScoringPlan, holders=bits)

    plans = {
        "fewer holders than the quorum": group.plan(ALL[:3]),
        "a dealer who is no holder": group.plan(["ann", *OTHERS[1:]]),
        "a plan without its recipient": group.plan(["ann", "ben", "dan", "eve"]),
        "dealt by the requester": group.plan(dealer="ann"),
        "without the requester's zeros": group.plan(OTHERS),
        "a quorum made up with nobody": past_the_last_member(ALL[:3]),
        "a holder who is nobody": past_the_last_member(ALL),
        "permissions for another catalogue": training(group, spare=1),
    }
    verdicts = {name: await verdict(group, signed) for name, signed in plans.items()}
    assert verdicts == {name: [Reason.BAD_PLAN] for name in plans}


async def test_nobody_answers_before_the_first_count(autojump_clock, new_group):
    assert await verdict(new_group, new_group.plan()) == [Reason.STALE]


async def test_a_plan_for_another_log_or_count_is_refused(autojump_clock, group):
    for other in "head", "count":
        assert await verdict(group, group.plan(**{other: bytes(32)})) == [Reason.STALE]


async def test_a_plan_from_before_an_eviction_is_refused(autojump_clock, group):
    signed = group.plan(ALL[:4])
    await evict(group, "gus")
    assert await verdict(group, signed) == [Reason.STALE]


async def test_a_plan_counts_only_from_its_signer_and_with_its_signature(autojump_clock, group):
    assert await verdict(group, group.plan(), sender="gus") == [Reason.BAD_PLAN]
    forged = replace(group.plan(), signature=group.plan().signature)
    with pytest.raises(BadMessage, match="signature"):
        group.node("cat").receive(group.id("ann"), Propose(forged.hash, forged), 0)


async def test_a_finished_plan_cannot_be_run_again(autojump_clock, group):
    await group.ask()
    assert await verdict(group, group.heard("cat", Propose)[0].plan) == [Reason.BAD_PLAN]


async def test_a_requester_holds_one_round_at_a_time_on_a_member(autojump_clock, group):
    for _ in range(3):
        await group.propose(group.plan(), ["cat"])
    assert len(group.node("cat").answering.rounds) == 1


async def test_someone_who_was_evicted_gets_no_round(autojump_clock, group):
    await evict(group, "gus")
    signed, gus = group.sign("gus", group.plan(ALL[:4]).peek(ScoringPlan)), group.id("gus")
    replies = group.node("cat").receive(gus, Propose(signed.hash, signed), 0)
    assert replies == [(gus, Decline(signed.hash, Reason.STRANGER))]


async def test_shares_go_only_to_the_holders(autojump_clock, group):
    await group.propose(group.plan(ALL[:4]), ALL[:4])
    assert all(group.heard("ann", Confirm, name) for name in OTHERS[:3])
    assert [name for name in group.cluster.online if group.heard(name, Swap)] == ALL[:4]
