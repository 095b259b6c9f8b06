import json

import pytest
from click.testing import CliRunner

import simulation
from simulation import datasets
from simulation.cli import main
from simulation.speed import bench


def peer_sim(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_the_demo_shows_the_poll_and_scoring_in_80_columns(monkeypatch):
    monkeypatch.setattr("ppmars.console.width", lambda: 80)
    shown = peer_sim("demo").output
    assert max(map(len, shown.splitlines())) <= 80
    rows = [line.split()[:3] for line in shown.splitlines()]
    assert ["Post:", "ballot", "12"] in rows
    assert ["Upload", "12"] in [row[:2] for row in rows]
    assert 10 <= int(next(row[2] for row in rows if row[:2] == ["Kept", "secret"])) <= 12
    for text in "12 members each cast", "names, it holds 0.", "Termux", "still lists 10":
        assert text in shown


def test_run_counts_once_and_scores_each_time():
    flags = "run", "--members", "4", "--requests", "2", "--transport", "memory", "--json"
    result = json.loads(peer_sim(*flags).stdout)
    phases = [(row["request"], row["phase"]) for row in result["phases"]]
    assert [each for each in phases if each[1] in ("count", "edge")] == [
        (1, "count"),
        (1, "edge"),
        (2, "edge"),
    ]
    plain = simulation.recommend(datasets.generate(4, 1), "member1", transport="clear", seed=1)
    assert [each["app"] for each in result["recommendations"]] == plain.apps != []


def test_the_bench_charges_a_count_with_every_copy_of_every_ballot():
    totals, phases = bench.group(datasets.generate(8, 1), 1, 1, "memory", train=False)
    assert 300 < totals["ballot_kb"] < 500
    copies = 7 * 7 + 8  # to the other seats and the edge; one member is no seat
    assert copies < totals["count_kb"] / totals["ballot_kb"] < 1.5 * copies
    counting = [row for row in phases if row["phase"] == "count"]
    assert {row["job"] for row in counting} == {"first request"}
    assert sum(row["cpu_ms"] for row in counting) / 1e3 == pytest.approx(totals["count_cpu_s"])
