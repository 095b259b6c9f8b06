"""The mailbox's bounds, and how couriers bring two mailboxes level."""

from copy import copy
from dataclasses import replace
from itertools import count
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from poll.world import World, counted

from peer.group import keeper, tips
from ppmars.errors import Failure
from protocol.group import invite
from protocol.group.cards import Tip
from protocol.inquiry import Fault
from protocol.mail import courier
from protocol.mail.mailbox import Mailbox, MemoryShelf, Rules
from protocol.mail.rollcall import RollCaller
from protocol.messages import Apply, Knock, Lodged, Offer, Post, Reason, Want, Welcome
from protocol.parcels import ALLOWANCES, Kind, Parcel, Slip
from protocol.wire import BadMessage, sign

pytestmark = pytest.mark.usefixtures("short_rows")

ANN, BEN, GONE, STRANGER = (bytes([n]) * 32 for n in range(4))
RULES = Rules(ANN, {ANN, BEN}, {GONE: 3})
HASHES = (n.to_bytes(32) for n in count(1))


def slip(kind, author=BEN, version=0, topic=ANN, size=10):
    return Slip(next(HASHES), author, kind, version, topic, size)


def filled(slips, rules=RULES):
    mailbox = Mailbox(MemoryShelf())
    mailbox.follow(rules)
    for each in slips:
        if mailbox.wants(each):
            mailbox.put(each, None)
    return mailbox


def held(mailbox):
    return {each for kind in Kind for each in mailbox.slips(kind)}


@given(st.data())
def test_a_mailbox_ends_the_same_in_any_order(data):
    authors, kinds = st.sampled_from([ANN, BEN, GONE, STRANGER]), st.sampled_from(Kind)
    topics = st.sampled_from([ANN, BEN, GONE])
    slips = data.draw(
        st.lists(st.builds(slip, kinds, authors, st.integers(0, 3), topics), min_size=20)
    )
    rules = replace(RULES, pinned={each.hash for each in slips[:3]})
    one, other = filled(slips, rules), filled(data.draw(st.permutations(slips * 2)), rules)
    assert held(one) == held(other)
    assert list(map(one.digest, Kind)) == list(map(other.digest, Kind))
    one.follow(RULES)
    assert held(one) == held(filled(slips))


@pytest.mark.parametrize("kind", Kind)
def test_each_kind_has_its_allowance(kind):
    most, size = ALLOWANCES[kind]
    author = STRANGER if kind is Kind.APPLICATION else BEN
    slips = [slip(kind, author, version, size=size) for version in range(most + 3)]
    mailbox = filled([*slips, slip(kind, author, 99, size=size + 1)])
    assert (held(mailbox), mailbox.size) == (set(slips[3:]), most * size)


def test_all_allowances_of_a_member_come_to_under_seven_mebibytes_beside_a_notice():
    total = sum(a.parcels * a.size for k, a in ALLOWANCES.items() if k is not Kind.APPLICATION)
    assert total < 7 << 20


def test_of_those_who_are_gone_only_releases_and_pinned_parcels_stay():
    listed, release = slip(Kind.BALLOT), slip(Kind.RELEASE)
    mailbox = filled([listed, release, slip(Kind.TIPS), slip(Kind.CARD, STRANGER)])
    mailbox.follow(Rules(ANN, {ANN}, {BEN: 4}, {listed.hash}))
    assert held(mailbox) == {listed, release}


def test_with_an_edge_only_seats_carry_the_ballots_of_others():
    world = counted(edge=True)
    eve = world.join()
    world.gather()
    assert world.names(eve.state.mailbox.latest(Kind.BALLOT)) == {"eve"}
    assert len(world.dan.state.mailbox.latest(Kind.BALLOT)) == 5


def tipped(world, *people):
    for person in people:
        tips.give(person.state, Tip("zebra", "", "", "", None, 0), world.now)
    return [person.state.mailbox.newest(Kind.TIPS, person.id) for person in people]


