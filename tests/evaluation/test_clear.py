from collections import Counter
from itertools import islice

import pytest

from peer import directory
from protocol.limits import DAY
from simulation import datasets
from simulation.harness import clear
from simulation.harness.directory import MADE_UP, SIZE, SimulatedDirectory


def test_a_list_has_apps_that_others_use_and_the_requester_lacks():
    usage = datasets.generate(12, seed=1)
    listed = [app for app, _ in clear.recommend(usage, "member1", seed=1)[:10]]
    assert len(listed) == 10
    for app in listed:
        assert app not in usage["member1"]
        assert sum(app in own for own in usage.values()) >= 2


def test_an_app_of_one_member_is_not_listed():
    usage = {user: {"both": 1, user: 1} for user in "xy"} | {"z": {}, "me": {"mine": 1}}
    apps = {app for app, _ in clear.recommend(usage, "me", seed=1)}
    assert apps.isdisjoint("xy")


def test_a_list_depends_on_the_seed_but_not_on_the_unit_or_order():
    usage = datasets.generate(30, seed=1)
    hours = {user: {a: n / 60 for a, n in own.items()} for user, own in reversed(usage.items())}
    listed = clear.recommend(usage, "member1", seed=1)
    assert clear.recommend(hours, "member1", seed=1) == listed
    assert clear.recommend(usage, "member1", seed=2) != listed


def test_those_online_change_the_order_but_not_the_apps():
    usage = datasets.generate(30, seed=1)
    live, alone = (clear.recommend(usage, "member1", seed=1, online=who) for who in (None, []))
    assert dict(live).keys() == dict(alone).keys()
    taste = set(datasets.TASTES["open source"].split())
    assert len(taste & dict(live[:10]).keys()) > len(taste & dict(alone[:10]).keys())


def test_the_calendar():
    assert [time / DAY for time in islice(clear.calendar(), 5)] == [0, 1, 7, 35, 63]


def test_names_are_scattered_among_the_padding():
    names = [f"app{n}" for n in range(3000)]
    simulated = SimulatedDirectory(names)
    assert [simulated.app(simulated.index(app)) for app in names] == names
    assert 900 < sum(simulated.index(app) < SIZE / 3 for app in names) < 1100
    assert sum(simulated.app(index).startswith(MADE_UP) for index in range(SIZE)) == SIZE - 3000


def test_all_fame_is_the_real_directorys():
    simulated = SimulatedDirectory(["com.whatsapp", "org.example.unlisted"])
    famous = directory.entry(directory.find("com.whatsapp")).fame
    assert simulated.fame(simulated.index("com.whatsapp")) == famous > 0
    assert simulated.fame(simulated.index("org.example.unlisted")) == 0
    real = Counter(directory.at(index).fame for index in range(directory.size()))
    padding = Counter(map(simulated.fame, range(SIZE)))
    for fame in range(4):
        assert padding[fame] / SIZE == pytest.approx(real[fame] / directory.size(), abs=0.01)
    assert not any(map(SimulatedDirectory(["com.whatsapp"], fame=False).fame, range(SIZE)))
