import json
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

import simulation
from ppmars.errors import Failure
from simulation import datasets
from simulation.cli import main
from simulation.harness import clear

EXAMPLES = Path(__file__).parents[2] / "examples"
USAGE = datasets.generate(7, 1)
ASK = '[[step]]\ndo = "recommend"\n'


def scenario(folder, text):
    (folder / "run.toml").write_text(text)
    return CliRunner().invoke(main, ["scenario", str(folder / "run.toml"), "--json"])


ODD = ["", " ann ", "ANN", "Zoë", "名" * 70, "名" * 71, "a\nb\x1b[31m"]
GROUPS = {
    "a long app": {user: own | {"x" * 200: 1} for user, own in USAGE.items()},
    "odd names": {
        name: own | dict.fromkeys(ODD, 1) for name, own in zip(ODD, USAGE.values(), strict=True)
    },
    "no usage": {"nobody": {}, "zero": {"com.chess": 0}} | USAGE,
    "four": dict(list(USAGE.items())[:3]),
    "four, one with no usage": dict(list(USAGE.items())[:2]) | {"nobody": {}},
}


def on_each_transport(others):
    usage = others | {"asker": {"com.chess": 1, "com.whatsapp": 2}}
    plain, memory, libp2p = (
        simulation.recommend(usage, "asker", transport=transport, top=99, seed=4)
        for transport in ("clear", "memory", "libp2p")
    )
    assert plain.apps == memory.apps == libp2p.apps
    assert plain.scores == memory.scores == libp2p.scores
    return plain.apps


@pytest.mark.parametrize("others", GROUPS.values(), ids=GROUPS)
def test_the_three_transports_agree(others):
    common = set.intersection(*(set(own) for own in others.values() if any(own.values())))
    assert set(on_each_transport(others)) >= common - {"com.whatsapp", ""} > set()


def test_no_transport_has_a_list_when_only_the_requester_has_usage():
    assert on_each_transport({name: {} for name in "abc"}) == []


def test_corruption_outlasts_a_restart_and_can_be_undone():
    async def script():
        async with simulation.open_cluster(USAGE) as cluster:
            honest = await cluster.recommend("member1")
            cluster.corrupt("member2", spoil_uploads=True)
            await cluster.restart("member2")
            spoiled = await cluster.recommend("member1")
            assert (spoiled.cohort, spoiled.apps) == (0, honest.apps)
            cluster.corrupt("member2")
            assert (await cluster.recommend("member1")).cohort == honest.cohort == len(USAGE)
            cluster.corrupt("member3", bad_shares=True)
            assert (await cluster.recommend("member1")).cohort == len(USAGE) - 1
            with pytest.raises(Failure, match="nobody"):
                await cluster.drop("nobody")

    simulation.run(script, "memory")


def test_lies_reach_the_next_count_and_leave_it_when_the_liars_are_honest_again():
    async def script():
        async with simulation.open_cluster(USAGE, seed=1) as cluster:

            async def after_a_period(**lies):
                for liar in list(USAGE)[1:]:
                    cluster.corrupt(liar, **lies)
                await cluster.next_period()
                apps = (await cluster.recommend("member1", top=99)).apps
                return "junk" in apps, best in apps

            best = (await cluster.recommend("member1")).apps[0]
            assert await after_a_period(inflate=["junk"], deflate=[best]) == (True, False)
            assert await after_a_period() == (False, True)

    simulation.run(script, "memory")


def test_a_bad_ballot_is_named_and_a_false_release_changes_nothing():
    async def script():
        async with simulation.open_cluster(USAGE, seed=1) as cluster:
            cluster.corrupt("member2", bad_ballots=True)
            cluster.corrupt("member3", false_releases=True)
            await cluster.count("member1")
            for state in cluster.states.values():
                assert state.group.cheats == {cluster.id("member2")}
            return cluster.states["member1"].count.votes

    honest = clear.ClearGroup(clear.directory_of(USAGE), seed=1)
    honest.draw({user: own for user, own in USAGE.items() if user != "member2"})
    honest.tally()
    assert simulation.run(script, "memory") == honest.count.votes