def test_much_mail_comes_in_bursts_of_one_roll_call(monkeypatch):
    world = World(6)
    slips = tipped(world, *world.people[:5])
    world.gather(*world.people[:5])
    monkeypatch.setattr(courier, "BURST", 2 * slips[0].size)
    offer = Offer(world.id, tuple(slips))
    ((_, want),) = world.fay.courier.receive(world.ann.id, offer, world.now)
    assert len(want.hashes) == 2
    greedy = Want(world.id, tuple(each.hash for each in slips))
    assert len(world.ann.courier.receive(world.fay.id, greedy, world.now)) == 2
    world.fay.lost(world.ann.id)
    world.roll_call(world.fay, world.ann)
    assert len(list(tips.given(world.fay.state))) == 5


def test_a_parcel_is_asked_of_a_second_peer_only_when_the_first_fails(monkeypatch):
    world = World(4)
    offer, dan = Offer(world.id, tuple(tipped(world, world.ann))), world.dan.courier
    assert dan.receive(world.ann.id, offer, 0)
    assert not dan.receive(world.ben.id, offer, 1)
    assert dan.receive(world.ben.id, offer, 2)
    dan.lost(world.ben.id)
    assert dan.receive(world.cat.id, offer, 2)


def test_unreadable_entries_do_not_keep_a_roll_call_going():
    world = World(2)
    ann = world.ann.state
    slips = []
    for number in range(20):
        parcel = Parcel(world.id, Kind.ENTRY, 100 + number, b"", b"", b"")
        slips.append((Slip.of(signed := sign(ann.identity, parcel), parcel), signed))
    ann.mailbox.follow(
        replace(ann.mailbox.rules, pinned={s.hash for s, _ in slips} | set(ann.log.entries))
    )
    for each in slips:
        ann.mailbox.put(*each)
    assert world.roll_call(world.ben, world.ann).replies[world.ann.id] <= 3
    assert len(world.ben.state.loose_entries()) == 8


def test_someone_evicted_gets_the_log_up_to_the_eviction_and_nothing_else():
    world = counted(5)
    ann, eve = world.ann, world.eve
    world.evict(ann, eve)
    number = ann.group.number
    tipped(world, ann, eve)
    world.gather(*world.people[:4])
    assert world.roll_call(eve, ann).causes == {ann.id: Reason.REMOVED}
    assert (eve.group.number, eve.inside) == (number, False)
    assert ann.group.key not in eve.state.log.keyring
    everything = Want(world.id, tuple(each.hash for each in ann.disk.slips()))
    posts = [post.parcel.peek(Parcel) for _, post in ann.receive(eve.id, everything, world.now)]
    assert {(p.kind, p.version) for p in posts} == {(Kind.ENTRY, n + 1) for n in range(number)}


def test_a_newcomer_shows_a_member_with_an_older_log_that_it_belongs():
    world = World(2)
    cat = world.join()
    assert world.ben.id in world.roll_call(cat, world.ben).present


def test_a_stranger_gets_nothing_and_leaves_nothing():
    world = World(2)
    ann, (tip,) = world.ann, tipped(world, world.ben)
    assert not ann.receive(STRANGER, Post(world.id, world.ben.state.mailbox.read(tip.hash)), 0)
    assert tip.hash not in ann.state.mailbox
    assert not ann.receive(STRANGER, Want(world.id, tuple(ann.state.log.entries)), 0)
    assert not ann.courier.offer(STRANGER, ann.disk.slips())


def test_a_parcel_that_is_forged_or_of_another_group_is_refused():
    world = World(2)
    parcel = Parcel(world.id, Kind.TIPS, 1, b"", b"", b"")
    forged = structs.replace(sign(world.ben.identity, parcel), signer=world.ann.id)
    for signed in forged, sign(world.ben.identity, structs.replace(parcel, group=ANN)):
        with pytest.raises(BadMessage):
            world.ann.receive(world.ben.id, Post(world.id, signed), 0)


