import json
import math
from functools import partial

import pytest
from click.testing import CliRunner

import simulation
from protocol.poll.votes import ANSWER_EPSILON, flip_rate
from simulation import datasets
from simulation.attacks.audit import poll, scoring
from simulation.attacks.audit.scene import Attack, Judged, Scene, bound, epsilon_shown, summary
from simulation.attacks.audit.spy import Defence
from simulation.cli import main
from simulation.harness import clear

SCENE = Scene.of(datasets.generate(8, 1), 30, seed=3, repeats=7)


def run(attacks, without=None, scene=SCENE):
    found = simulation.run(partial(attacks, scene, without), "memory")
    return {attack: guesses for (attack, _), guesses in found.items()}


def verdicts(*arguments):
    return {attack: summary(attack, found)["verdict"] for attack, found in run(*arguments).items()}


def drawn(member, scene=SCENE):
    """A member's votes and answers, worked out apart from any node."""
    group = clear.ClearGroup(clear.directory_of(scene.usage), scene.seed)
    group.draw({member: scene.usage[member]})
    places = {app: group.positions.of(app) for app in scene.apps}
    votes = group.votes[member].answered(list(places.values()), 0)
    return (
        scene.judge(member, [app for app, at in places.items() if at in votes.yeses]),
        scene.judge(member, [app for app, at in places.items() if votes.answers[at]]),
    )


def from_answers(member):
    return drawn(member)[1]


def perfect(guesses):
    return bool(guesses) and all(g.hits == g.used > 0 == g.false_alarms for g in guesses)


def test_the_scene_has_answers_that_differ_from_the_truth():
    assert not perfect([from_answers(SCENE.victims[0])])


def test_the_bound_of_an_epsilon():
    f = flip_rate(ANSWER_EPSILON)
    assert bound(0, 3) == 0
    assert bound(f, 3) == pytest.approx(1 - f)
    assert bound(0.2, 0) == pytest.approx(0.2)
    assert 2.9 < epsilon_shown(95257, 100_000, 4743, 100_000) < 3
    assert epsilon_shown(500, 500, 0, 500) == pytest.approx(-math.log(0.005 ** (-1 / 500) - 1))


@pytest.mark.parametrize(
    ("attack", "guess", "verdict"),
    [
        (Attack.WITHOUT, Judged(0, 500, 0, 500), "nothing"),
        (Attack.WITHOUT, Judged(476, 500, 24, 500), "within"),
        (Attack.WITHOUT, Judged(400, 500, 0, 500), "beats"),
        (Attack.WITHOUT, Judged(9, 9, 0, 9), "too few"),
        (Attack.ALLIES, Judged(3990, 4000, 10, 4000), "within"),
        (Attack.ALLIES, Judged(4000, 4000, 0, 4000), "beats"),
        (Attack.JOIN, Judged(476, 500, 24, 500), "beats"),
        (Attack.JOIN, Judged(1, 500, 2, 500), "within"),
        (Attack.JOIN, Judged(0, 2, 0, 2), "too few"),
        (Attack.STOCK, Judged(64, 100, 36, 100), "within"),
        (Attack.STOCK, Judged(66, 100, 34, 100), "beats"),
        (Attack.STOCK, Judged(34, 100, 66, 100), "beats"),
        (Attack.STOCK, Judged(9, 9, 0, 9), "too few"),
    ],
)
def test_each_attack_is_judged_by_its_own_bound(attack, guess, verdict):
    assert summary(attack, [guess])["verdict"] == verdict


def test_uploads_give_nothing_until_all_others_collude_and_then_only_answers():
    found = run(scoring.on_uploads)
    for attack in Attack.GCD, Attack.EDGE_AND_ONE:
        assert summary(attack, found[attack])["verdict"] == "nothing"
    assert found[Attack.EDGE_AND_ALL] == list(map(from_answers, SCENE.others))


@pytest.mark.parametrize("without", [Defence.MASKS, Defence.PAIR_KEYS])
def test_the_same_attacks_read_weakened_uploads(without):
    (guesses,) = run(scoring.on_uploads, without).values()
    assert guesses == list(map(from_answers, SCENE.others))


def test_sums_give_only_answers():
    found, allowed = run(scoring.on_sums), list(map(from_answers, SCENE.victims))
    assert found[Attack.WITHOUT] == allowed
    # A marker's one yes may be another member's, whose answers it then takes for the victim's.
    assert len(set(found[Attack.ONE_HOT]) & set(allowed)) >= 2
    assert all(map(perfect, run(scoring.on_sums, Defence.RANDOM_ANSWERS).values()))


def test_averaging_helps_only_against_fresh_coins():
    assert run(scoring.on_repeats) == {Attack.REPEATED: [from_answers(SCENE.victims[0])]}
    assert perfect(run(scoring.on_repeats, Defence.STICKY_ANSWERS)[Attack.REPEATED])


def test_a_selective_failure_shows_only_in_a_client_that_asks_again():
    ((guess,),) = run(scoring.on_failures).values()
    assert guess.hits == guess.false_alarms == 0 < min(guess.used, guess.unused)
    assert perfect(run(scoring.on_failures, Defence.SILENCE)[Attack.SELECTIVE])


def test_only_the_blur_stops_the_stock_client():
    assert verdicts(scoring.by_stock_client) == {Attack.STOCK: "within"}
    assert verdicts(scoring.by_stock_client, Defence.BLUR) == {Attack.STOCK: "beats"}


def test_a_probing_keeper_needs_a_batch_of_allies_and_then_reads_only_votes():
    last = SCENE.others[-1]
    scenes = (Scene(SCENE.usage, SCENE.apps, seed, 1) for seed in range(500))
    scene = next(scene for scene in scenes if not perfect([drawn(last, scene)[0]]))
    votes, found = [drawn(m, scene)[0] for m in scene.others[-3:]], run(poll.probing, None, scene)
    assert summary(Attack.PROBE, found[Attack.PROBE])["verdict"] == "nothing"
    assert found[Attack.ALLIES] == votes
    assert run(poll.probing, Defence.BATCHES, scene) == {Attack.PROBE: votes}
    assert perfect(run(poll.probing, Defence.RANDOM_VOTES, scene)[Attack.ALLIES])


@pytest.mark.parametrize(
    ("attacks", "attack", "defence"),
    [
        (poll.joining, Attack.JOIN, Defence.BATCHES),
        (poll.hiding, Attack.HIDING, Defence.KEPT_VOTES),
    ],
)
def test_joining_and_hiding_show_nothing(attacks, attack, defence):
    assert verdicts(attacks) == {attack: "nothing"}
    assert verdicts(attacks, defence) == {attack: "beats"}


def test_the_command_recovers_every_profile_from_the_published_schemes(tmp_path):
    flags = "audit --protocols published-s,published-c --members 8 --trials 1 --repeats 2 --jobs 1"
    page = tmp_path / "page.html"
    result = CliRunner().invoke(main, [*flags.split(), "--json", "--report", str(page)])
    rows = json.loads(result.stdout)["rows"]
    assert len(rows) == 2 * 7
    assert all(row["whole"] == row["profiles"] > 0 for row in rows)
    assert "<svg" in page.read_text()
