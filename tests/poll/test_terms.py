"""When terms start and counts are called, and whom they take."""

import pytest
from msgspec import structs
from poll.world import APPS, HASHED, Shortlist, World, counted

from peer.group import counting, outlook, seat, tips
from peer.group.outlook import Step
from ppmars.errors import Failure
from protocol import limits
from protocol.group.cards import Tip
from protocol.group.entries import CallCount, Listed, StartTerm
from protocol.group.keyring import Keyring
from protocol.parcels import Kind

pytestmark = pytest.mark.usefixtures("short_rows")


def voters(world):
    return " ".join(sorted(world.names(world.ann.state.counted.voters)))


def waiting(world, person):
    ahead = outlook.of(person.state, world.now)
    return ahead.step, world.names(ahead.waiting_for), ahead.needed


def tell(world, sender, recipient):
    """Mail goes one way only."""
    offers = sender.courier.offers(recipient.id, recipient.courier.digests)
    world.deliver((sender, recipient, offer) for _, offer in offers)


def in_turn(world, *people):
    for person in people:
        world.meet(person, world.ann)


def test_the_first_term_needs_four_members_and_an_hour_or_a_wish():
    world = World(3)
    world.ben.state.note(wish=True)
    world.gather()
    assert waiting(world, world.ben) == (Step.MEMBERS, set(), 1)
    world.join()
    assert world.ann.group.term

    world = World(4)
    world.wait(0.04)
    world.gather()
    assert waiting(world, world.ben) == (Step.TERM, {"ann"}, 1)
    world.wait(0.002)
    world.gather()
    assert voters(world) == "ann ben cat dan"


def test_the_first_count_waits_a_day_for_a_fourth_ballot_unless_that_member_is_idle():
    for apps, days in (APPS[:1], 1), ([], 0):
        world = World(3)
        dan = world.join(apps=apps)
        world.wait(0.1)
        in_turn(world, world.ben, world.cat)
        if days:
            assert waiting(world, world.ann) == (Step.BALLOTS, {"dan"}, 1)
        world.wait(days)
        world.ann.work()
        assert world.names(world.ann.group.listing) == {"ann", "ben", "cat"}
        step, seats, _ = waiting(world, world.ann)
        assert step is Step.RELEASES and dan.name in seats


def test_seats_are_the_earliest_members_seen_lately():
    world = World(9)
    world.now += limits.MONTH + 1
    for person in world.people[3:]:
        person.work()
        tell(world, person, world.ann)
    world.ann.work()
    assert world.names(world.people[0].group.seats) == {
        "ann",
        "dan",
        "eve",
        "fay",
        "gus",
        "hal",
        "ida",
    }


def test_newcomers_enter_as_a_batch_and_get_the_count_meanwhile():
    world = counted()
    eve, _ = world.join(), world.join()
    world.wait(8)
    world.gather()
    assert voters(world) == "ann ben cat dan"
    assert eve.state.count == world.ann.state.count
    assert waiting(world, eve) == (Step.BALLOTS, set(), 1)
    world.join()
    world.gather()
    assert voters(world) == "ann ben cat dan eve fay gus"
    assert waiting(world, eve)[0] is Step.NOTHING


def test_a_waiver_lets_in_its_signer_alone():
    world = counted()
    eve, _ = world.join(), world.join()
    eve.state.note(hurry=True)
    world.gather()
    assert voters(world) == "ann ben cat dan eve"


def test_ballots_follow_the_calendar_and_not_the_usage():
    world = counted()
    began, days = world.now, []
    for day in range(1, 65):
        world.now = began + day * limits.DAY
        world.ben.device.apps.add(APPS[day % len(APPS)])
        last = world.ben.state.mailbox.newest(Kind.BALLOT, world.ben.id)
        world.ben.work()
        days += [day] * (world.ben.state.mailbox.newest(Kind.BALLOT, world.ben.id) != last)
    assert days == [1, 7, 35, 63]


def test_renewals_are_counted_by_the_batch_and_twice_a_day_at_most():
    world = counted(6)
    first = world.ann.group.call
    world.wait(1)
    in_turn(world, world.ben)
    assert world.ann.group.call is first
    world.gather(*world.people[:4])
    second = world.ann.state.counted
    assert second.number == first.number + 1
    world.gather()
    assert world.ann.group.call is second