def test_a_roll_call_gives_up_on_the_silent_and_can_call_them_again():
    world = World(3)
    ben, cat = world.ben.id, world.cat.id
    call = RollCaller(ANN, world.id, [ben, cat], world.ann.courier, world.ann.introduce)
    assert not call.receive(ben, Knock(ANN))
    call.silence([ben, cat])
    assert (call.causes[ben], call.silent, call.result()) == (Fault.SILENT, {ben, cat}, {})
    assert not call.doomed
    call.again([ben])
    assert ([party for party, _ in call.start()], call.silent) == ([ben], {cat})


def test_a_member_carries_an_application_to_the_keeper_and_its_answer_back():
    world = World(2)
    cat = world.invite(world.ann)
    assert isinstance(world.apply(cat, world.ben), Lodged)
    world.meet(world.ben, world.ann)
    assert isinstance(world.apply(cat, world.ben), Welcome)
    world.evict(world.ann, cat)
    assert world.apply(cat, world.ann).reason is Reason.REMOVED


def test_an_invite_serves_once_and_for_a_week():
    world = World(1)
    ben, late = world.join(), world.invite(world.ann)
    second = world.add()
    second.application = ben.invite.application(second.identity, "dan", world.now, world.random)
    assert world.apply(second, world.ann).reason is Reason.BAD_INVITE
    world.wait(7)
    assert world.apply(late, world.ann).reason is Reason.BAD_INVITE


def test_an_application_cannot_be_passed_off_as_anothers():
    world = World(1)
    ben, cat = world.invite(world.ann), world.add()
    with pytest.raises(BadMessage, match="somebody else's"):
        world.ann.lodge(cat.id, Apply(ANN, ben.application))
    cat.application = sign(cat.identity, ben.application.peek(Parcel))
    assert world.apply(cat, world.ann).reason is Reason.BAD_INVITE
    assert isinstance(world.apply(ben, world.ann), Welcome)


def test_a_restored_keeper_still_welcomes_someone_whom_it_had_admitted():
    world = World(2)
    backup, cat = world.ann.disk.backup(), world.invite(world.ann)
    world.apply(cat, world.ben)
    world.meet(world.ben, world.ann)
    world.ann.restore(backup)
    assert world.apply(cat, world.ann).reason is Reason.BAD_INVITE
    world.meet(world.ben, world.ann)
    assert isinstance(world.apply(cat, world.ann), Welcome)


def test_a_damaged_parcel_comes_back(monkeypatch):
    world = World(2)
    (tip,) = tipped(world, world.ann)
    world.gather()
    mailbox = world.ben.state.mailbox
    with monkeypatch.context() as patch:
        patch.setattr(world.ben.disk, "read", Mock(side_effect=Failure("damaged")))
        assert not list(mailbox.parcels([tip]))
    assert tip.hash not in mailbox
    world.gather()
    assert list(tips.given(world.ben.state))


def test_a_copy_of_a_mailbox_is_its_own():
    first, second = slip(Kind.TIPS), slip(Kind.TIPS, version=1)
    twin = copy(mailbox := filled([first]))
    twin.put(second, None)
    assert (held(mailbox), held(twin)) == ({first}, {second})


def test_an_invite_names_the_keeper_and_an_edge_and_shows_a_typo():
    world = World(1, edge=True)
    keeper.choose_edges(world.ann.state, {world.edge.id: ["/ip4/127.0.0.1/tcp/2"]}, world.now)
    code = keeper.make_invite(world.ann.state, ["/ip4/127.0.0.1/tcp/1"], world.now).code
    assert invite.parse(f"{code[:30]}\n {code[30:]}").doors == {
        world.ann.id: ["/ip4/127.0.0.1/tcp/1"],
        world.edge.id: ["/ip4/127.0.0.1/tcp/2"],
    }
    for bad in code[:-1], invite.Invite("club", bytes(32), (), bytes(16)).code:
        with pytest.raises(Failure, match="mistyped"):
            invite.parse(bad)
