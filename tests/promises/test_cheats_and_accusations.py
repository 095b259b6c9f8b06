"""A bad share names its sender, and nobody's trust falls on another's word."""

import pytest
from msgspec.structs import replace
from promises.scene import OTHERS, USAGE
from protocol.documents import Confirmation, Plan, Share

from protocol import ceremony, wire
from protocol.messages import (
    Checksum,
    Collect,
    Complain,
    Confirm,
    Decline,
    Knock,
    Order,
    Product,
    Propose,
    Reason,
    Swap,
)
from protocol.scoring.rounds import Round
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
    signed = group.heard(name, Propose)[-1].plan
    return Round.checked(group.id(name), group.node(name).group, signed.signer, signed)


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
        own = dict(ceremony.deal(group.node("cat").state.identity, round))[group.id("cat")].share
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
        dealer, round = group.node("ben").state.identity, current_round(group, "ben")
        return dict(ceremony.deal(dealer, round))[group.id("fay")]

    group.meddle("ben", Swap, from_a_second_deal, to="fay")
    await group.ask()
    assert group.trust("ben") == 0
    assert distrusted(group) == {"ben"}
    assert last_cohort(group) == USAGE.keys() - {"ben"}


async def test_a_dealer_who_commits_to_shares_of_no_one_secret_is_named(
    autojump_clock, group, monkeypatch
):
    def once(secret, threshold, holders):
        monkeypatch.setattr(shamir, "split", split)
        return [*split(secret, threshold, holders)[:-1], 0]

    split = shamir.split
    monkeypatch.setattr(shamir, "split", once)
    await group.ask()
    assert group.trust("ben") == 0
    assert distrusted(group) == {"ben"}


async def test_a_share_counts_only_from_the_holder_at_its_position(autojump_clock, group):
    round = group.round()
    await group.propose(round.signed, ["dan"])
    for _, swap in ceremony.deal(group.node("ben").state.identity, round):
        await group.send("ann", "dan", swap)
    assert not group.said("dan")


@pytest.mark.parametrize("fault", ["another plan", "no key", "another signer"])
async def test_a_confirmation_that_does_not_fit_costs_only_its_sender(autojump_clock, group, fault):
    changes = {"another plan": {"plan": bytes(32)}, "no key": {"one_time_key": None}}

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


async def test_a_false_checksum_does_not_lower_the_dealers_trust(autojump_clock, new_group):
    new_group.meddle("gus", Checksum, lambda checksum: replace(checksum, value=bytes(8)))
    await new_group.try_to_ask()
    assert distrusted(new_group) <= {"gus"}


async def test_a_malformed_early_share_does_not_lower_its_recipients_trust(autojump_clock, group):
    def overtaken(proposal):
        """Gus has the plan first, and his link to Cat is quicker than Ann's."""
        group.tap("ann").meddle = None
        junk = Swap(proposal.exchange, group.sign("gus", Knock(bytes(32))))
        assert group.tap("gus").send(group.id("cat"), wire.encode(junk))
        return proposal

    await group.node("gus").roll_call()
    group.meddle("ann", Propose, overtaken, to="cat")
    await group.ask()
    assert distrusted(group) <= {"gus"}


@pytest.mark.parametrize("victim", ["ann", "fay"])
async def test_a_dealer_who_withholds_a_share_does_not_stay_dealer(autojump_clock, group, victim):
    def withheld(swap):
        return None if swap.share.peek(Share).position == list(USAGE).index(victim) else swap

    group.meddle("ben", Swap, withheld, to=victim)
    await group.ask()
    assert group.heard("cat", Propose)[-1].plan.peek(Plan).dealer != group.id("ben")


async def test_a_plan_that_is_dealt_twice_gives_the_tallier_no_share(autojump_clock, group):
    """A dealer that has restarted cannot tell a replayed plan from a new one."""
    round = group.round()
    deals = [dict(ceremony.deal(group.node("ben").state.identity, round)) for _ in range(2)]
    await group.propose(round.signed, OTHERS[1:])
    for name in OTHERS[1:]:
        await group.send("ben", name, deals[name == "gus"][group.id(name)])
    assert group.heard("ann", Complain, "gus")
    shown = b"".join(frame for _, frame in group.tap("ann").transcript)
    assert not any(swap.share.peek(Share).value in shown for swap in deals[0].values())


async def test_the_dealer_is_the_holder_whom_the_requester_trusts_most(autojump_clock, group):
    for name in OTHERS:
        group.node("ann").state.judge(map(group.id, OTHERS), lambda s: s.fixed_at(0.5))
        group.node("ann").state.judge([group.id(name)], lambda s: s.fixed_at(0.6))
        await group.ask()
        assert group.heard("cat", Propose)[-1].plan.peek(Plan).dealer == group.id(name)


async def test_a_member_who_never_reaches_any_edge_is_left_out(autojump_clock, group):
    group.meddle("cat", Confirm, lambda confirm: Decline(confirm.exchange, Reason.NO_EDGE))
    assert (await group.ask()).cohort == len(USAGE) - 1
