"""Restored backups, forks, handovers and appointments."""

import pytest
from poll.world import APPS, HASHED, World, counted

from peer.group import keeper, outlook, seat, tips
from peer.group.outlook import Step
from ppmars.errors import Failure
from protocol.group.cards import Tip
from protocol.messages import Post
from protocol.parcels import Kind

pytestmark = pytest.mark.usefixtures("short_rows")


def agreed(world):
    """The group that all who are still in it see, once they have met."""
    world.gather()
    inside = [person for person in world.people if person.inside]
    (_,) = {(person.group.head, person.state.counted.hash) for person in inside}
    assert inside[0].state.counted is (inside[0].group.call or inside[0].group.term.carried)
    assert world.names(inside[0].group.members) == {person.name for person in inside}
    return inside[0].group


def test_a_fork_stops_the_poll_until_the_keeper_merges_it():
    world = counted(6)
    ann, ben, backup = world.ann, world.ben, world.ann.disk.backup()
    world.evict(ann, world.eve)
    world.meet(ben, ann)
    ann.restore(backup)
    world.evict(ann, world.fay)
    world.meet(world.cat, ann)
    world.meet(ben, world.cat)
    ballot = ben.state.mailbox.newest(Kind.BALLOT, ben.id)
    world.wait(2)
    ben.work()
    assert outlook.of(ben.state, world.now).step is Step.FORK
    assert ben.state.mailbox.newest(Kind.BALLOT, ben.id) == ballot
    assert world.names(agreed(world).former) == {"eve", "fay"}


@pytest.mark.parametrize("entries", [1, 12])
def test_a_member_admitted_on_one_branch_reads_the_other_that_rekeyed(entries):
    world = counted(5)
    ann, backup = world.ann, world.ann.disk.backup()
    world.evict(ann, world.eve)
    for number in range(entries):
        keeper.choose_edges(ann.state, {bytes([number]) * 32: ()}, world.now)
    world.meet(world.ben, ann)
    ann.restore(backup)
    fay = world.join()
    world.meet(fay, world.ben)
    assert fay.state.log.forked
    world.wait(1)
    fay.work()  # without the key of the other branch
    assert world.names(agreed(world).members) == {"ann", "ben", "cat", "dan", "fay"}
    head = fay.group.head
    fay.restart()
    assert fay.group.head == head


def test_two_newcomers_of_one_name_on_two_branches_both_stay():
    world = counted()
    backup = world.ann.disk.backup()
    eve = world.join()
    world.meet(eve, world.ben)
    world.ann.restore(backup)
    fay = world.invite(world.ann)
    fay.application = fay.invite.application(fay.identity, "eve", world.now, world.random)
    world.apply(fay, world.ann)
    members = agreed(world).members
    assert {members[eve.id].name, members[fay.id].name} == {"eve", "eve-2"}


def test_a_kill_before_the_log_is_saved_loses_no_entry():
    world = World(2)
    for _ in range(10):
        world.join()
    world.roll_call(world.ben, world.ann)
    world.ben.restart()
    assert world.ben.group.head == world.ann.group.head


def test_after_a_handover_the_old_keepers_entries_are_void():
    world = counted(5)
    ann, backup = world.ann, world.ann.disk.backup()
    world.hand_over(ann, world.ben)
    world.gather()
    with pytest.raises(Failure, match="Only the keeper can evict. Ask ben"):
        world.evict(ann, world.eve)
    ann.restore(backup)
    world.evict(ann, world.eve)
    group = agreed(world)
    assert (group.keeper, group.former) == (world.ben.id, {})
    ann.restart()
    assert ann.group.head == group.head


def test_a_former_keeper_cannot_hand_over_again():
    world = counted()
    backup = world.ann.disk.backup()
    world.hand_over(world.ann, world.ben)
    world.gather()
    world.ann.restore(backup)
    world.hand_over(world.ann, world.cat)
    world.gather()
    assert {person.group.keeper for person in world.people[1:]} == {world.ben.id}


def test_the_heir_of_a_restored_keeper_redoes_what_the_handover_voided():
    world = counted(5)
    backup = world.ann.disk.backup()
    world.evict(world.ann, world.eve)
    world.join()
    world.wait(8)
    world.gather()
    world.ann.restore(backup)
    world.hand_over(world.ann, world.ben)
    world.meet(world.ann, world.ben)
    group = agreed(world)
    assert (world.names(group.former), world.fay.id in group.members) == ({"eve"}, True)


def test_a_restored_keeper_cannot_hand_over_to_someone_evicted():
    world = counted(5, edge=True)
    backup = world.ann.disk.backup()
    world.evict(world.ann, world.eve)
    world.gather(*world.people[:4])
    world.ann.restore(backup)
    world.hand_over(world.ann, world.eve)
    world.meet(world.eve, world.ann)
    assert world.eve.state.is_keeper
    notice = world.eve.state.mailbox.newest(Kind.NOTICE, world.eve.id)
    world.edge.receive(world.eve.id, Post(world.id, world.eve.disk.read(notice.hash)), world.now)
    world.gather()
    assert {person.group.keeper for person in world.people[1:4]} == {world.ann.id}
    assert not world.edge.serves(world.eve)


