"""Promise 1: the edge alone learns no app name, vote, answer or result."""

import os

import pytest
import trio
from msgspec.structs import replace
from promises.scene import APPS, NOTES, OTHERS, USAGE, ciphertexts

from peer.group import keeper, tips
from peer.recommending import permissions, training
from protocol import limits, wire
from protocol.group.cards import Tip
from protocol.limits import Pace
from protocol.messages import (
    Collect,
    Complain,
    Decline,
    Order,
    Post,
    Product,
    Reason,
    Upload,
)
from protocol.parcels import Kind, Parcel
from protocol.poll.ballots import Ballot, Release
from protocol.scoring.documents import Confirmation, Request
from protocol.scoring.layouts import Scoring
from protocol.scoring.multiplier import Multiplier
from protocol.wire import BadMessage, sign
from sharing.keys import Identity, OneTimeKey
from sharing.paillier import PublicKey
from simulation.harness.cluster import EDGE


def uploaded(group):
    return [ciphertexts(upload.ciphertexts) for upload in group.heard(EDGE, Upload)]


def first_plan(group):
    return group.heard(EDGE, Order)[0].exchange


def uploads(group, name, plan):
    return [upload for upload in group.heard(EDGE, Upload, name) if upload.exchange == plan]


async def test_the_whole_transcript_holds_no_name_no_release_and_no_model(
    autojump_clock, new_group
):
    """Releases in the clear would give it the count."""
    group, ann = new_group, new_group.state("ann")
    tips.give(ann, Tip(NOTES, "Jottings", "for my shopping", "", None, 0), group.cluster.now())
    assert (await group.ask()).apps
    assert (await group.ask(model="poisson")).apps
    await group.cluster.join("a newcomer", {NOTES: 1})
    await group.cluster.settle()

    parcels = [post.parcel.peek(Parcel) for post in group.heard(EDGE, Post)]
    assert {p.kind for p in parcels} >= {Kind.ENTRY, Kind.TIPS, Kind.BALLOT, Kind.RELEASE}
    secrets = [b"org.example", b"Jottings", b"my shopping", b"a newcomer", *ann.log.keyring.keys]
    secrets += [
        ann.log.keyring.unlock(p, Release).row[:32] for p in parcels if p.kind is Kind.RELEASE
    ]
    secrets += [ann.log.keyring.unlock(p, Ballot).checks for p in parcels if p.kind is Kind.BALLOT]
    secrets += [training.start(permissions.unpacked(ann.notes.trained.permissions))[:16]]
    everything = b"".join(frame for _, frame in group.tap(EDGE).transcript)
    assert not [secret for secret in secrets if secret in everything]


async def test_ballots_and_releases_are_of_one_size_whatever_the_votes(autojump_clock, new_group):
    new_group.cluster.set_usage("cat", {f"org.example.app{n}": 1 for n in range(200)})
    await new_group.ask()
    parcels = [post.parcel for post in new_group.heard(EDGE, Post)]
    for kind in Kind.BALLOT, Kind.RELEASE:
        sizes = [len(signed.body) for signed in parcels if signed.peek(Parcel).kind is kind]
        assert len(sizes) >= 4
        assert len(set(sizes)) == 1


def test_the_edge_cannot_test_a_guess_at_the_name_of_the_group():
    identity = Identity()
    first, second = (keeper.found(identity, "hobbies", 4, [], None, os.urandom) for _ in range(2))
    assert first.group.id != second.group.id


async def test_no_product_of_uploads_has_a_readable_slot(autojump_clock, group):
    """Without noise a ciphertext is 1 + mN, which anyone can read."""
    await group.ask()
    key = PublicKey(group.heard(EDGE, Order)[0].request.peek(Request).modulus)
    products = [[key.unhidden(0)] * len(uploaded(group)[0])]
    for upload in uploaded(group):
        products += [[key.product(pair) for pair in zip(p, upload, strict=True)] for p in products]
    assert len(products) == 2 ** len(USAGE)
    noise = [ciphertext % key.n for product in products[1:] for ciphertext in product]
    assert 1 not in noise
    assert len(set(noise)) == len(noise)