def test_a_scenario_records_that_a_false_release_leaves_four_without_a_count(tmp_path):
    corrupt = 'members = 4\n[[step]]\ndo = "corrupt"\nmembers = [2]\nfalse_releases = true\n'
    (failed,) = json.loads(scenario(tmp_path, corrupt + ASK).stdout)["rows"]
    assert "no count yet" in failed["failure"]


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_example_scripts(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert "com." in capsys.readouterr().out


def test_a_scenario_with_every_step_gives_the_same_rows_on_both_transports(tmp_path):
    steps = [
        'do = "corrupt"\nmembers = [4]\nbad_ballots = true',
        'do = "recommend"',
        'do = "join"\nmembers = [7, 8, 9]',
        'do = "drop"\nmembers = [2, "(edge)"]',
        'do = "use"\nmembers = [3, 5, 6]\napps = { new = 1 }',
        'do = "wait"',
        'do = "restart"\nmembers = [2, "(edge)"]',
        'do = "recommend"\nmembers = [2, 9]',
    ]
    text = "members = 6\ntop = 99\n" + "".join(f"[[step]]\n{step}\n" for step in steps)
    memory, libp2p = (
        json.loads(scenario(tmp_path, f'transport = "{transport}"\n{text}').stdout)["rows"]
        for transport in ("memory", "libp2p")
    )
    assert memory == libp2p
    assert {row["member"] for row in memory if row["app"] == "new"} == {"member2", "member9"}


def test_the_example_scenario():
    result = CliRunner().invoke(main, ["scenario", str(EXAMPLES / "club.toml"), "--json"])
    rows = json.loads(result.stdout)["rows"]
    assert {(r["step"], r["period"], r["cohort"]) for r in rows} == {
        (1, 1, 10),
        (4, 1, 11),
        (7, 2, 11),
    }


def test_a_scenario_finds_its_files_and_has_a_list_with_too_few_online(tmp_path):
    rows = [f"{user},{app},1" for user in "abcdefg" for app in (user, "shared", "other")]
    (tmp_path / "usage.csv").write_text("\n".join(["user,app,count", *rows]))
    (tmp_path / "friends.csv").write_text("user,friend\na,b\nb,c\nc,d\nd,e\n")
    result = scenario(
        tmp_path,
        f"""
        data = "usage.csv"
        members = 5
        group = "friends"
        friends = "friends.csv"
        [[step]]
        do = "use"
        members = [1]
        apps = {{ shared = 0 }}
        {ASK}
        [[step]]
        do = "drop"
        members = [2, 3]
        {ASK}
        """,
    )
    listed, later = json.loads(result.stdout)["rows"]
    assert (listed["app"], listed["member"] in "abcde") == ("shared", True)
    assert (listed["cohort"], later["cohort"], later["app"]) == (5, 0, "shared")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("members = ", "run.toml"),
        ("members = 5", "step"),
        (f"member = 5\n{ASK}", "unknown field `member`"),
        ('[[step]]\ndo = "dance"', "dance"),
        (f'{ASK}members = ["zed"]', "no user 'zed'"),
        (f"{ASK}members = [99]", "no user 99"),
        (f"{ASK}members = [13]", "no member yet"),
        ('[[step]]\ndo = "join"\nmembers = [2]', "member already"),
        (f'group = "friends"\n{ASK}', "go together"),
        (f'data = "none.csv"\n{ASK}', "none.csv"),
        (f'protocol = "published-s"\nthreshold = 5\n{ASK}', "`threshold` needs the private"),
        ('[[step]]\ndo = "drop"\nmembers = [2, 2]', "Step 1: member2 is not online"),
    ],
)
def test_a_bad_scenario_is_a_clear_error(tmp_path, text, message):
    result = scenario(tmp_path, text)
    assert result.exit_code == 1
    assert message in result.stderr
