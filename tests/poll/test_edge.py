"""The edge's post office."""

import pytest
from msgspec import structs
from poll.world import PATIENCE, World, counted

from peer.group import keeper, tips
from ppmars_transport.shelf import FolderShelf
from protocol import wire
from protocol.group.cards import Tip
from protocol.group.notice import Notice
from protocol.mail.office import PostOffice, Quota
from protocol.messages import Lodged, Offer, Post, Reason, RollCall, Want, Welcome
from protocol.parcels import ALLOWANCES, Kind, Parcel
from protocol.wire import BadMessage, sign

pytestmark = pytest.mark.usefixtures("short_rows")


def enrolled(members=3, **options):
    world = World(members, edge=True, **options)
    world.gather()
    return world


def tip(world, person, app="zebra"):
    tips.give(person.state, Tip(app, "", "", "", None, 0), world.now)
    return person.state.mailbox.newest(Kind.TIPS, person.id)


def notice_of(person):
    return person.state.mailbox.read(person.state.mailbox.newest(Kind.NOTICE, person.id).hash)


def test_mail_is_kept_on_disk_across_a_restart(tmp_path):
    world = World(2, edge=True)

    def start(stored):
        office = PostOffice(lambda _: FolderShelf(tmp_path), stored, None, Quota(), PATIENCE)
        world.edge.receive, world.edge.lost = office.receive, office.lost

    start([])
    tip(world, world.ann)
    world.meet(world.ann, world.edge)
    start([world.id])
    world.meet(world.ben, world.edge)
    assert [name for name, _ in tips.given(world.ben.state)] == ["ann"]


def test_a_linked_member_is_told_what_comes():
    world = enrolled()
    edge, slip = world.edge, tip(world, world.ann)
    for person in world.ann, world.ben:
        edge.receive(person.id, RollCall(bytes(32), world.id, person.courier.digests), 0)
    post = Post(world.id, world.ann.state.mailbox.read(slip.hash))
    assert edge.receive(world.ann.id, post, 0) == [(world.ben.id, Offer(world.id, (slip,)))]


def test_a_member_cannot_store_more_than_its_allowance():
    world = enrolled()
    before, most = world.edge.office.size, ALLOWANCES[Kind.TIPS].size
    for version, size in enumerate([most - 200] * 3 + [most]):
        parcel = Parcel(world.id, Kind.TIPS, version, b"", b"", bytes(size))
        world.edge.receive(world.ben.id, Post(world.id, sign(world.ben.identity, parcel)), 0)
    assert most - 200 < world.edge.office.size - before < most


@pytest.mark.parametrize("limit", ["group", "total"])
def test_a_full_edge_says_so_and_still_takes_renewals_and_evictions(limit):
    world = enrolled()
    edge, ann, ben = world.edge, world.ann, world.ben
    edge.quota = Quota(**{limit: edge.office.size})
    edge.restart()
    turned_away = tip(world, ben)
    assert world.roll_call(ben, edge).present[edge.id].full
    world.wait(1)
    world.meet(ben, edge)
    assert ben.state.mailbox.newest(Kind.CARD, ben.id) in edge.disk.slips()
    assert turned_away not in edge.disk.slips()
    world.evict(ann, world.cat)
    world.meet(ann, edge)
    assert not edge.serves(world.cat)


@pytest.mark.parametrize(
    ("allowed", "quota", "reason"),
    [([], Quota(), Reason.NOT_SERVED), (None, Quota(groups=0), Reason.FULL)],
)
def test_a_group_is_refused_that_is_not_allowed_or_one_too_many(allowed, quota, reason):
    world = World(2, edge=True, quota=quota)
    edge = world.edge
    edge.allowed = allowed
    edge.restart()
    assert world.meet(world.ann, edge).causes == {edge.id: reason}
    edge.receive(world.ann.id, Post(world.id, notice_of(world.ann)), 0)
    assert not edge.disk.slips()


def test_only_a_member_enrols_a_group_and_only_by_its_keepers_notice():
    world = World(2, edge=True)
    edge, real = world.edge, notice_of(world.ann)
    parcel = real.peek(Parcel)
    assert not edge.receive(bytes(32), Post(world.id, real), 0)
    assert not edge.receive(world.ann.id, Want(world.id, (real.hash,)), 0)
    for forged in (
        sign(world.ben.identity, parcel),
        sign(world.ann.identity, structs.replace(parcel, group=bytes(32))),
    ):
        with pytest.raises(BadMessage):
            edge.receive(world.ben.id, Post(world.id, forged), 0)
    assert not edge.disk.slips()
    edge.receive(world.ben.id, Post(world.id, real), 0)
    assert edge.serves(world.ben)


