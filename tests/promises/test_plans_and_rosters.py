"""The checks that a member makes on a plan, a roster, a catalogue and an invite."""

import pytest
from msgspec.structs import replace
from promises.scene import MAPS, OTHERS, USAGE
from protocol.documents import Location, Member, Plan, Purpose, Roster

from peer.group import founder
from protocol import limits
from protocol.messages import (
    Confirm,
    Decline,
    Join,
    News,
    Propose,
    Reason,
    Refused,
    RollCall,
    Swap,
)
from protocol.wire import sign
from sharing.keys import Identity

ALL = list(USAGE)
SCORING = {"purpose": Purpose.SCORING, "holders": ALL}


async def verdict(group, signed, sender="ann"):
    """Cat's reasons for refusing a plan."""
    await group.propose(signed, ["cat"], sender)
    reasons = [decline.reason for decline in group.heard(sender, Decline, "cat")]
    assert bool(reasons) != bool(group.node("cat").holding.rounds)
    return reasons


async def evict(group, name):
    group.node("ann").evict([group.id(name)])
    await group.node("ann").roll_call()
    group.forget()


@pytest.mark.parametrize("plan", [{}, {"holders": OTHERS[:4]}, SCORING])
async def test_a_sound_plan_is_accepted(autojump_clock, group, plan):
    assert await verdict(group, group.round(**plan).signed) == []


BAD_PLANS = {
    "a tallier who names itself dealer": {"dealer": "ann"},
    "a tallier who is dealer and holder": {"dealer": "ann", "holders": ALL},
    "a tallier who is a holder": {"holders": ALL},
    "fewer holders than the quorum": {"holders": OTHERS[:3]},
    "a dealer who is no holder": {"holders": OTHERS[1:]},
    "a plan without its recipient": {"holders": ["ben", "dan", "eve", "fay"]},
    "a census with no sealing key": {"sealing_key": None},
    "a census with an edge": {"edge": (bytes(32), ())},
    "scoring with no edge, which would pass for a census": SCORING
    | {"edge": (None, ()), "sealing_key": bytes(range(32))},
    "scoring dealt by the requester": SCORING | {"dealer": "ann"},
    "scoring without the requester's zeros": SCORING | {"holders": OTHERS},
}


@pytest.mark.parametrize("name", BAD_PLANS)
async def test_a_bad_plan_is_refused(autojump_clock, group, name):
    assert await verdict(group, group.round(**BAD_PLANS[name]).signed) == [Reason.BAD_PLAN]


async def test_scoring_without_a_catalogue_does_not_pass_for_a_census(autojump_clock, new_group):
    round = new_group.round(**SCORING, sealing_key=bytes(range(32)))
    assert await verdict(new_group, round.signed) == [Reason.BAD_PLAN]


@pytest.mark.parametrize("holders", [OTHERS[:3], OTHERS])
async def test_holders_past_the_end_of_the_roster_are_refused(autojump_clock, group, holders):
    round = group.round(holders=holders)
    signed = group.resigned("ann", round.signed, Plan, holders=b"\1" + round.plan.holders)
    assert await verdict(group, signed) == [Reason.BAD_PLAN]


async def test_a_plan_for_another_group_is_refused(autojump_clock, group):
    signed = group.resigned("ann", group.round().signed, Plan, group=bytes(32))
    assert await verdict(group, signed) == [Reason.BAD_PLAN]


async def test_a_plan_under_an_older_roster_is_refused(autojump_clock, group):
    round = group.round(holders=OTHERS[:4])
    await evict(group, "gus")
    assert await verdict(group, round.signed) == [Reason.STALE]


async def test_a_plan_under_another_catalogue_is_refused(autojump_clock, group):
    round = group.round(**SCORING)
    group.publish([MAPS])
    assert await verdict(group, round.signed) == [Reason.STALE]


async def test_a_plan_counts_only_from_its_signer(autojump_clock, group):
    await group.propose(group.round(holders=OTHERS[:4]).signed, ["cat"], sender="gus")
    assert not group.node("cat").holding.rounds


