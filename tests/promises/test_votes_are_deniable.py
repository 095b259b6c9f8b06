"""Promise 5: no app can be proved, since votes and answers are random, few, and kept."""

import math
import shutil

import pytest
from promises.room import FIVE, Room, slips
from promises.scene import NOTES, USAGE

from peer.group import duties, keeper, voter
from peer.group.device import Device
from peer.group.state import State
from ppmars.errors import Failure
from protocol.limits import DAY, POSITIONS, YEAR, YESES
from protocol.parcels import Kind
from protocol.poll.votes import Votes, coin_key, draws_due

KEYS = [bytes([number]) * 32 for number in range(100)]
USED = range(0, 1000, 2)


def about(trials, chance):
    return pytest.approx(trials * chance, abs=4 * math.sqrt(trials * chance * (1 - chance)))


def first_draw(trust, key=KEYS[0], length=1000):
    return Votes(key).drawn(dict.fromkeys(USED, trust), length, 0)


# The coins


@pytest.mark.parametrize("trust", [0, 0.3, 1])
def test_the_chance_of_a_vote_is_that_of_epsilon_6(trust):
    f = 1 / (1 + math.exp(6))
    yeses = [position for key in KEYS for position in first_draw(trust, key).yeses]
    assert sum(at % 2 == 0 for at in yeses) == about(50_000, f + (1 - 2 * f) * trust)
    assert sum(at % 2 == 1 for at in yeses) == about(50_000, f)


def test_each_later_draw_has_decoys_of_its_own_at_epsilon_10():
    firsts = [first_draw(0, key, POSITIONS) for key in KEYS[:50]]
    for now in DAY, 7 * DAY:
        seconds = [votes.drawn({}, POSITIONS, now) for votes in firsts]
        new = sum(len(b.yeses) - len(a.yeses) for a, b in zip(firsts, seconds, strict=True))
        assert new == about(50 * POSITIONS, math.exp(-10))
        firsts = seconds


def test_steady_use_gets_no_second_chance_of_a_yes():
    """Or the chance of a no would shrink with each draw, and a no prove that an app is unused."""
    votes = first = first_draw(0.5)
    for month in range(1, 13):
        votes = votes.drawn(dict.fromkeys(USED, 0.5), 1000, month * 28 * DAY)
    assert len(votes.yeses) - len(first.yeses) <= 3


def test_an_app_that_is_taken_up_gets_the_vote_that_it_would_have_had():
    later = first_draw(0.2).drawn(dict.fromkeys(USED, 0.9), 1000, DAY)
    assert set(later.yeses) == set(first_draw(0.9).yeses) > set(first_draw(0.2).yeses)


def test_a_yes_never_turns_back():
    first = first_draw(1)
    assert first.drawn({}, 1000, YEAR).yeses[: len(first.yeses)] == first.yeses


def test_a_vote_owes_nothing_to_the_use_of_other_apps():
    fewer = Votes(KEYS[0]).drawn(dict.fromkeys(USED[:250], 0.5), 1000, 0)
    assert {at for at in fewer.yeses if at < 500} == {
        at for at in first_draw(0.5).yeses if at < 500
    }


def test_past_512_apps_trust_does_not_choose_which_take_part():
    def chosen(trust):
        return set(Votes(KEYS[0]).drawn(dict(enumerate(trust)), 2000, 0).yeses)

    full, low, high = chosen([1] * 2000), chosen([1, 0.01] * 1000), chosen([0.01, 1] * 1000)
    assert 505 < len(full) < 525
    assert low | high == full


def test_a_row_stops_growing_at_1023_yeses():
    votes = Votes(KEYS[0])
    for month in range(3):
        trust = dict.fromkeys(range(500 * month, 500 * month + 500), 1)
        votes = votes.drawn(trust, 2000, month * 28 * DAY)
    assert len(votes.yeses) == YESES


def test_each_device_and_each_group_has_its_own_coins():
    pairs = [(KEYS[0], KEYS[1]), (KEYS[0], KEYS[2]), (KEYS[3], KEYS[1]), (KEYS[0], KEYS[1])]
    assert len({first_draw(0.5, coin_key(*pair)).yeses for pair in pairs}) == 3


def test_an_answer_is_the_vote_flipped_at_epsilon_3():
    votes = Votes(KEYS[0], tuple(range(0, 20_000, 2)), draw=1).answered(range(20_000), 0)
    f = 1 / (1 + math.exp(3))
    assert sum(votes.answers[at] for at in range(1, 20_000, 2)) == about(10_000, f)
    assert sum(votes.answers[at] for at in range(0, 20_000, 2)) == about(10_000, 1 - f)


def test_an_answer_is_kept_for_a_year_whatever_the_vote_and_the_catalogue_do():
    """An answer that changed with its vote would prove the vote."""
    first = first_draw(0).answered(USED, 0)
    voted = first.drawn(dict.fromkeys(USED, 1), 1000, DAY).answered([1], DAY)
    assert voted.answered(USED, YEAR - 1).answers.items() >= first.answers.items()
    next_year = voted.answered(USED, YEAR)
    assert sum(first.answers.values()) < 50 < 450 < sum(next_year.answers.values())
    assert next_year.answered(USED, 0) == next_year, "a clock that is set back draws nothing"


