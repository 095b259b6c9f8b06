from random import Random

import pytest

from peer.recommending import ranking
from simulation.attacks import stock
from simulation.harness import clear
from simulation.quality.methods import PRIVATE


def accuracy(model, members, groups):
    """Each member has a random third of the apps, and the spy knows half of its victim's."""
    rng, trials = Random(1), []
    for seed in range(groups):
        others = {
            f"member{n}": {f"app{app}": 1 for app in rng.sample(range(90), 30)}
            for n in range(members - 1)
        }
        group = clear.ClearGroup(clear.directory_of(others), seed)
        group.draw(others)
        dummy = stock.dummies(others, "member0", rng)["half of its"]
        trials.append(stock.ask(group, others, "member0", dummy, PRIVATE[model]))
    return stock.accuracy(trials)


@pytest.mark.parametrize(
    ("model", "members", "groups"), [("private", 5, 40), ("private", 12, 20), ("poisson", 5, 20)]
)
def test_only_the_blur_stops_asking_with_and_without(model, members, groups, monkeypatch):
    assert 0.35 <= accuracy(model, members, groups) <= 0.65
    monkeypatch.setattr(ranking, "blurred", stock.unblurred)
    assert accuracy(model, members, groups) > 0.85


def test_the_rule_reads_gains_and_not_scores():
    guesses = stock.guess({"a": 0.2, "b": 0.7, "c": 1.0, "new": 0.5}, {"a": 0.1, "b": 0.8, "c": 1})
    assert guesses == {"a": True, "b": False, "c": False}
    assert stock.guess({}, {}) == {}


def test_balanced_accuracy_gives_nothing_for_always_saying_no():
    assert stock.balanced_accuracy([(False, False)] * 9 + [(False, True)]) == 0.5
    assert stock.balanced_accuracy([(False, False), (True, False), (True, True)]) == 0.75