async def test_the_product_does_not_confirm_a_right_guess_at_the_answers(autojump_clock, group):
    """The masks cancel in it, so only the requester's zeros set it apart from a right guess."""
    await group.ask()
    request = group.heard(EDGE, Order)[0].request.peek(Request)
    key, apps = PublicKey(request.modulus), group.state("ann").count.catalogue
    layout = Scoring(len(apps), len(OTHERS))
    rows = [group.answers(name) for name in OTHERS]
    parts = [layout.contribute(key, request.question, row) for row in rows]
    guess = [key.product(column) for column in zip(*parts, strict=True)]
    product = ciphertexts(group.heard("ann", Product)[0].ciphertexts)
    private = await group.cluster.requester("ann").key()
    assert private.decrypt_all(guess) == private.decrypt_all(product)
    assert {c % key.n for c in guess}.isdisjoint(c % key.n for c in product)


async def test_uploads_are_of_one_size_whatever_the_answers(autojump_clock, new_group):
    group = new_group
    group.cluster.set_usage("cat", {})
    group.cluster.set_usage("dan", dict.fromkeys(APPS, 1))
    await group.ask()
    assert len({len(upload.ciphertexts) for upload in group.heard(EDGE, Upload)}) == 1


async def test_a_request_that_the_requester_did_not_sign_gets_no_upload(autojump_clock, group):
    def forged(collect):
        return replace(collect, request=sign(Identity(), collect.request.peek(Request)))

    group.meddle(EDGE, Collect, forged, to="cat")
    await group.ask()
    assert uploads(group, "dan", first_plan(group))
    assert not uploads(group, "cat", first_plan(group))


@pytest.mark.parametrize("part", ["request", "neighbours"])
async def test_a_part_of_an_earlier_request_gets_no_upload(autojump_clock, group, part):
    await group.ask()
    old = getattr(group.heard("cat", Collect)[0], part)
    group.forget()
    group.meddle(EDGE, Collect, lambda collect: replace(collect, **{part: old}), to="cat")
    await group.ask()
    assert not uploads(group, "cat", first_plan(group))


@pytest.mark.parametrize("trick", ["own keys", "unsigned keys", "one neighbour", "none"])
async def test_the_edge_cannot_choose_a_members_neighbours(autojump_clock, group, trick):
    def chosen(collect):
        real = collect.neighbours
        offer = replace(real[0].peek(Confirmation), one_time_key=OneTimeKey(os.urandom).public)
        offers = {
            "own keys": [sign(Identity(), offer) for _ in real],
            "unsigned keys": [replace(signed, body=wire.encode(offer)) for signed in real],
            "one neighbour": real[:1],
            "none": [],
        }
        return replace(collect, neighbours=tuple(offers[trick]))

    group.meddle(EDGE, Collect, chosen, to="cat")
    await group.ask()
    assert not uploads(group, "cat", first_plan(group))


@pytest.mark.parametrize("model", ["similarity", "poisson"])
async def test_a_replayed_request_gets_no_second_upload(autojump_clock, group, model):
    def twice(collect):
        group.tap(EDGE).meddle = None
        group.tap(EDGE).send(group.id("cat"), wire.encode(collect))
        return collect

    group.meddle(EDGE, Collect, twice, to="cat")
    await group.ask(model=model)
    assert [upload.step for upload in uploads(group, "cat", first_plan(group))] == [0]


async def test_only_the_edge_of_the_plan_may_collect(autojump_clock, group):
    def through_gus(collect):
        group.node("gus").post([(group.id("cat"), collect)])

    group.meddle(EDGE, Collect, through_gus, to="cat")
    await group.ask()
    assert group.heard("cat", Collect, "gus")
    assert not group.said("cat", Upload)