def test_a_seat_that_leaves_starts_a_term_that_carries_the_count_and_forgets_lone_votes():
    world = World(5)
    for person, apps in zip(world.people, ["01", "0", "2", "2", "0"], strict=True):
        person.device.apps = {APPS[int(n)] for n in apps}
    world.wait(1)
    world.gather()
    assert world.ann.state.count.votes == {HASHED: 3, HASHED + 2: 2}
    world.eve.state.note(left=True)
    world.gather()
    assert world.ann.group.term.carried is world.ann.state.counted
    assert waiting(world, world.ben)[0] is Step.NOTHING
    world.ben.device.apps |= {APPS[1], APPS[2]}
    world.wait(2)
    world.gather()
    assert world.ann.state.count.votes == {HASHED: 3, HASHED + 2: 3}


def test_a_new_term_gives_a_waiting_renewal_no_batch_of_empty_ballots():
    world = counted(5)
    count = world.ann.state.count
    world.ben.state.note(
        votes=structs.replace(world.ben.state.notes.votes, began=world.now - limits.DAY)
    )
    world.ben.device.apps = set(APPS)
    world.evict(world.ann, world.eve)
    world.gather()
    ballots = world.ann.state.mailbox.latest(Kind.BALLOT).values()
    assert world.names({s.author for s in ballots if s.topic == world.ann.group.term.hash}) == {
        "ben"
    }
    assert world.ann.state.count == count


def test_a_stalled_count_gets_new_seats_after_a_week_and_only_once_a_month():
    world = counted()
    eve, present = world.join(), [*world.people[:3]]
    for days, seated in (1, False), (6, False), (1, True):
        world.wait(days)
        world.gather(*present, eve)
        assert (eve.id in world.ann.group.seats) == seated
    assert world.ann.state.counted is world.ann.group.call

    fay, term = world.join(), world.ann.group.term
    for days, kept in (27, True), (2.9, True), (5, False):
        world.wait(days)
        world.gather(*present, fay)
        assert (world.ann.group.term is term) == kept


def test_a_listed_ballot_that_is_lost_for_good_holds_the_poll_up_for_a_month():
    world = counted()
    world.wait(1)
    backup = world.ann.disk.backup()
    in_turn(world, world.ben, world.cat)
    call = world.ann.group.call
    world.wait(7)
    for person in world.people:
        person.disk.delete(
            {call.listing[world.ann.id].ballot} & {s.hash for s in person.disk.slips()}
        )
        person.restart()
    world.ann.restore(backup)
    world.gather()
    assert world.ann.state.counted.number < call.number
    world.wait(24)
    world.gather()
    assert world.ann.state.counted.number > call.number


def test_a_longer_directory_starts_a_term_once_a_year():
    world = counted()
    world.ann.device.directory = Shortlist(len(APPS) + 5)
    for days, more in (364, 0), (1, 5):
        world.wait(days)
        world.gather()
        assert world.ben.group.term.length == HASHED + len(APPS) + more


def called_and_released_behind_the_keepers_back(world):
    """Ben to Eve open a count of Ann, Ben, Cat and Dan, and Ann does not hear of it."""
    world.wait(0.1)
    in_turn(world, world.ben, world.cat, world.dan)
    world.gather(*world.people[1:5])
    assert world.ben.state.count and not world.ann.state.count


def test_a_term_that_misses_a_count_is_overtaken():
    world = World(6)
    called_and_released_behind_the_keepers_back(world)
    late = world.ben.state.counted
    world.evict(world.ann, world.fay)
    world.ann.work()
    assert not world.ann.group.term.carry
    tell(world, world.ann, world.ben)
    assert not outlook.term_in_force(world.ben.state)
    world.gather()
    assert world.ann.group.term.carried.hash == late.hash


def test_the_keeper_gets_a_count_whose_releases_only_one_member_still_holds():
    world = World(6)
    called_and_released_behind_the_keepers_back(world)
    late, eve = world.eve.state.counted, world.eve
    for each in world.people[:4]:
        for topic in b"one", b"two":
            each.state.publish(Kind.RELEASE, tip(), world.now + 1, topic)
        tell(world, each, world.ann)
    world.evict(world.ann, world.fay)
    world.ann.work()
    assert not world.ann.state.count
    for _ in range(2):
        world.meet(eve, world.ann)
    assert world.ann.group.term.carried.hash == late.hash


def test_seats_hold_back_a_count_that_leaves_out_a_voter_of_an_unopened_one(monkeypatch):
    world = World(5)
    world.wait(0.1)
    in_turn(world, world.ben, world.cat, world.dan)
    world.meet(world.ben, world.ann)
    ann, term = world.ann.state, world.ann.group.term
    assert len(ann.group.listing) == 4
    monkeypatch.setattr(counting, "keep_terms", lambda *_: None)
    monkeypatch.setattr(counting, "keep_counts", lambda *_, **__: False)
    monkeypatch.setattr(seat, "open_counts", lambda *_: None)
    ann.append(StartTerm(term.seats, term.length, None), world.now - limits.YEAR)
    world.gather()
    slips = [ann.mailbox.newest(Kind.BALLOT, person.id) for person in world.people[:3]]
    assert ann.append(CallCount(tuple(Listed(s.author, s.version, s.hash) for s in slips)), 0)
    for days, released in (6, False), (1, True):
        world.wait(days)
        world.meet(world.ben, world.ann)
        assert (ann.mailbox.newest(Kind.RELEASE, world.ben.id).topic == ann.group.head) == released
        assert bool(world.ben.troubles) != released


