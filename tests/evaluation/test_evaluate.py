import csv
import json
import math
from pathlib import Path

import pytest
from click.testing import CliRunner

from simulation import datasets
from simulation.cli import main
from simulation.experiments import metrics
from simulation.quality import methods
from simulation.quality.evaluate import Evaluation, eligible

LSAPP = Path(__file__).parents[3] / "shared" / "data" / "lsapp_minutes.csv"


def evaluate(*arguments):
    return CliRunner().invoke(main, ["evaluate", "--members", "12", "--trials", "3", *arguments])


def test_the_measures_of_a_list():
    assert metrics.at_top("axbc", {"a", "b", "c", "d"}, 3, 40) == pytest.approx(
        {
            "precision": 2 / 3,
            "recall": 1 / 2,
            "f05": 0.625,
            "relative": 20 / 3,
            "ndcg": 1.5 / (1.5 + 1 / math.log2(3)),
        }
    )
    assert metrics.at_top("a", {"a"}, 10, 40)["precision"] == 0.1
    assert not any(metrics.at_top([], {"a"}, 10, 40).values())


def test_intervals():
    assert metrics.interval([1, 2, 3]) == pytest.approx((2, 2.484), abs=0.001)
    assert metrics.interval([1]) == (1, None)
    assert metrics.ratio([1, 2, 3], [2, 4, 6]) == (0.5, 0)
    assert metrics.ratio([1, 2], [0, 0]) == (None, None)


def test_ridge_on_a_case_worked_by_hand():
    usage = {"x": {"a": 9, "b": 9}, "me": {"a": 1}, "y": {"c": 1}}
    assert methods.ridge(usage, "me") == [("b", pytest.approx(1 / 52)), ("c", 0)]


def test_no_method_sees_the_held_out_apps():
    """Everyone has different apps, so only a leak could give a hit."""
    pytest.importorskip("implicit")
    usage = {str(user): {f"{user}.{app}": 1 for app in range(10)} for user in range(8)}
    rows = Evaluation(usage, methods=[*methods.PRIVATE, *methods.OPEN]).run([8], 3, jobs=1)
    assert [row["ndcg"] for row in rows] == [0] * 7


def test_every_method_finds_clear_tastes():
    pytest.importorskip("implicit")
    everything = [*methods.PRIVATE, *methods.OPEN]
    rows = Evaluation(datasets.generate(60, 1), methods=everything).run([30], 15, jobs=1)
    ndcg = {row["method"]: row["ndcg"] for row in rows}
    assert min(ndcg[m] for m in ("private", "poisson", "ridge", "als")) > ndcg["most-used"] + 0.15


@pytest.mark.skipif(not LSAPP.exists(), reason="needs the LSApp data")
@pytest.mark.parametrize(("members", "share"), [(4, 0.8), (6, 0.9), (10, 0.92), (30, 0.92)])
def test_quality_on_real_usage(members, share):
    usage = eligible(datasets.load(LSAPP), 10, 30)
    private, _ = Evaluation(usage, methods=["private", "ridge"]).run([members], 100, jobs=1)
    assert private["of_ridge"] > share
    assert private["unused"] <= 0.05
    assert private["empty"] <= 0.1


def test_with_no_app_in_common_lists_are_empty_or_decoys():
    usage = {str(user): {f"{user}.{app}": 1 for app in range(10)} for user in range(8)}
    young, old = (
        Evaluation(usage, methods=["offline", "most-used"], age=age).run([4], 20, jobs=1)
        for age in (0, 730)
    )
    assert 0.3 < young[0]["empty"] < 1
    assert young[0]["unused"] > 0.7
    assert old[0]["shown"] > young[0]["shown"]
    assert (young[1]["shown"], young[1]["empty"], young[1]["unused"]) == (10, 0, 0)


def test_json_csv_and_the_page_hold_one_sweep(tmp_path):
    flags = ["--jobs", "1", "--epsilon", "0.1,3", "--top", "1,5", "--age", "7"]
    rows = json.loads(evaluate(*flags, "--json").stdout)["rows"]
    assert [(row["method"], row["epsilon"], row["top"]) for row in rows[:5]] == [
        ("private", 0.1, 1),
        ("private", 0.1, 5),
        ("private", 3, 1),
        ("private", 3, 5),
        ("published", None, 1),
    ]
    assert rows[1]["ndcg"] < rows[3]["ndcg"]
    printed = evaluate(*flags, "--csv", "--report", str(tmp_path / "page.html")).stdout
    again = [float(row["ndcg"]) for row in csv.DictReader(printed.splitlines())]
    assert again == [row["ndcg"] for row in rows]
    assert (tmp_path / "page.html").read_text("utf-8").count("<svg") == 6


@pytest.mark.parametrize(
    ("arguments", "status", "advice"),
    [
        (["--members", "10,x"], 2, "--members"),
        (["--epsilon", "nan"], 2, "--epsilon"),
        (["--vote-epsilon", "nan"], 2, "--vote-epsilon"),
        (["--json", "--csv"], 2, "one of"),
        (["--report", "no/such/folder.html"], 2, "not a folder"),
        (["--permissions", __file__], 2, "--members does not go with"),
        (["--least-apps", "99"], 1, "Lower --members or --least-apps"),
        (["--data", __file__], 1, "no header"),
    ],
)
def test_mistakes_get_advice(arguments, status, advice):
    result = evaluate(*arguments)
    assert (result.exit_code, result.stdout) == (status, "")
    assert advice in result.stderr


def test_a_report_never_replaces_data(tmp_path):
    (tmp_path / "data.csv").write_text("kept")
    assert evaluate("--report", str(tmp_path / "data.csv")).exit_code == 2
    assert (tmp_path / "data.csv").read_text() == "kept"
