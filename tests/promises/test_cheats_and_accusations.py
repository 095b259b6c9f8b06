"""In scoring, a bad share names its sender, and nobody's standing falls on another's word."""

import os

import pytest
import trio
from msgspec.structs import replace
from promises.scene import ALL, OTHERS, USAGE

from peer.group.standing import Standing
from protocol import wire
from protocol.messages import (
    Collect,
    Complain,
    Confirm,
    Decline,
    Echo,
    Knock,
    Order,
    Product,
    Propose,
    Reason,
    RollCall,
    Swap,
    Upload,
)
from protocol.scoring import ceremony
from protocol.scoring.documents import Confirmation, ScoringPlan, Share
from sharing import shamir
from simulation.harness.cluster import EDGE


def distrusted(group):
    """Everyone whom anyone trusts less than at the start, the dealer's head start aside."""
    return {
        name
        for judge in USAGE
        for name in USAGE
        if group.trust(name, judge) < (0.55 if (judge, name) == ("ann", "ben") else 0.5)
    }


def last_cohort(group):
    ids = {signed.signer for signed in group.heard(EDGE, Order)[-1].confirmations}
    return {name for name in USAGE if group.id(name) in ids}


def current_round(group, name):
    return group.round(group.heard(name, Propose)[-1].plan)


def deal(group, dealer, round):
    return dict(ceremony.deal(group.state(dealer).identity, round, os.urandom))


@pytest.mark.parametrize("cheat", ["ben", "cat"], ids=["the dealer", "a neighbour"])
async def test_a_changed_share_names_its_sender(autojump_clock, group, cheat):
    def changed(swap):
        return replace(swap, share=group.resigned(cheat, swap.share, Share, value=bytes(32)))

    group.meddle(cheat, Swap, changed, to="dan")
    await group.ask()
    assert group.trust(cheat) == group.trust(cheat, "dan") == 0
    assert distrusted(group) == {cheat}
    assert last_cohort(group) == USAGE.keys() - {cheat}
    assert (await group.ask()).cohort == len(USAGE) - 1


@pytest.mark.parametrize("trick", ["own commitment", "earlier plan"])
async def test_a_neighbour_cannot_pass_off_another_deal(autojump_clock, group, trick):
    await group.ask()
    old = group.heard("dan", Swap, "cat")[0].share.peek(Share)

    def passed_off(swap):
        round = current_round(group, "cat")
        own = deal(group, "cat", round)[group.id("cat")].share
        share = (
            own if trick == "own commitment" else group.sign("cat", replace(old, plan=round.hash))
        )
        return replace(swap, share=share)

    group.meddle("cat", Swap, passed_off, to="dan")
    await group.ask()
    assert group.trust("cat") == 0
    assert distrusted(group) == {"cat"}


async def test_a_dealer_who_deals_two_secrets_is_named(autojump_clock, group):
    def from_a_second_deal(swap):
        return deal(group, "ben", current_round(group, "ben"))[group.id("fay")]

    group.meddle("ben", Swap, from_a_second_deal, to="fay")
    await group.ask()
    assert group.trust("ben") == 0
    assert distrusted(group) == {"ben"}
    assert last_cohort(group) == USAGE.keys() - {"ben"}


async def test_a_dealer_who_commits_to_shares_of_no_one_secret_is_named(
    autojump_clock, group, monkeypatch
):
    def once(*arguments):
        monkeypatch.setattr(shamir, "split", split)
        return [*split(*arguments)[:-1], 0]

    split = shamir.split
    monkeypatch.setattr(shamir, "split", once)
    await group.ask()
    assert group.trust("ben") == 0
    assert distrusted(group) == {"ben"}


async def test_a_share_counts_only_from_the_holder_at_its_place(autojump_clock, group):
    round = group.round(group.plan())
    await group.propose(round.signed, ["dan"])
    for swap in deal(group, "ben", round).values():
        await group.send("ann", "dan", swap)
    assert not group.said("dan", Swap | Confirm | Complain)