def test_a_term_counts_the_voters_of_a_stalled_call_before_any_newcomer():
    """Three releases show the stalled count, and Eve's votes would be the difference."""
    world = World(4)
    world.wait(0.1)
    world.gather(*world.people[:3])
    world.wait(1)
    world.gather(*world.people[:3])
    assert world.names(world.ann.group.listing) == {"ann", "ben", "cat"}
    eve = world.join()
    world.evict(world.ann, world.dan)
    world.gather()
    assert voters(world) == "ann ben cat"
    eve.state.note(hurry=True)
    world.gather()
    assert voters(world) == "ann ben cat eve"


@pytest.mark.parametrize("returns", [True, False])
def test_a_term_waits_a_week_for_a_voter_of_a_call_that_it_does_not_carry(returns):
    world = World(6)
    world.wait(0.1)
    in_turn(world, world.ben, world.cat, world.dan)
    world.evict(world.ann, world.fay)
    present = [*world.people[:3], world.eve]
    world.wait(0.1)
    world.ann.work()
    world.wait(6)
    world.gather(*present)
    assert not world.ann.group.call
    world.wait(0 if returns else 1)
    world.gather(*present, *[world.dan] * returns)
    assert voters(world) == ("ann ben cat dan" if returns else "ann ben cat eve")


def test_six_who_only_visit_the_edge_all_get_a_count():
    world = World(6, edge=True)
    for _ in range(5):
        for person in world.people:
            world.wait(0.02)
            world.meet(person, world.edge)
    assert all(person.state.count for person in world.people)


def tip(app="org.example.zebra", **fields):
    return structs.replace(Tip(app, "Zebra", "Good", "https://example.org/z", None, 0), **fields)


def test_a_tip_travels_under_its_authors_name_until_it_is_taken_back_or_they_go():
    world = World(3)
    ben, cat = world.ben.state, world.cat.state
    tips.give(ben, tip(), world.now)
    tips.give(ben, tip(note="Better"), world.now)
    tips.give(cat, tip("other"), world.now)
    world.gather()
    assert list(tips.given(world.ann.state)) == [("ben", tip(note="Better")), ("cat", tip("other"))]
    assert tips.take_back(ben, tip().app, world.now).note == "Better"
    with pytest.raises(Failure, match="no tip"):
        tips.take_back(ben, tip().app, world.now)
    world.evict(world.ann, world.cat)
    world.gather()
    assert not list(tips.given(world.ann.state))


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"app": "é" * 61}, "at most 120 bytes"),
        ({"note": "x" * 281}, "at most 280 characters"),
        ({"note": "one\ntwo"}, "one line"),
        ({"link": "javascript:alert(1)"}, "no web address"),
        ({"link": "https://[x"}, "no web address"),
    ],
)
def test_a_bad_tip_is_refused(fields, reason):
    with pytest.raises(Failure, match=reason):
        tips.give(World(1).ann.state, tip(**fields), 0)


def test_the_most_and_longest_tips_still_travel():
    world, text = World(2), "\N{ZEBRA FACE}" * limits.NOTE_LENGTH
    link = "https://" + text[8:]
    for number in range(limits.TIPS):
        tips.give(world.ben.state, tip(f"{number:0120}", label=text, note=text, link=link), 0)
    with pytest.raises(Failure, match="64 tips"):
        tips.give(world.ben.state, tip(), 0)
    world.gather()
    assert len(list(tips.given(world.ann.state))) == limits.TIPS


def test_a_count_is_dated_no_later_than_our_own_clock():
    world = World(4)
    world.wait(1000)
    in_turn(world, world.ben, world.cat, world.dan)
    world.wait(-999)
    world.gather()
    assert world.ben.state.count.at == world.now < world.ben.group.call.at


def test_a_seat_that_lacks_the_terms_key_accuses_nobody():
    world = World(4)
    world.wait(1)
    in_turn(world, world.ben, world.cat, world.dan)
    tell(world, world.ann, world.ben)
    ben = world.ben.state
    ben.log.keyring = Keyring([])
    with pytest.raises(Failure, match="has not given you the group's key"):
        seat.release(ben, world.now)
    assert not ben.notes.standings