def test_an_answer_that_was_lost_and_is_drawn_again_does_not_prove_a_new_vote():
    """As after a restore. Under one coin, every yes would become a no, and no other would."""
    no, yes = (Votes(KEYS[0], yeses, draw=1) for yeses in ((), tuple(range(20_000))))
    before, after = (votes.answered(range(20_000), 0).answers for votes in (no, yes))
    f = 1 / (1 + math.exp(3))
    assert sum(before[at] == after[at] for at in before) == about(20_000, 2 * f * (1 - f))


def test_each_year_flips_other_answers():
    """Or two years' answers together would show exactly which votes are new."""
    votes = first_draw(0)
    assert votes.answered(USED, 0).answers != votes.answered(USED, YEAR).answers


# The calendar


def test_draws_fall_after_1_day_after_7_and_then_every_28():
    days = [day for day in range(1, 100) if draws_due(day * DAY) > draws_due(day * DAY - 1)]
    assert days == [1, 7, 35, 63, 91]


def test_when_a_member_casts_says_nothing_of_its_usage(room):
    """Cat takes up an app each day, and Dan none."""
    cast = {"cat": [], "dan": []}
    for day in range(1, 40):
        room.wait(days=1)
        room.directory.add(apps := [f"org.example.app{number}" for number in range(day)])
        room.devices["cat"].use(USAGE["cat"] | dict.fromkeys(apps, 1))
        for name, days in cast.items():
            room.work(name)
            days += [day for slip in room[name].outbox if slip.kind is Kind.BALLOT]
    assert cast == {"cat": [1, 7, 35], "dan": [1, 7, 35]}


def test_a_new_term_is_no_occasion_for_a_draw(room):
    before = room.yeses("cat")
    room.devices["cat"].use(USAGE["cat"] | {NOTES: 1})
    keeper.evict(room["ann"], room["eve"].id, room.now)
    room.settle()
    assert room["cat"].group.term is not room["cat"].counted.term
    assert room.yeses("cat") == before


@pytest.mark.parametrize("lacking", ["usage", "consent"])
def test_the_first_draw_waits(lacking):
    room = Room()
    if lacking == "usage":
        room.devices["cat"].use({})
    else:
        room["cat"].note(consent=False)
    room.settle()
    assert room["cat"].notes.votes is None
    assert room["ben"].count.members == len(FIVE) - 1
    assert not any(voter.answers(room["cat"], room.devices["cat"], room["cat"].count, room.now))


# On disk


@pytest.fixture
def stored(tmp_path):
    """A room in which Cat has a home, a device key and a folder."""
    room = Room()
    device, profile = Device(tmp_path), room.devices["cat"].profile
    device.directory, device.profile = room.directory, profile
    room.devices["cat"], room.states["cat"] = device, State(room["cat"].kept(), tmp_path / "room")
    room["cat"].note()
    return room


def told(room, days):
    """Cat's votes and answers so many days later."""
    room.wait(days)
    room.settle()
    answers = voter.answers(room["cat"], room.devices["cat"], room["cat"].count, room.now)
    return room.yeses("cat"), answers


def test_a_restored_backup_draws_the_same(stored, tmp_path):
    stored.devices["cat"].coin_key(b"")
    shutil.copytree(tmp_path / "room", tmp_path / "backup")
    before = told(stored, 0)
    stored.states["cat"] = State.load(tmp_path / "backup")
    assert stored["cat"].notes.votes is None
    assert told(stored, 0) == before


@pytest.mark.parametrize("fate", ["damaged", "moved away"])
def test_a_damaged_device_key_redraws_nothing(stored, tmp_path, fate):
    key = tmp_path / "device-key.json"
    told(stored, 0)
    before = stored["cat"].notes.votes
    key.write_text(key.read_text()[:20]) if fate == "damaged" else key.unlink()
    stored.states["cat"] = State.load(tmp_path / "room")
    told(stored, 1)
    after, trust = stored["cat"].notes.votes, stored.devices["cat"].trust(stored.positions)
    assert after.yeses == before.drawn(trust, stored.positions.length, stored.now).yeses
    assert after.answers.items() >= before.answers.items()
    assert (after.key, after.draw) == (before.key, 2)


def test_a_damaged_device_key_is_not_replaced_and_no_first_draw_is_made(stored, tmp_path):
    key, device = tmp_path / "device-key.json", stored.devices["cat"]
    key.write_text("{")
    with pytest.raises(Failure, match="Restore it from a backup"):
        device.coin_key(b"")
    stored.settle(but=["cat"])
    assert "device-key.json" in duties.do(stored["cat"], device, stored.now).troubles[0]
    assert (key.read_text(), stored["cat"].notes.votes) == ("{", None)


def test_no_ballot_is_sent_that_could_not_be_stored(stored, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    stored.settle(but=["cat"])
    monkeypatch.setattr("peer.group.stored.save", full)
    assert duties.do(stored["cat"], stored.devices["cat"], stored.now).troubles
    assert stored["cat"].id not in [slip.author for slip in slips(stored["cat"], Kind.BALLOT)]
