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

from peer.recommending import preference, ranking
from peer.recommending.permissions import VOCABULARY, resources
from peer.usage.profile import Profile
from ppmars.console import print_table
from simulation import datasets, groups
from simulation.experiments import metrics, report
from simulation.harness import clear
from simulation.quality import factor_models


def trial(usage, directory, known, members, rng, poisson):
    """Each method's nDCG@10, and how many resources an app on its list asks for."""
    used = {user: usage[user] for user in groups.at_random(usage, members, rng)}
    requester, *others = used
    held_out = set(rng.sample(list(used[requester]), round(len(used[requester]) / 5)))
    own = {app: 1.0 for app in used[requester] if app not in held_out}
    group = clear.ClearGroup(directory, rng.getrandbits(64))
    group.draw(used | {requester: own})
    group.tally()
    rows = group.answers(others)
    default = dict(group.listed(requester, group.lifts(requester, rows)))
    if not known.keys() & default:
        return  # No method has anything to list.
    methods = {"without permissions": default}
    if poisson:
        bits = [known.get(group.positions.app(position)) for position in group.count.catalogue]
        for name, told in (("Poisson without permissions", None), ("Poisson", bits)):
            lifts = group.poisson_lifts(requester, rows, told)
            methods[name] = dict(group.listed(requester, lifts))
    else:
        names = {
            app: frozenset(name for n, name in enumerate(VOCABULARY) if known[app] >> n & 1)
            for app in own
        }
        profile, bits = Profile(own, frozenset(own), names), [known.get(app) for app in default]
        for weight in (preference.WEIGHT, 0.05, 0.1):
            adjusted = preference.adjust(list(default.values()), bits, profile, weight)
            methods[f"preference at {weight:.0%}"] = dict(zip(default, adjusted, strict=True))
    for name, scores in methods.items():
        listed = [app for app, _ in ranking.ranked(scores, own)[:10]]
        asked = np.mean([len(resources(known[app])) for app in listed if app in known])
        yield name, (metrics.at_top(listed, held_out, 10, len(known))["ndcg"], asked)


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
    rng, directory, rows = Random(options.seed), clear.directory_of(usage), []
    for members in options.members:
        results = defaultdict(list)
        for _ in range(options.trials):
            for name, measures in trial(usage, directory, known, members, rng, options.poisson):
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
