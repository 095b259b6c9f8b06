"""Each rule that an entry of the log must keep."""

import pytest
from msgspec import structs
from poll.world import HASHED, World, counted

from protocol import limits, wire
from protocol.group import terms
from protocol.group.entries import (
    Accuse,
    Admit,
    CallCount,
    Carry,
    Entry,
    Listed,
    Member,
    Open,
    Remove,
    StartTerm,
    Waiver,
)
from protocol.group.succession import Backing, Mandate, Succession, keeper_after
from protocol.parcels import Kind, Parcel
from protocol.wire import BadMessage, sign

pytestmark = pytest.mark.usefixtures("short_rows")

SOME = bytes(range(32))


def after(group, event, signer=None):
    hash = group.number.to_bytes(32)
    return group.after(Entry(group.head, 0, event), hash, signer or group.keeper)


def refused(reason):
    return pytest.raises(BadMessage, match=reason)


def ids(people):
    return tuple(person.id for person in people)


def call(*people, version=1, waivers=()):
    return CallCount(tuple(Listed(p.id, version, SOME) for p in people), waivers)


def both(*calls):
    return CallCount(tuple(listed for each in calls for listed in each.ballots))


@pytest.fixture
def world():
    return World(8)


@pytest.fixture
def term(world):
    return after(world.ann.group, StartTerm(ids(world.people[:4]), HASHED, None))


def test_only_the_keeper_writes(world):
    with refused("is not the keeper's"):
        after(world.ann.group, Remove(world.cat.id, SOME), world.ben.id)


def test_the_founder_opens_the_log_first_and_once():
    ann = World(1).ann
    origin, salt = ann.state.origin.group(), ann.state.origin.salt
    opening = Open(salt, "club", 4, (Member(ann.id, "ann"),), SOME)
    assert after(origin, opening).number == 1
    with refused("is out of place"):
        after(ann.group, opening)
    with refused("is out of place"):
        after(origin, Admit(Member(SOME, "ben")))
    with refused("opens another group"):
        after(origin, structs.replace(opening, salt=SOME))
    with refused("leaves out the founder"):
        after(origin, structs.replace(opening, members=(Member(SOME, "ben"),)))


def test_an_admission_is_of_someone_new_with_a_new_name(world, monkeypatch):
    group = after(world.ann.group, Remove(world.cat.id, SOME))
    for known in world.ben, world.cat:
        with refused("admits one too many"):
            after(group, Admit(Member(known.id, "zoe")))
    with refused("gives two members one name"):
        after(group, Admit(Member(SOME, "ben")))
    assert after(group, Admit(Member(SOME, group.unused_name("ben")))).members[SOME].name == "ben-2"
    monkeypatch.setattr(limits, "MEMBERS", 7)
    with refused("admits one too many"):
        after(group, Admit(Member(SOME, "zoe")))


def test_a_removal_is_of_a_member_other_than_the_keeper(world):
    for nobody in SOME, world.ann.id:
        with refused("removes nobody"):
            after(world.ann.group, Remove(nobody, SOME))


def test_only_a_seats_removal_ends_the_term(world, term):
    assert after(term, Remove(world.eve.id, SOME)).term
    assert not after(term, Remove(world.dan.id, SOME)).term


def test_a_term_has_enough_seats_a_fit_length_and_a_real_carry(world, term):
    four, everyone = ids(world.people[:4]), ids(world.people)
    for reason, seats, length, carry in [
        ("lacks seats", four[:3], HASHED, None),
        ("lacks seats", everyone, HASHED, None),
        ("seats a stranger", (*four[:3], SOME), HASHED, None),
        ("or one twice", (*four, four[0]), HASHED, None),
        ("has a bad length", four, HASHED - 1, None),
        ("has a bad length", four, limits.POSITIONS + 1, None),
        ("never called", four, HASHED, Carry(SOME, SOME, ())),
    ]:
        with refused(reason):
            after(term, StartTerm(seats, length, carry))
    with refused("has a bad length"):
        after(after(term, StartTerm(four, HASHED + 1, None)), StartTerm(four, HASHED, None))


def test_nothing_can_be_sealed_to_a_seat_without_a_key(world):
    group = after(world.ann.group, Admit(Member(bytes(32), "zoe")))
    with refused("seats a stranger"):
        after(group, StartTerm((*ids(world.people[:3]), bytes(32)), HASHED, None))


def test_calls_and_accusations_need_a_term(world, term):
    accusation = Accuse(world.ben.id, SOME, world.ann.id, b"")
    with refused("between terms"):
        after(world.ann.group, call(*world.people))
    for group in world.ann.group, after(term, accusation):
        with refused("accuses out of turn"):
            after(group, accusation)