async def test_after_a_dropout_the_rest_start_again_with_fresh_keys(autojump_clock, group):
    group.meddle("cat", Upload, lambda _: None)
    assert (await group.ask()).cohort == len(USAGE) - 1
    orders = group.heard(EDGE, Order)
    keys = [signed.peek(Confirmation).one_time_key for o in orders for signed in o.confirmations]
    assert len(set(keys)) == len(keys) == 2 * len(USAGE) - 1
    assert len(group.heard("ann", Product)) == 1


# The edge's own checks


@pytest.fixture
async def order(group):
    await group.ask()
    return group.heard(EDGE, Order)[0]


async def test_the_edge_keeps_nothing_of_a_request_that_has_ended(autojump_clock, group, order):
    edge = Multiplier(Pace())
    edge.receive(group.id("ann"), order, 0)
    assert edge.requests == 1
    for name in USAGE:
        for _ in range(2):  # the second is ignored
            edge_said = edge.receive(group.id(name), uploads(group, name, order.exchange)[0], 0)
            if edge_said:
                assert [message for _, message in edge_said] == group.heard("ann", Product)
    assert edge.requests == 0
    edge.receive(group.id("ann"), order, 0)
    edge.expire(edge.deadline)
    assert edge.requests == 0


async def test_the_edge_serves_only_members_of_a_group_that_it_knows(autojump_clock, group, order):
    stranger = sign(Identity(), order.confirmations[-1].peek(Confirmation))
    group.forget()
    await group.send("ann", EDGE, replace(order, group=bytes(32)))
    await group.send("ann", EDGE, replace(order, confirmations=(*order.confirmations, stranger)))
    assert group.said(EDGE) == [Decline(order.exchange, Reason.NOT_SERVED)] * 2
    with pytest.raises(BadMessage):
        Multiplier(Pace()).receive(group.id("ben"), order, 0)
    with pytest.raises(BadMessage):
        Multiplier(Pace()).receive(group.id("ann"), Product(order.exchange, 0, b""), 0)


async def test_the_edge_refuses_a_short_key_and_one_request_too_many(autojump_clock, group, order):
    ann, edge = group.id("ann"), Multiplier(Pace(plans_a_minute=1))
    short = replace(order, request=group.resigned("ann", order.request, Request, modulus=b"\7"))
    assert edge.receive(ann, short, 0) == [(ann, Decline(order.exchange, Reason.BAD_REQUEST))]
    assert edge.receive(ann, order, 1) == [(ann, Decline(order.exchange, Reason.BUSY))]
    assert len(edge.receive(ann, order, 61)) == len(USAGE)


async def test_the_edge_asks_only_those_who_confirmed_this_plan(autojump_clock, group, order):
    ann = group.id("ann")
    stale = group.resigned("gus", order.confirmations[-1], Confirmation, plan=bytes(32))
    order = replace(order, confirmations=(*order.confirmations[:-1], stale))
    refusal = Decline(order.exchange, Reason.BAD_REQUEST)
    assert Multiplier(Pace()).receive(ann, order, 0) == [(ann, refusal)]


@pytest.mark.parametrize("field", ["question", "modulus"])
async def test_the_edge_does_not_copy_an_oversized_request_to_the_cohort(
    autojump_clock, group, order, field
):
    padded = getattr(order.request.peek(Request), field).rjust(limits.FRAME_BYTES // 2, b"\0")
    request = group.resigned("ann", order.request, Request, **{field: padded})
    group.forget()
    await group.send("ann", EDGE, replace(order, request=request))
    await trio.sleep(1)
    assert not [name for name in OTHERS if group.heard(name, Collect)]


async def test_the_edge_copies_no_request_for_holders_that_are_not_there(
    autojump_clock, group, order
):
    ann, gus = group.id("ann"), group.id("gus")
    edge = Multiplier(Pace(), linked=lambda peer: peer != gus)
    assert edge.receive(ann, order, 0) == [(ann, Complain(order.exchange, (gus,)))]
    assert edge.requests == 0
