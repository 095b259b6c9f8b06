import os
from functools import partial
from operator import mul

import pytest

from ppmars.errors import Failure
from simulation import datasets
from simulation.experiments.sweep import sweep
from simulation.quality.evaluate import Evaluation


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_keep_their_order(jobs, capsys):
    assert sweep(partial(mul, 2), range(450), jobs=jobs) == list(range(0, 900, 2))
    out, progress = capsys.readouterr()
    assert out == ""
    assert progress.endswith("Trials: 450 of 450\n")


def test_a_dead_worker_is_explained():
    with pytest.raises(Failure, match="--jobs"):
        sweep(os._exit, [1, 1], jobs=2)


def test_one_core_two_cores_and_dask_agree():
    distributed = pytest.importorskip("distributed")
    run = partial(Evaluation(datasets.generate(40, 1)).run, [8, 12], 4)
    expected = run(jobs=1)
    assert run(jobs=2) == expected
    with distributed.LocalCluster(
        host="127.0.0.1",
        protocol="tcp",
        n_workers=0,
        processes=False,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    ) as cluster:
        with pytest.raises(Failure, match="no workers"):
            run(scheduler=cluster.scheduler_address)
        cluster.scale(1)
        cluster.wait_for_workers(1)
        assert run(scheduler=cluster.scheduler_address) == expected
        assert cluster.scheduler.n_tasks >= 8
