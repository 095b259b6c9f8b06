"""Time our Poisson model against poismf and hpfrec, to the same held-out quality.

    pip install poismf hpfrec    # not dependencies; they need a C compiler
    OMP_NUM_THREADS=1 python benchmarks/poisson_peers.py [--data FILE] [--threads N]

Each contender is fitted afresh, under a few settings, for more and more iterations. Its time for
a quality is that of its quickest fit to reach it. The qualities are 95% and 100% of the best that
each of the two other libraries reached. Without --data, the data is made up, at the paper's size.
"""

import argparse
import time
from functools import partial

import numpy as np
from hpfrec import HPF
from poismf import PoisMF
from scipy.sparse import csr_array

from peer.recommending import poisson
from peer.recommending.permissions import Level
from ppmars.console import print_table, say
from simulation import datasets
from simulation.quality import factor_models

USERS, APPS, RATINGS, FACTORS = 16_344, 6_157, 263_054, 30

PRIORS = [((1.5,), (1.3,)), ((1.05,), (1.3,)), ((1.1, 1, 200), (1.05, 1, 20))]
"""Our settings for users and for apps: shape, and where given, scale and penalty."""


def made_up(random):
    """Users with a few interests each choose at least 10 apps by formula 2's rates."""
    bits = (random.random((APPS, 23)) < 0.15) @ (1 << np.arange(23))
    mixture = poisson.mixture(bits.tolist(), Level.SENSITIVE)
    function = random.gamma(0.03, 1, (APPS, FACTORS)) * random.lognormal(0, 1.5, (APPS, 1))
    apps = function + mixture @ random.gamma(0.03, 0.3, (23, FACTORS))
    sizes = 10 + random.multinomial(RATINGS - 10 * USERS, random.dirichlet(np.ones(USERS)))
    usage = {}
    for user, size in enumerate(sizes):
        waits = random.standard_exponential(APPS) / (apps @ random.gamma(0.03, 1, FACTORS))
        usage[user] = np.sort(np.argpartition(waits, size)[:size])
    indices = np.concatenate(list(usage.values()), dtype=np.int32)
    starts = np.cumsum([0, *sizes], dtype=np.int32)
    return csr_array((np.ones(RATINGS, np.float32), indices, starts), (USERS, APPS)), mixture


def ours(train, iterations, *, mixture, user, app):
    settings = poisson.Settings(FACTORS, poisson.Prior(*user), poisson.Prior(*app))
    users, model = poisson.fit(train, mixture, settings, iterations)
    return users, model.apps()


def hpfrec(train, iterations, **options):
    quiet = {"verbose": False, "check_every": None, "keep_data": False, "produce_dicts": False}
    model = HPF(FACTORS, maxiter=iterations, reindex=False, random_seed=1, **quiet, **options)
    model.fit(train.tocoo())
    return model.Theta, model.Beta


def poismf(train, iterations, **options):
    model = PoisMF(FACTORS, niter=iterations, reindex=False, **options).fit(train.tocoo())
    return model.A, model.B


def contenders(mixture, threads):
    """Each library's settings, with the iterations to try. Ours always runs on one thread."""
    for user, app in PRIORS:
        yield partial(ours, mixture=mixture, user=user, app=app), (20, 30, 40, 60, 100)
    yield partial(hpfrec, ncores=threads), (30, 50, 80)
    yield partial(poismf, nthreads=threads, method="tncg"), (10,)  # Its defaults.
    yield partial(poismf, nthreads=threads, method="cg", l2_reg=100.0), (4, 6, 8, 10, 15, 30)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", help="a table of user,app,count, or Frappe's zip")
    parser.add_argument("--threads", type=int, default=1, help="for poismf and hpfrec")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    if options.data:
        used, apps = factor_models.matrix(datasets.load(options.data))
        mixture = np.zeros((len(apps), 0))
    else:
        used, mixture = made_up(random)
    train, held_out = factor_models.split(used, random)

    def quality(fitted):
        return factor_models.measure(fitted, train, held_out, [10])[10]["ndcg"].mean()

    popular = quality((np.ones((used.shape[0], 1)), train.sum(axis=0)[:, None]))
    say(f"{used.shape} with {used.nnz} ratings; the most used apps reach nDCG@10 {popular:.4f}")
    runs = {"ours": [], "hpfrec": [], "poismf": []}
    for fit, ladder in contenders(mixture, options.threads):
        name, shown = fit.func.__name__, {k: v for k, v in fit.keywords.items() if k != "mixture"}
        for iterations in ladder:
            wall, cpu = time.perf_counter(), time.process_time()
            fitted = fit(train, iterations)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            runs[name].append((cpu, wall, ndcg := quality(fitted)))
            say(f"{name} {shown} x {iterations}: {ndcg:.4f}, {cpu:.2f} s CPU, {wall:.2f} s wall")

    def quickest(name, target):
        times = [(cpu, wall) for cpu, wall, ndcg in runs[name] if ndcg >= target]
        return "{:.2f} / {:.2f}".format(*min(times)) if times else "not reached"

    best = {name: max(ndcg for _, _, ndcg in runs[name]) for name in ("hpfrec", "poismf")}
    print_table(
        ["Quality", ">nDCG@10", *(f">{name}: CPU / wall s" for name in runs)],
        (
            [f"{share:.0%} of {peer}'s best", f"{share * most:.4f}"]
            + [quickest(name, share * most) for name in runs]
            for peer, most in best.items()
            for share in (0.95, 1)
        ),
    )


if __name__ == "__main__":
    main()
