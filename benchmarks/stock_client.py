"""How well a user of the stock client can tell a member's answers, by asking with it and without.

    python benchmarks/stock_client.py DATA [--members 5 10 30] [--model poisson] [--no-blur]

Each figure is a balanced accuracy on the listed apps; 0.5 is chance. `rule` is `stock.guess`, or
its opposite where that does better. The others are boosted trees, trained on half of the groups
and tried on the rest: `lifts` sees all that scoring adds to the two lists, `count` only the list
that needs no scoring, and `both` sees both. It needs the baselines extra.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from random import Random

import numpy as np
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier

from peer.recommending import ranking
from ppmars.console import print_table
from simulation import datasets, groups
from simulation.attacks import stock
from simulation.experiments import report
from simulation.harness import clear
from simulation.quality.evaluate import eligible
from simulation.quality.methods import PRIVATE

SEES = {"lifts": slice(0, -1), "count": slice(-1, None), "both": slice(None)}


def features(asked):
    """For each app: both lifts, their difference, its mean and spread on the list, the weight."""
    lists = asked.with_member, asked.without, asked.unlifted
    first, second, weight = logit([[shown[app] for app in asked.answers] for shown in lists])
    first, second = (np.round(odds - weight, 2) for odds in (first, second))
    gain = first - second
    return np.column_stack(
        np.broadcast_arrays(first, second, gain, gain - gain.mean(), gain.std(), weight)
    )


def learnt(trials, columns):
    halves = [
        (
            np.vstack([features(asked)[:, columns] for asked in half]),
            [answer for asked in half for answer in asked.answers.values()],
        )
        for half in (trials[::2], trials[1::2])
    ]
    trees = HistGradientBoostingClassifier(
        max_iter=40, max_depth=4, class_weight="balanced", random_state=0
    )
    return stock.balanced_accuracy(
        pair
        for taught, (unseen, answers) in (halves, halves[::-1])
        for pair in zip(trees.fit(*taught).predict(unseen).tolist(), answers, strict=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--members", type=int, nargs="+", default=[5, 10, 30])
    parser.add_argument("--model", choices=["private", "poisson"], default="private")
    parser.add_argument("--no-blur", action="store_true", help="the control: show exact lifts")
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.no_blur:
        ranking.blurred = stock.unblurred
    usage = eligible(datasets.load(options.data), 10, max(options.members))
    rng, directory, rows = Random(options.seed), clear.directory_of(usage), []
    for members in options.members:
        found = defaultdict(list)
        for _ in range(options.trials):
            others = {user: usage[user] for user in groups.at_random(usage, members - 1, rng)}
            group, member = clear.ClearGroup(directory, rng.getrandbits(64)), next(iter(others))
            group.draw(others)
            for name, dummy in stock.dummies(others, member, rng).items():
                asked = stock.ask(group, others, member, dummy, PRIVATE[options.model])
                found[name] += [asked] if asked.answers else []
        for name, trials in found.items():
            rule = stock.accuracy(trials)
            row = {"members": members, "dummy profile": name, "rule": max(rule, 1 - rule)}
            rows.append(row | {sees: learnt(trials, columns) for sees, columns in SEES.items()})
    print_table(*report.table(rows))


if __name__ == "__main__":
    main()