def test_a_notice_by_another_member_or_of_another_group_changes_nothing():
    world, other = enrolled(), World(1, seed=1)
    other.ann.work()
    parcel = notice_of(world.ann).peek(Parcel)
    notice = wire.decode(parcel.content, Notice)
    alone = wire.encode(structs.replace(notice, members=(world.ben.id,), number=99))
    forged = sign(world.ben.identity, structs.replace(parcel, content=alone))
    world.edge.receive(world.ben.id, Post(world.id, forged), 0)
    with pytest.raises(BadMessage, match="another group"):
        world.edge.receive(world.ben.id, Post(world.id, notice_of(other.ann)), 0)
    assert all(map(world.edge.serves, world.people))


def test_someone_evicted_learns_so_and_can_neither_fetch_nor_store():
    world = enrolled()
    edge, cat = world.edge, world.cat
    world.evict(world.ann, cat)
    secret, own = tip(world, world.ann), tip(world, cat)
    post = Post(world.id, cat.state.mailbox.read(own.hash))
    world.meet(world.ann, edge)
    edge.restart()
    assert world.roll_call(cat, edge).causes == {edge.id: Reason.REMOVED}
    assert not cat.inside
    for sender in cat.id, bytes(32):
        assert not edge.receive(sender, Want(world.id, (secret.hash,)), 0)
        edge.receive(sender, post, 0)
    assert own not in edge.disk.slips()


def test_the_edge_follows_each_keeper_and_no_former_one():
    world = enrolled(4)
    ann, edge, backup = world.ann, world.edge, world.ann.disk.backup()
    world.hand_over(ann, world.ben)
    world.gather()
    world.evict(world.ben, world.dan)
    world.meet(world.ben, edge)
    ann.restore(backup)
    world.wait(1)
    world.evict(ann, world.cat)
    world.hand_over(ann, world.dan)
    world.meet(world.dan, ann)
    for person in ann, world.dan:
        keeper.keep_notice(person.state, world.now)
        edge.receive(person.id, Post(world.id, notice_of(person)), 0)
    for _ in range(2):
        assert [edge.serves(person) for person in world.people] == [True, True, True, False]
        edge.restart()


@pytest.mark.parametrize("joins", [0, 3])
def test_a_restored_keepers_notice_undoes_no_eviction(joins):
    world = enrolled()
    backup = world.ann.disk.backup()
    world.evict(world.ann, world.cat)
    world.meet(world.ann, world.edge)
    world.ann.restore(backup)
    world.wait(1)
    for _ in range(joins):
        world.join()
    world.ann.work()
    world.edge.receive(world.ann.id, Post(world.id, notice_of(world.ann)), 0)
    world.edge.restart()
    assert not world.edge.serves(world.cat)
    world.meet(world.ann, world.edge)
    assert [p.name for p in world.people if not world.edge.serves(p)] == ["cat"]


def test_an_application_waits_at_the_edge_and_its_answer_outlasts_a_handover():
    world = World(2, edge=True)
    edge, cat, dan = world.edge, world.invite(world.ann), world.invite(world.ann)
    assert world.apply(cat, edge).reason is Reason.NOT_SERVED
    world.meet(world.ann, edge)
    assert isinstance(world.apply(cat, edge), Lodged)
    world.meet(world.ann, edge)
    world.hand_over(world.ann, world.ben)
    world.gather()
    assert isinstance(world.apply(cat, edge), Welcome)
    assert world.apply(dan, edge).reason is Reason.BAD_INVITE


def test_a_handover_reaches_its_heir_through_the_edge():
    world = enrolled()
    world.hand_over(world.ann, world.ben)
    world.meet(world.ann, world.edge)
    world.meet(world.ben, world.edge)
    assert world.ben.state.is_keeper


def test_a_listed_ballot_is_kept_until_a_newer_one_is_listed():
    world = counted(edge=True)
    listed = world.ann.group.listing[world.ben.id].ballot
    world.wait(1)
    world.meet(world.ben, world.edge)
    assert listed in {slip.hash for slip in world.edge.disk.slips()}
    world.gather()
    assert listed not in {slip.hash for slip in world.edge.disk.slips()}
