from random import Random

import numpy as np
import pytest
from scipy.sparse import csr_array

from peer.recommending.permissions import encode
from ppmars.errors import Failure
from simulation.quality import factor_models

ASKED = ["CAMERA;INTERNET", "android.permission.READ_SMS"]


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "permissions.csv"
    path.write_text("app,permissions\n" + "".join(f"a{n},{ASKED[n % 2]}\n" for n in range(40)))
    return path


def two_tastes():
    random = Random(0)
    return {
        f"u{user}": {f"a{n}": 1.0 for n in random.sample(range(user % 2, 40, 2), 12)} | {"x": 1.0}
        for user in range(60)
    }


def test_every_model_learns_tastes_that_popularity_misses(table):
    pytest.importorskip("implicit")
    rows = factor_models.compare(two_tastes(), table, seed=1, factors=[2], tops=[1, 10], splits=1)
    assert {(row["users"], row["apps"]) for row in rows} == {(60, 40)}
    at_ten = {row["model"]: row for row in rows if row["top"] == 10}
    popular, plain = at_ten.pop("Most used"), at_ten["Poisson"]
    assert list(at_ten) == ["SVD", "PMF", "NMF", "Poisson", "Level I", "Level II", "Level III"]
    for row in at_ten.values():
        assert row["recall"] - row["recall_ci"] > popular["recall"] + popular["recall_ci"]
    assert popular["gain"] == pytest.approx(popular["precision"] - plain["precision"])


def test_files_that_share_no_apps_are_refused(table):
    pytest.importorskip("implicit")
    with pytest.raises(Failure, match="name apps in the same way"):
        factor_models.compare({"ann": {"other": 1.0}}, table, seed=1)


def test_a_split_holds_out_a_fifth_of_each_user():
    used, _ = factor_models.matrix(two_tastes() | {"few": {"a1": 1.0}})
    train, held_out = factor_models.split(used, np.random.default_rng(0))
    assert (train + held_out != used).nnz == 0
    assert held_out.sum(axis=1).tolist() == [3] * 60


def test_a_list_leaves_out_the_training_apps():
    fitted = np.ones((1, 1)), np.array([[4.0], [1.0], [3.0], [2.0]])
    train, held_out = csr_array([[1, 0, 0, 0]]), csr_array([[0, 0, 0, 1]])
    found = factor_models.measure(fitted, train, held_out, [1, 2, 10])
    assert [found[top]["precision"][0] for top in (1, 2, 10)] == [0, 0.5, 0.1]


def test_unknown_permissions_are_not_taken_for_none(table):
    table.write_text("app,permissions\nplain,none\nunknown,\ncam,CAMERA;VIBRATE\n")
    assert factor_models.read_permissions(table) == {"plain": 0, "cam": encode(["CAMERA"])}


def test_a_table_of_usage_is_refused(table):
    table.write_text("app,minutes\ncam,3\n")
    with pytest.raises(Failure, match="app,permissions"):
        factor_models.read_permissions(table)
