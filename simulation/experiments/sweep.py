"""Many independent trials: in this process, on all cores, or on a Dask cluster."""

import math
import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from ppmars import system
from ppmars.errors import Failure
from simulation import extras

Task = TypeVar("Task")
Result = TypeVar("Result")

_BATCHES = 200

_trial: Callable[[Any], Any]
"""In a worker process: what `_start_worker` was given."""


def sweep(
    trial: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    label: str = "Trials",
    jobs: int | None = None,
    scheduler: str | None = None,
) -> list[Result]:
    """`[trial(task) for task in tasks]`, on `jobs` processes (default: all cores) or on Dask.

    `trial` is pickled once, so bind large data to it with `functools.partial` and keep tasks
    small. Workers import the main module: a script calls this under `if __name__ == "__main__"`.
    """
    tasks = list(tasks)
    size = math.ceil(len(tasks) / _BATCHES) or 1
    batches = [tasks[start : start + size] for start in range(0, len(tasks), size)]
    jobs = min(jobs or system.cores(), len(batches))
    if scheduler:
        done = _on_dask(trial, batches, scheduler)
    elif jobs > 1:
        done = _on_cores(trial, batches, jobs)
    else:
        done = (_run(trial, batch) for batch in batches)
    return list(progress((result for batch in done for result in batch), len(tasks), label))


def progress(steps: Iterable[Result], total: int, label: str) -> Iterator[Result]:
    """Pass `steps` on, with a bar on a terminal and a line for each quarter anywhere else."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(steps, label, total, console=Console(stderr=True), transient=True)
        return
    for done, step in enumerate(steps, 1):
        if 4 * done // total > 4 * (done - 1) // total:
            print(f"{label}: {done} of {total}", file=sys.stderr)
        yield step


def _run(trial: Callable[[Task], Result], batch: Sequence[Task]) -> list[Result]:
    return [trial(task) for task in batch]


def _on_cores(
    trial: Callable[[Task], Result], batches: list[list[Task]], jobs: int
) -> Iterator[list[Result]]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, context, _start_worker, (pickle.dumps(trial),)) as pool:
        try:
            yield from pool.map(_work, batches)
        except BrokenProcessPool:
            raise Failure("A worker died, perhaps out of memory. Try fewer --jobs.") from None


def _start_worker(pickled: bytes) -> None:
    global _trial
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops the pool
    os.environ["OMP_NUM_THREADS"] = "1"  # before unpickling imports NumPy
    _trial = pickle.loads(pickled)


def _work(batch: Sequence[Any]) -> list[Any]:
    return _run(_trial, batch)


def _on_dask(
    trial: Callable[[Task], Result], batches: list[list[Task]], scheduler: str
) -> Iterator[list[Result]]:
    extras.require("dask", "--scheduler")
    import distributed

    connect: Any = distributed.Client
    try:
        client = connect(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Failure(
            f"No Dask scheduler answers at {scheduler} ({error}). "
            "Give the address that `dask scheduler` prints."
        ) from None
    with client:
        if not client.nthreads():
            raise Failure(f"The cluster has no workers. Start one: dask worker {scheduler}")
        shared = client.scatter(pickle.dumps(trial), broadcast=True, hash=False)
        for future in [client.submit(_unpickle_and_run, shared, b, pure=False) for b in batches]:
            yield future.result()


def _unpickle_and_run(pickled: bytes, batch: Sequence[Any]) -> list[Any]:
    return _run(pickle.loads(pickled), batch)