async def test_a_finished_plan_cannot_be_run_again(autojump_clock, group):
    await group.ask()
    proposal = group.heard("cat", Propose)[0]
    group.forget()
    assert await verdict(group, proposal.plan) == [Reason.BAD_PLAN]


async def test_a_requester_holds_one_round_at_a_time_on_a_member(autojump_clock, group):
    for _ in range(3):
        await group.propose(group.round().signed, ["cat"])
    assert len(group.node("cat").holding.rounds) == 1


async def test_an_outsider_gets_no_round_and_no_news(autojump_clock, group):
    await evict(group, "gus")
    view = group.node("gus").group
    plan = group.sign("gus", group.round(holders=OTHERS[:4]).plan)
    for message in (
        Propose(plan.hash, plan),
        RollCall(bytes(32), replace(view.summary, catalogue=None)),
    ):
        replies = group.node("cat").receive(group.id("gus"), message, 0)
        assert replies == [(group.id("gus"), Decline(message.exchange, Reason.STRANGER))]
    before = group.node("cat").group.catalogue
    news = News(catalogue=group.catalogue("gus", [MAPS]))
    group.node("cat").receive(group.id("gus"), news, 0)
    assert group.node("cat").group.catalogue == before


async def test_shares_go_only_to_the_holders(autojump_clock, group):
    await group.propose(group.round(holders=OTHERS[:4]).signed, OTHERS[:4])
    assert len(group.heard("ann", Confirm)) == 4
    assert [name for name in group.cluster.online if group.heard(name, Swap)] == OTHERS[:4]


@pytest.mark.parametrize("trick", ["own signature", "founder's name", "old", "another group"])
async def test_a_forged_roster_is_not_taken(autojump_clock, group, trick):
    old = group.node("cat").group.signed_roster
    await evict(group, "fay")
    real = group.node("cat").group.signed_roster
    roster = real.peek(Roster)
    forged = replace(roster, version=99, members=(*roster.members, Member(bytes(32), "sock", 99)))
    offers = {
        "own signature": group.sign("gus", forged),
        "founder's name": replace(group.sign("gus", forged), signer=group.id("ann")),
        "old": old,
        "another group": group.sign("ann", replace(forged, group=bytes(32))),
    }
    await group.send("gus", "cat", News(offers[trick]))
    assert group.node("cat").group.signed_roster == real


@pytest.mark.parametrize(
    ("changes", "taken"),
    [({}, True), ({"made": 1}, False), ({"made": 2**40}, False), ({"group": bytes(32)}, False)],
)
async def test_a_catalogue_must_be_newer_of_this_group_and_not_from_the_future(
    autojump_clock, group, changes, taken
):
    await group.send("gus", "cat", News(catalogue=group.catalogue("gus", [MAPS], **changes)))
    assert (group.node("cat").group.catalogue.apps == (MAPS,)) == taken


async def test_nobody_can_leave_in_anothers_name(autojump_clock, group):
    forged = replace(group.sign("gus", Location(2**40, (), True)), signer=group.id("cat"))
    await group.send("gus", "ann", News(locations=(forged,)))
    assert group.id("cat") in group.node("ann").group.members


@pytest.mark.parametrize("trick", ["used", "expired", "guessed"])
async def test_an_invite_admits_one_member_within_a_week(autojump_clock, group, trick):
    state = group.node("ann").state

    def redeem(token, now):
        newcomer = Identity()
        join = Join(bytes(32), token, "hal", sign(newcomer, Location(1, ())))
        founder.admit(state, newcomer.id, join, now)

    now = group.node("ann").around.clock()
    first, second = (founder.invite(state, [], now).token for _ in range(2))
    redeem(first, now)
    token = {"used": first, "expired": second, "guessed": bytes(16)}[trick]
    with pytest.raises(Refused):
        redeem(token, now + limits.INVITE_LIFE + 1 if trick == "expired" else now)
    assert len(state.group.members) == len(USAGE) + 1
