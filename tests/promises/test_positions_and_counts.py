"""What every member must derive alike: an app's position, and the catalogue of a count."""

from protocol.limits import CATALOGUE, HASHED
from protocol.poll.count import Count
from protocol.poll.positions import Positions, full_length, hashed


class Directory(list):
    def index(self, app):
        return super().index(app) if app in self else None

    def app(self, index):
        return self[index]


OLD, NEW = Directory(["maps", "chess"]), Directory(["maps", "chess", "radio"])


def count(votes):
    return Count(b"", 9, 2 * HASHED, 0, 0, votes)


def test_members_with_different_directories_agree_within_a_term():
    for directory in OLD, NEW:
        positions = Positions(directory, full_length(OLD))
        assert list(map(positions.of, NEW)) == [HASHED, HASHED + 1, hashed("radio")]


def test_a_position_has_a_name_only_in_a_directory_that_lists_it():
    places = [hashed("radio"), HASHED, HASHED + 2]
    assert list(map(Positions(NEW, full_length(NEW)).app, places)) == [None, "maps", "radio"]
    assert list(map(Positions(OLD, full_length(NEW)).app, places)) == [None, "maps", None]


def test_two_apps_at_one_position_are_one_vote_at_the_higher_trust():
    twin = next(app for app in map(str, range(10**6)) if hashed(app) == hashed("diary"))
    positions = Positions(OLD, full_length(OLD))
    for trust in {"diary": 0.2, twin: 0.9}, {"diary": 0.9, twin: 0.2}:
        assert positions.trust(trust) == {hashed("diary"): 0.9}


def test_the_catalogue_has_the_most_votes_and_in_a_tie_a_name_goes_first():
    named = range(HASHED, HASHED + CATALOGUE)
    votes = {5: 2, 9: 3} | dict.fromkeys(reversed(named), 2)
    assert count(votes).catalogue == [9, *named[:-1]]


def test_a_results_hash_follows_its_votes_and_not_their_order():
    results = [count(votes).result for votes in ({2: 3, 4: 5}, {4: 5, 2: 3}, {2: 5, 4: 3}, {2: 3})]
    assert results[0] == results[1]
    assert len(set(results)) == 3
