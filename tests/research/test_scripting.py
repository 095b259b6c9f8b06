import json
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

import simulation
from ppmars.errors import Failure
from simulation import datasets
from simulation.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
USAGE = datasets.generate(7, 1)
ASK = '[[step]]\ndo = "recommend"\n'


def scenario(folder, text):
    (folder / "run.toml").write_text(text)
    return CliRunner().invoke(main, ["scenario", str(folder / "run.toml"), "--json"])


def test_the_three_transports_agree():
    usage = {user: own | {"x" * 200: 1} for user, own in USAGE.items()} | {
        "asker": {"com.chess": 1}
    }
    clear, memory, libp2p = (
        simulation.recommend(usage, "asker", transport=transport, top=99, seed=4)
        for transport in ("clear", "memory", "libp2p")
    )
    assert "x" * 200 in clear.apps
    assert clear.apps == memory.apps == libp2p.apps
    assert clear.scores == memory.scores == libp2p.scores


def test_corruption_outlasts_a_restart_and_can_be_undone():
    async def script():
        async with simulation.open_cluster(USAGE) as cluster:
            honest = await cluster.recommend("member1")
            cluster.corrupt("member2", spoil_uploads=True)
            await cluster.restart("member2")
            with pytest.raises(Failure, match="tampered"):
                await cluster.recommend("member1")
            cluster.corrupt("member2")
            assert await cluster.recommend("member1") == honest
            cluster.corrupt("member3", bad_shares=True)
            assert (await cluster.recommend("member1")).cohort == len(USAGE) - 1
            with pytest.raises(Failure, match="nobody"):
                await cluster.drop("nobody")

    simulation.run(script, "memory")


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_example_scripts(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert "com." in capsys.readouterr().out


def test_the_example_scenario():
    result = CliRunner().invoke(main, ["scenario", str(EXAMPLES / "club.toml"), "--json"])
    rows = json.loads(result.stdout)["rows"]
    assert {(r["step"], r["period"], r["cohort"]) for r in rows} == {
        (1, 1, 10),
        (4, 1, 11),
        (7, 15, 11),
    }


def test_a_scenario_finds_its_files_and_records_a_failed_request(tmp_path):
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
    listed, failed = json.loads(result.stdout)["rows"]
    assert (listed["app"], listed["member"] in "abcde") == ("shared", True)
    assert "3 of the 4 needed" in failed["failure"]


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
        (f'protocol = "published-s"\nthreshold = 5\n{ASK}', "need the private protocol"),
        ('[[step]]\ndo = "drop"\nmembers = [2, 2]', "Step 1: member2 is not online"),
    ],
)
def test_a_bad_scenario_is_a_clear_error(tmp_path, text, message):
    result = scenario(tmp_path, text)
    assert result.exit_code == 1
    assert message in result.stderr
