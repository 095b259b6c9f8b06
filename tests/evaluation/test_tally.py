from random import Random

import pytest

from protocol.answers import answers, flip_rate
from protocol.tally import CATALOGUE_SIZE, REPORTS, catalogued, reported

KEY = bytes(32)


def names(prefix, count):
    return [f"{prefix}{n:04}" for n in range(count)]


def test_a_member_reports_its_yeses_among_own_and_seen_apps():
    trust, seen = dict.fromkeys(names("own", 60), 1.0), names("seen", 256)
    apps = [*trust, *seen]
    yeses = {app for app, yes in zip(apps, answers(KEY, trust, apps), strict=True) if yes}
    assert sorted(reported(KEY, trust, [*seen, "own0001"])) == sorted(yeses)
    assert yeses & set(seen) and set(trust) - yeses


def test_an_app_without_trust_is_not_reported_as_a_decoy_unless_seen():
    assert reported(KEY, dict.fromkeys(names("unused", 500), 0.0), []) == []


def test_the_cut_at_128_ignores_trust_and_input_order():
    trust = {app: 1.0 if n % 2 else 0.9 for n, app in enumerate(names("app", 600))}
    kept = reported(KEY, trust, [])
    assert len(kept) == REPORTS
    assert 45 < sum(trust[app] == 1.0 for app in kept) < 90
    assert reported(KEY, dict(reversed(trust.items())), []) == kept


def test_the_most_reported_are_kept_and_sorted_by_name():
    counts = dict.fromkeys(names("a", 300), 3) | {"z": 4}
    assert catalogued(counts, 50, [], 0) == [*names("a", CATALOGUE_SIZE - 1), "z"]
    assert catalogued(dict(reversed(counts.items())), 50, [], 0) == catalogued(counts, 50, [], 0)


@pytest.mark.parametrize("reporters", [3, 9, 20, 30])
def test_three_reports_keep_an_app_in_a_small_group(reporters):
    assert catalogued({"old": 3}, reporters, ["old"], reporters) == ["old"]


@pytest.mark.parametrize("reporters", [100, 1000])
def test_decoys_alone_seldom_keep_an_app_in_a_large_group(reporters):
    rng, old = Random(1), names("old", 250)
    counts = {app: sum(rng.random() < flip_rate() for _ in range(reporters)) for app in old}
    counts = {app: count for app, count in counts.items() if count >= 3}
    assert len(counts) > 200
    assert len(catalogued(counts, reporters, old, reporters)) < 40


def test_decoys_do_not_outrank_real_reports():
    old = names("old", CATALOGUE_SIZE)
    assert "new" in catalogued(dict.fromkeys(old, 9) | {"new": 6}, 100, old, 100)


def test_a_dropped_app_does_not_return_on_its_decoys():
    counts = {"dropped": 5, "new": 5}
    assert catalogued(counts, 100, [], 100, seen=["dropped"]) == ["new"]


def test_fewer_reporters_only_add():
    assert catalogued({"new": 3}, 5, ["old"], 6) == ["new", "old"]
    assert catalogued({"new": 3}, 6, ["old"], 6) == ["new"]
    full = names("old", CATALOGUE_SIZE)
    assert catalogued({"new": 5}, 5, full, 6) == full