@pytest.mark.parametrize("fault", ["another plan", "no key", "another signer"])
async def test_a_confirmation_that_does_not_fit_costs_only_its_sender(autojump_clock, group, fault):
    changes = {"another plan": {"plan": bytes(32)}, "no key": {"one_time_key": b""}}

    def unfit(confirm):
        signer = "gus" if fault == "another signer" else "cat"
        signed = group.resigned(
            signer, confirm.confirmation, Confirmation, **changes.get(fault, {})
        )
        return replace(confirm, confirmation=signed)

    group.meddle("cat", Confirm, unfit)
    await group.ask()
    assert len(group.heard(EDGE, Order)) == 1
    assert last_cohort(group) == USAGE.keys() - {"cat"}


@pytest.mark.parametrize(
    "evidence", ["none", "good shares", "altered", "earlier plan", "two", "two deals"]
)
async def test_an_accusation_lowers_nobodys_trust(autojump_clock, group, evidence):
    await group.ask()
    old = group.heard("dan", Swap, "cat")[0].share
    before = {name: group.trust(name) for name in OTHERS if name != "dan"}

    def accuse(confirm):
        shares = [s.share for s in group.heard("dan", Swap) if s.exchange == confirm.exchange]
        cats = next(share for share in shares if share.signer == group.id("cat"))
        altered = replace(cats, body=wire.encode(replace(cats.peek(Share), value=bytes(32))))
        shown = {
            "none": [],
            "good shares": shares,
            "altered": [altered],
            "earlier plan": [old],
            "two": shares[:2] * 2,
            "two deals": [share.peek(Share).commitment for share in (old, cats)],
        }
        return Complain(confirm.exchange, (group.id("cat"),), tuple(shown[evidence]))

    group.meddle("dan", Confirm, accuse)
    await group.ask()
    assert "dan" not in last_cohort(group)
    assert all(group.trust(name) >= value for name, value in before.items())


async def test_the_edges_word_lowers_nobodys_trust(autojump_clock, group):
    group.meddle(EDGE, Collect, lambda _: None, to="cat")
    await group.ask()
    assert "cat" not in last_cohort(group)
    assert not distrusted(group)


async def test_only_the_edge_can_deliver_the_product(autojump_clock, group):
    def false_product_first(order):
        group.node("gus").post([(group.id("ann"), Product(order.exchange, 0, b""))])
        return order

    group.meddle("ann", Order, false_product_first)
    assert (await group.ask()).cohort == len(USAGE)
    assert len(group.heard(EDGE, Order)) == 1


async def test_a_malformed_early_share_does_not_lower_its_recipients_trust(autojump_clock, group):
    def overtaken(proposal):
        """Gus has the plan first, and his link to Cat is quicker than Ann's."""
        group.tap("ann").meddle = None
        junk = Swap(proposal.exchange, group.sign("gus", Knock(bytes(32))))
        assert group.tap("gus").send(group.id("cat"), wire.encode(junk))
        return proposal

    await group.node("gus").roll_call([group.id("cat")])
    group.meddle("ann", Propose, overtaken, to="cat")
    await group.ask()
    assert distrusted(group) <= {"gus"}


@pytest.mark.parametrize("victim", ["ann", "fay"])
async def test_a_dealer_who_withholds_a_share_does_not_stay_dealer(autojump_clock, group, victim):
    def withheld(swap):
        return None if swap.share.peek(Share).place == ALL.index(victim) else swap

    group.meddle("ben", Swap, withheld, to=victim)
    await group.ask()
    assert group.heard("cat", Propose)[-1].plan.peek(ScoringPlan).dealer != group.id("ben")


async def test_a_plan_that_is_dealt_twice_is_proved_with_no_share(autojump_clock, group):
    """A dealer that has restarted cannot tell a replayed plan from a new one."""
    round = group.round(group.plan())
    deals = [deal(group, "ben", round) for _ in range(2)]
    await group.propose(round.signed, OTHERS[1:])
    for name in OTHERS[1:]:
        await group.send("ben", name, deals[name == "gus"][group.id(name)])
    assert group.heard("ann", Complain, "gus")
    shown = b"".join(map(wire.encode, group.heard("ann", Complain)))
    assert not any(swap.share.peek(Share).value in shown for swap in deals[0].values())