def test_a_call_keeps_everyone_and_lists_each_member_once(world, term):
    old, new = world.people[:3], world.people[3:6]
    group = after(term, call(*old, version=5))
    assert len(after(group, both(call(*old, version=5), call(*new))).listing) == 6
    for reason, event in [
        ("lists a member twice", call(*old, world.ann, version=6)),
        ("drops a ballot", both(call(*old[1:], version=5), call(*new))),
        ("lists a stranger", call(*old, *new, world.add(), version=6)),
        ("goes back", call(*old, version=4)),
        ("singles out", call(*old, version=5)),
        ("singles out", both(call(*old, version=5), call(*new[:2]))),
        ("singles out", both(call(*old[:1], version=5), call(*old[1:], version=6))),
        ("singles out", call(*old, world.dan, version=6)),
    ]:
        with refused(reason):
            after(group, event)


def test_a_leavers_ballot_stays_and_is_never_renewed(world, term):
    voters = world.people[3:7]
    group = after(after(term, call(*voters)), Remove(world.gus.id, SOME))
    assert after(group, both(call(*voters[:3], version=2), call(world.gus))).call is not group.call
    with refused("drops a ballot"):
        after(group, call(*voters[:3], version=2))
    with refused("lists a stranger"):
        after(group, call(*voters, version=2))


def test_an_accused_ballot_is_dropped_and_cannot_return(world, term):
    voters = world.people[:4]
    group = after(after(term, call(*voters)), Accuse(world.dan.id, SOME, world.ann.id, b""))
    assert world.names(after(group, call(*voters[:3])).listing) == {"ann", "ben", "cat"}
    with refused("lists a stranger"):
        after(group, call(*voters, version=2))


def test_a_waiver_counts_for_its_signer_in_its_group(world, term):
    group, voters = after(term, call(*world.people[:3])), world.people[:4]
    waiver = sign(world.dan.identity, Waiver(world.id))
    assert world.dan.id in after(group, call(*voters, waivers=(waiver,))).listing
    for reason, other in [
        ("singles out", sign(world.dan.identity, Waiver(SOME))),
        ("singles out", sign(world.ann.identity, Waiver(world.id))),
        ("signature", structs.replace(waiver, signature=bytes(64))),
    ]:
        with refused(reason):
            after(group, call(*voters, waivers=(other,)))


@pytest.mark.parametrize(
    ("threshold", "sizes"), [(3, (4, 7, 3)), (5, (4, 7, 3)), (6, (6, 9, 4)), (99, (8, 11, 5))]
)
def test_the_threshold_gives_quorum_seats_and_batch(threshold, sizes):
    assert (terms.quorum(threshold), terms.most_seats(threshold), terms.batch(threshold)) == sizes


def succession(world, group, successor, backers, issuer=None, **changes):
    backing = structs.replace(Backing(world.id, 0, group.head, successor), **changes)
    mandate = sign((issuer or world.ann).identity, Mandate(world.id, tuple(group.seats)))
    return Succession(successor, mandate, tuple(sign(p.identity, backing) for p in backers))


def test_a_succession_ends_the_term_and_the_old_keepers_accusations(world, term):
    term = after(term, Accuse(world.dan.id, SOME, world.ann.id, b""))
    ben, seats = world.ben.id, world.people[1:4]
    handed = after(term, succession(world, term, ben, [world.ann]))
    appointed = after(term, succession(world, term, ben, seats), ben)
    for group in handed, appointed:
        assert (group.keeper, group.term, group.cheats) == (ben, None, set())


def test_a_succession_has_its_backing(world, term):
    ann, ben, seats = world.ann, world.ben.id, world.people[1:4]
    for reason, signer, event in [
        ("names nobody", ann.id, succession(world, term, SOME, [ann])),
        ("names nobody", ann.id, succession(world, term, ann.id, [ann])),
        ("out of place", ben, succession(world, term, ben, [ann])),
        ("out of place", ann.id, succession(world, term, ben, [ann], head=SOME)),
        ("lacks backing", world.cat.id, succession(world, term, ben, seats)),
        ("lacks backing", ben, succession(world, term, ben, seats, head=SOME)),
        ("that it claims", ben, succession(world, term, ben, seats[:2])),
        ("that it claims", ben, succession(world, term, ben, world.people[3:])),
        ("that it claims", ben, succession(world, term, ben, seats, reign=1)),
        ("signature", ben, succession(world, term, ben, seats, issuer=world.ben)),
    ]:
        with refused(reason):
            after(term, event, signer)


def test_a_mandate_serves_until_the_next_keeper_signs_one(world, term):
    first = succession(world, term, world.hal.id, [world.ann])
    second = succession(world, term, world.ben.id, world.people[1:4], reign=1)
    assert keeper_after(world.id, world.ann.id, [first, second]) == world.ben.id


def test_the_log_takes_only_its_own_next_entry_rightly_numbered():
    world = counted()
    log = world.ben.state.log
    entry = world.ann.state.log.written(Admit(Member(SOME, "zoe")), world.now, world.random)
    parcel = entry.peek(Parcel)
    for change in [
        {"version": parcel.version + 1},
        {"group": SOME},
        {"kind": Kind.CARD},
        {"key": SOME},
        {"content": parcel.content[:-1]},
    ]:
        assert not log.add(wire.sign(world.ann.identity, structs.replace(parcel, **change)))
    assert not log.add(structs.replace(entry, signature=bytes(64)))
    assert log.add(entry)
    assert not log.add(entry)
