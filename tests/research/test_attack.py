import json

import pytest
from click.testing import CliRunner

import simulation
from protocol.limits import YESES
from simulation import datasets
from simulation.attacks import lying as attack
from simulation.attacks.lying import Experiment, Period, accuracy
from simulation.cli import main


def test_formula_8():
    assert accuracy(["a", "b", "c", "d"], ["x"]) == accuracy([], ["x"]) == 1
    assert accuracy(["x", "b", "y", "d"], ["x", "y", "z"]) == pytest.approx(1 - (4 + 2) / 10)
    assert accuracy(["x", "y"], ["x", "y"]) == 0


@pytest.mark.parametrize("protocol", attack.PROTOCOLS)
def test_the_quick_periods_equal_those_of_real_parties(protocol):
    usage, liars = datasets.generate(8, 1), ["member2", "member3", "member4"]
    lies = {"inflate": ["org.example.junk"], "deflate": ["com.whatsapp"]}
    quick = list(attack.lists(protocol, [Period(usage), Period(usage, liars, **lies)], 5))

    async def real():
        async with (
            simulation.open_cluster(usage, seed=5)
            if protocol == "private"
            else simulation.open_scheme(usage, protocol, key_bits=512)
        ) as group:
            before = await group.recommend("member1", 99)
            for liar in liars:
                group.corrupt(liar, **lies)
            await group.next_period()
            return before.apps, (await group.recommend("member1", 99)).apps

    before, after = simulation.run(real, "memory")
    assert [before, after] == [[app for app, _ in listed] for listed in quick]
    assert "org.example.junk" in set(after) - set(before)


def test_a_liar_has_one_vote_for_an_app_and_no_more_than_a_ballot_holds():
    usage, junk = datasets.generate(8, 1), [f"junk{n}" for n in range(1500)]

    def pushed(liars, apps):
        (listed,) = attack.lists("private", [Period(usage, liars, apps)], 5)
        return {app for app, _ in listed}.intersection(junk)

    assert not pushed(["member2"], junk[:1] * 50)
    assert YESES - 20 < len(pushed(["member2", "member3"], junk)) <= YESES


def test_enough_liars_win_and_on_off_comes_and_goes():
    trial = Experiment(datasets.generate(60, 1), 30, percentages=(0, 70), periods=2).trial(0)
    for protocol in attack.PROTOCOLS:
        assert trial["conflict", 0, protocol] == [1, 1]
        for kind in attack.ATTACKS:
            assert trial[kind, 70, protocol][0] < 0.8
    lying, resting = trial["on-off", 70, "published-s"]
    assert lying < resting == 1
    assert trial["on-off", 70, "published-c"][1] < 1


def test_the_command_repeats_under_a_seed(tmp_path):
    flags = "attack --members 20 --percent 0,40 --attacks on-off --periods 2 --trials 2 --jobs 1"
    runs = [
        CliRunner().invoke(main, [*flags.split(), "--by-period", "--json", *more])
        for more in ([], ["--report", str(tmp_path / "page.html")])
    ]
    assert runs[0].stdout == runs[1].stdout
    assert len(json.loads(runs[0].stdout)["rows"]) == 2 * 3 * 2
    assert "<svg" in (tmp_path / "page.html").read_text()


def test_too_many_targets_is_a_clear_error():
    flags = "attack --members 5 --targets 500 --trials 1 --jobs 1"
    result = CliRunner().invoke(main, flags.split())
    assert (result.exit_code, "Lower --targets" in result.stderr) == (1, True)
