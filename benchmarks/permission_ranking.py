"""What permissions do to a group's lists, on the apps whose permissions are known.

    python benchmarks/permission_ranking.py DATA PERMISSIONS [--members 10 30 100] [--poisson]

A random requester in a random group hides a fifth of its apps. The default ranking is compared
with itself under the privacy preference or, with --poisson, with the live Poisson model.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from random import Random

import numpy as np
from protocol.answers import answers

from peer.recommending import preference, ranking, training
from peer.recommending.permissions import VOCABULARY, resources
from peer.usage.profile import Profile
from ppmars.console import print_table
from protocol.scoring.similarity import sums_in_the_clear
from simulation import datasets, groups
from simulation.experiments import metrics, report
from simulation.harness import clear
from simulation.quality import factor_models


def live_poisson(rows, trust, bits):
    model = training.start(bits)
    for _ in range(training.STEPS):
        sums = np.sum([training.contribute(model, row, bits) for row in rows], axis=0)
        model = training.step(model, sums.tolist(), len(rows), bits)
    return training.scores(model, trust, bits)


def trial(usage, known, members, rng, poisson):
    """Each method's nDCG@10, and how many resources an app on its list asks for."""
    group = {user: usage[user] for user in groups.at_random(usage, members, rng)}
    requester, used = next(iter(group.items()))
    held_out = set(rng.sample(list(used), round(len(used) / 5)))
    own = {app: 1.0 for app in used if app not in held_out}
    others = clear.devices(group, requester, rng.getrandbits(64))
    apps = clear.census(others)
    if own.keys() >= set(apps):
        return  # No method has anything to list.
    rows, bits = [answers(*device, apps) for device in others], [known[app] for app in apps]
    default = ranking.scores(own, apps, sums_in_the_clear(ranking.query(own, apps), rows))
    methods = {"without permissions": default}
    if poisson:
        trust = [own.get(app, 0.0) for app in apps]
        methods["Poisson without permissions"] = live_poisson(rows, trust, [None] * len(apps))
        methods["Poisson"] = live_poisson(rows, trust, bits)
    else:
        names = {
            app: frozenset(name for n, name in enumerate(VOCABULARY) if known[app] >> n & 1)
            for app in own
        }
        profile = Profile(own, frozenset(own), names)
        for weight in (preference.WEIGHT, 0.05, 0.1):
            methods[f"preference at {weight:.0%}"] = preference.adjust(
                default, bits, profile, weight
            )
    for name, scores in methods.items():
        listed = [app for app, _ in ranking.ranked(apps, scores, own)[:10]]
        asked = np.mean([len(resources(known[app])) for app in listed])
        yield name, (metrics.at_top(listed, held_out, 10, len(apps))["ndcg"], asked)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("permissions", type=Path)
    parser.add_argument("--members", type=int, nargs="+", default=[10, 30, 100])
    parser.add_argument("--trials", type=int, default=3000)
    parser.add_argument("--poisson", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    known = factor_models.read_permissions(options.permissions)
    usage = {
        user: covered
        for user, own in datasets.load(options.data).items()
        if len(covered := {a: n for a, n in own.items() if a in known}) >= factor_models.LEAST_APPS
    }
    rng, rows = Random(options.seed), []
    for members in options.members:
        results = defaultdict(list)
        for _ in range(options.trials):
            for name, measures in trial(usage, known, members, rng, options.poisson):
                results[name].append(measures)
        for name, measures in results.items():
            ndcg, asked = np.transpose(measures)
            change = ndcg - np.transpose(results["without permissions"])[0]
            row = {"members": members, "ranking": name, "resources": float(asked.mean())}
            for column, values in (("ndcg", ndcg), ("change", change)):
                row[column], row[f"{column}_ci"] = metrics.interval(values.tolist())
            rows.append(row)
    print_table(*report.table(rows))


if __name__ == "__main__":
    main()
