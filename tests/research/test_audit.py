import json
import math
from functools import partial

import pytest
from click.testing import CliRunner
from protocol.answers import answers, flip_rate

import simulation
from simulation import datasets
from simulation.attacks.audit import private
from simulation.attacks.audit.scene import Attack, Judged, Scene, bound, epsilon_shown, summary
from simulation.cli import main
from simulation.harness import clear

SCENE = Scene.of(datasets.generate(8, 1), 30, seed=3, repeats=7)


def run(attacks, without=None, scene=SCENE):
    found = simulation.run(partial(attacks, scene, without), "memory")
    return {attack: guesses for (attack, _), guesses in found.items()}


def from_answers(member):
    """The most that promise 3 allows anyone to learn."""
    key, trust = clear.device_key(SCENE.seed, member), clear.trust(SCENE.usage[member])
    row = answers(key, trust, SCENE.apps)
    return SCENE.judge(member, [app for app, yes in zip(SCENE.apps, row, strict=True) if yes])


def perfect(guesses):
    return {key: summary(guesses)[key] for key in ("hit", "false_alarm")} == {
        "hit": 1,
        "false_alarm": 0,
    }


def test_the_scene_has_answers_that_differ_from_the_truth():
    assert not perfect([from_answers(SCENE.victims[0])])


def test_the_bound_and_the_verdicts():
    f = flip_rate()
    assert bound(0) == 0
    assert bound(f) == pytest.approx(1 - f)
    assert 2.9 < epsilon_shown(95257, 100_000, 4743, 100_000) < 3
    assert epsilon_shown(500, 500, 0, 500) == pytest.approx(-math.log(0.005 ** (-1 / 500) - 1))
    cases = {
        "nothing": Judged(0, 500, 0, 500),
        "within": Judged(476, 500, 24, 500),
        "beats": Judged(400, 500, 0, 500),
        "too few": Judged(9, 9, 0, 9),
    }
    assert [summary([guess])["verdict"] for guess in cases.values()] == list(cases)


def test_uploads_give_nothing_until_all_others_collude_and_then_only_answers():
    found = run(private.on_uploads)
    assert summary(found[Attack.GCD])["verdict"] == "nothing"
    assert summary(found[Attack.EDGE_AND_ONE])["verdict"] == "nothing"
    assert found[Attack.EDGE_AND_ALL] == list(map(from_answers, SCENE.others))


@pytest.mark.parametrize("without", [private.MASKS, private.PAIR_KEYS])
def test_the_same_attacks_read_weakened_uploads(without):
    (guesses,) = run(private.on_uploads, without).values()
    assert guesses == list(map(from_answers, SCENE.others))


def test_sums_give_only_answers():
    found, allowed = run(private.on_sums), list(map(from_answers, SCENE.victims))
    assert found[Attack.WITHOUT] == allowed
    assert set() < set(found[Attack.ONE_HOT]) <= set(allowed)
    assert all(map(perfect, run(private.on_sums, private.RANDOMISING).values()))


def test_averaging_helps_only_against_fresh_coins():
    assert run(private.on_repeats) == {Attack.REPEATED: [from_answers(SCENE.victims[0])]}
    assert perfect(run(private.on_repeats, private.STICKING)[Attack.REPEATED])


def test_censuses_have_decoys_only_for_catalogued_apps():
    found = {attack: summary(guesses) for attack, guesses in run(private.on_censuses).items()}
    assert found[Attack.NEW_APPS]["false_alarm"] == 0 < found[Attack.CENSUSES]["false_alarm"]
    assert found[Attack.NEW_APPS]["hit"] > 0.8


def test_the_command_recovers_every_profile_from_the_published_schemes(tmp_path):
    flags = "audit --protocols published-s,published-c --members 8 --trials 1 --repeats 2 --jobs 1"
    page = tmp_path / "page.html"
    result = CliRunner().invoke(main, [*flags.split(), "--json", "--report", str(page)])
    rows = json.loads(result.stdout)["rows"]
    assert len(rows) == 2 * 7
    assert all(row["whole"] == row["profiles"] > 0 for row in rows)
    assert "<svg" in page.read_text()