async def test_the_dealer_is_the_holder_whom_the_requester_trusts_most(autojump_clock, group):
    for name in OTHERS[1::2]:
        group.state("ann").judge(map(group.id, OTHERS), lambda s: s.fixed_at(0.5))
        group.state("ann").judge([group.id(name)], lambda s: s.fixed_at(0.6))
        await group.ask()
        assert group.heard("cat", Propose)[-1].plan.peek(ScoringPlan).dealer == group.id(name)


async def test_a_member_who_never_reaches_any_edge_is_left_out(autojump_clock, group):
    group.meddle("cat", Confirm, lambda confirm: Decline(confirm.exchange, Reason.NO_EDGE))
    assert (await group.ask()).cohort == len(USAGE) - 1


async def test_a_member_with_no_standing_is_left_out(autojump_clock, group):
    group.state("ann").judge([group.id("cat")], Standing.cheated)
    await group.ask()
    assert last_cohort(group) == USAGE.keys() - {"cat"}
    assert not group.heard("cat", Propose)


async def test_a_member_whose_knock_is_not_answered_confirms_nothing(autojump_clock, group):
    group.tap("cat").drop(group.id(EDGE))
    group.meddle(EDGE, Echo, lambda _: None, to="cat")
    await trio.sleep(1)
    await group.propose(
        group.plan(ALL[:4], edge_addresses=tuple(group.tap(EDGE).addresses)), ALL[:4]
    )
    await trio.sleep(60)
    assert group.heard(EDGE, Knock, "cat")
    assert [m.reason for m in group.heard("ann", Confirm | Decline, "cat")] == [Reason.NO_EDGE]


async def test_a_slow_edge_only_delays_a_confirmation(autojump_clock, group):
    group.tap("cat").drop(group.id(EDGE))
    group.meddle(EDGE, Echo, lambda _: None, to="cat")
    await trio.sleep(1)
    await group.propose(plan := group.plan(ALL[:4]), ALL[:4])
    assert not group.heard("ann", Confirm, "cat")
    group.tap(EDGE).meddle = None
    group.tap(EDGE).send(group.id("cat"), wire.encode(Echo(plan.hash)))
    await trio.sleep(1)
    assert group.heard("ann", Confirm, "cat")


async def test_a_member_who_says_nothing_costs_only_itself(autojump_clock, group):
    group.meddle("gus", Confirm, lambda _: None)
    await group.ask()
    assert last_cohort(group) == USAGE.keys() - {"gus"}
    assert distrusted(group) == {"gus"}


async def test_a_member_who_dies_in_the_ceremony_costs_only_itself(autojump_clock, group):
    group.meddle("gus", Confirm, lambda _: group.tap("gus").drop(group.id("ann")))
    assert (await group.ask()).cohort == len(USAGE) - 1


async def test_an_upload_of_the_wrong_size_costs_only_its_sender(autojump_clock, group):
    group.meddle("cat", Upload, lambda upload: replace(upload, ciphertexts=b"short"))
    await group.ask()
    assert last_cohort(group) == USAGE.keys() - {"cat"}


@pytest.mark.parametrize("fault", ["a short product", "blames nobody", "blames us", "refuses"])
async def test_an_edge_that_misbehaves_is_replaced_by_the_requesters_own_node(
    autojump_clock, group, fault
):
    def changed(product):
        return {
            "a short product": replace(product, ciphertexts=b"short"),
            "blames nobody": Complain(product.exchange, ()),
            "blames us": Complain(product.exchange, (group.id("ann"), group.id("cat"))),
            "refuses": Decline(product.exchange, Reason.BUSY),
        }[fault]

    group.meddle(EDGE, Product, changed)
    outcome = await group.ask()
    assert (outcome.cohort, outcome.result["edge"]) == (len(USAGE), "local")
    assert not distrusted(group)


async def test_a_frozen_edge_is_waited_for_once_in_a_request(autojump_clock, group):
    calls = []

    def noted(call):
        calls.append(call.exchange)
        return call

    group.tap(EDGE).frozen = True
    group.meddle("ann", RollCall, noted, to=EDGE)
    group.meddle("gus", Confirm, lambda confirm: Decline(confirm.exchange, Reason.BUSY))
    assert (await group.ask()).cohort == len(USAGE) - 1
    assert len(set(calls)) == 1