def test_it_takes_a_majority_of_the_seats_to_appoint():
    world = counted(5)
    _, ben, cat, dan, _ = world.people
    world.appoint(ben, ben, cat)
    world.gather(ben, cat, dan)
    assert not ben.state.is_keeper
    world.appoint(ben, dan)
    world.gather(*world.people[1:])
    assert ben.state.is_keeper
    assert ben.group.term.carried is ben.state.counted


@pytest.mark.parametrize("withdrawn", [True, False])
def test_a_backing_can_be_withdrawn_and_lapses_after_a_month(withdrawn):
    world = counted()
    ann, ben, cat, dan = world.people
    world.appoint(ben, cat, dan)
    world.appoint(ann, cat) if withdrawn else world.wait(31)
    world.appoint(ben, ben)
    cat.work()
    world.gather(ben, cat, dan)
    assert not ben.state.is_keeper


def test_only_a_seat_appoints():
    world = counted()
    with pytest.raises(Failure, match="The seats are ann, ben, cat, dan"):
        seat.back(world.join().state, world.ben.id, world.now)


@pytest.mark.parametrize("meanwhile", [World.evict, World.hand_over])
def test_an_appointment_beats_what_the_absent_keeper_wrote(meanwhile):
    world = counted(6, edge=True)
    ann, ben, *_, eve, fay = world.people
    meanwhile(world, ann, fay)
    world.meet(fay, ann)
    world.meet(fay, world.edge)
    world.edge, edge = None, world.edge
    world.appoint(ben, *world.people[1:5])
    world.gather(*world.people[1:5])
    world.edge = edge
    group = agreed(world)
    assert (group.keeper, len(group.members)) == (ben.id, 6)
    edge.restart()
    world.evict(ben, eve)
    world.meet(ben, edge)
    assert not edge.serves(eve)


def test_the_role_passes_over_those_who_have_left():
    world = counted(6)
    world.ben.state.note(left=True)
    world.hand_over(world.ann, world.ben)
    world.ann.state.note(left=True)
    group = agreed(world)
    assert (group.keeper, world.names(group.former)) == (world.cat.id, {"ann", "ben"})


def test_a_vote_that_a_backup_forgot_is_not_cast_again():
    world = World(5)
    for person in world.people:
        person.device.apps = {APPS[0], APPS[1]}
    world.ben.device.apps = {APPS[0]}
    world.wait(1)
    world.gather()
    backup = world.ben.disk.backup()
    world.ben.device.apps = {APPS[0], APPS[1]}
    world.wait(2)
    world.gather()
    world.ben.restore(backup)
    world.ben.device.apps = {APPS[0]}
    world.evict(world.ann, world.eve)
    world.gather()
    world.ben.device.apps = {APPS[0], APPS[1]}
    world.wait(8)
    agreed(world)
    assert world.ann.state.count.votes == {HASHED: 5, HASHED + 1: 5}


def test_what_the_keeper_cannot_do_is_refused():
    world = World(2)
    state = world.ann.state
    with pytest.raises(Failure, match="cannot evict itself"):
        world.evict(world.ann, world.ann)
    with pytest.raises(Failure, match="keeper already"):
        world.hand_over(world.ann, world.ann)
    with pytest.raises(Failure, match="at most 3 edges"):
        keeper.choose_edges(state, {bytes([n]) * 32: () for n in range(4)}, world.now)
    with pytest.raises(Failure, match="at most 128 characters"):
        keeper.choose_edges(state, {bytes(32): ["/dns4/" + "x" * 128]}, world.now)


def test_seats_of_long_ago_cannot_appoint_with_their_old_mandate():
    world = World(3, edge=True)
    _, ben, cat = world.people
    world.gather()
    world.appoint(ben, ben, cat)
    for _ in range(5):
        world.join()
    world.meet(world.ann, world.edge)
    world.meet(ben, cat)
    assert ben.state.is_keeper
    world.gather()
    assert {person.group.keeper for person in world.people[3:]} == {world.ann.id}
    assert all(map(world.edge.serves, world.people))


def test_a_member_admitted_on_a_void_branch_gets_the_keys_from_the_heir():
    world = counted(5)
    ann, backup = world.ann, world.ann.disk.backup()
    fay = world.join()
    world.meet(fay, world.ben)
    ann.restore(backup)
    world.evict(ann, world.eve)
    world.hand_over(ann, world.ben)
    world.meet(ann, world.ben)
    assert fay.group.keeper == ann.id
    assert fay.id in agreed(world).members


def test_a_tip_under_a_void_key_is_given_again():
    world = counted(6)
    ann, ben, *_, eve, fay = world.people
    world.evict(ann, fay)
    tips.give(ann.state, Tip("zebra", "", "", "", None, 0), world.now)
    world.appoint(ben, *world.people[1:5])
    world.gather(*world.people[1:5])
    agreed(world)
    assert [name for name, _ in tips.given(eve.state)] == ["ann"]


def test_a_carried_count_that_nobody_holds_is_given_up_after_a_month():
    world = World(5)
    backups = [person.disk.backup() for person in world.people]
    world.wait(1)
    world.gather()
    world.evict(world.ann, world.eve)
    world.ann.work()
    entries = world.ann.state.log.history
    for person, backup in zip(world.people, backups, strict=True):
        person.restore(backup)
    assert sum(map(world.ann.state.log.add, entries))
    world.ann.state.note()
    world.ann.restart()
    world.wait(29)
    world.gather()
    assert outlook.lacks_carried_count(world.ben.state)
    world.wait(1)
    assert len(agreed(world).listing) == 4
