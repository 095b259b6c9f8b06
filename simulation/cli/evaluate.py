"""`peer-sim evaluate`: the quality of the lists."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
from click.core import ParameterSource

from ppmars import console
from protocol.poll.votes import ANSWER_EPSILON, VOTE_EPSILON
from simulation import extras
from simulation.cli import options
from simulation.cli.options import EXISTING_FILE, Output, Several
from simulation.experiments.report import Plot

_METHODS = ("private", "published", "most-used", "ridge", "offline", "poisson", "als")
_MEASURES = {
    "ndcg": "nDCG",
    "precision": "Precision",
    "recall": "Recall",
    "f05": "F0.5",
    "relative": "Relative performance",
}
_GROUP_FLAGS = (
    *("members", "methods", "epsilon", "vote_epsilon", "grouping", "friends", "least_apps"),
    *("age", "fame"),
)
_EPSILON = click.FloatRange(0, 100, min_open=True)


@click.command(context_settings={"show_default": True})
@options.data_option
@click.option(
    "--members",
    type=Several(click.IntRange(2)),
    default="10,30,100",
    help="Group sizes, counting the requester.",
)
@click.option(
    "--trials",
    type=click.IntRange(1),
    help="Groups of each size.  [default: 300; with --permissions, 3 splits]",
)
@click.option(
    "--methods",
    type=Several(click.Choice(_METHODS)),
    default=",".join(_METHODS[:4]),
    help="Also: offline (nobody else online), poisson (the live model) and als (needs the "
    "baselines extra).",
)
@click.option(
    "--epsilon",
    type=Several(_EPSILON),
    default=f"{ANSWER_EPSILON:g}",
    help="That of answers: values to sweep, such as 1,2,3,5. A live group always uses the default.",
)
@click.option("--vote-epsilon", type=_EPSILON, default=VOTE_EPSILON, help="That of first votes.")
@click.option(
    "--top",
    type=Several(click.IntRange(1)),
    help="Lengths of list.  [default: 10; with --permissions, 1,5,10]",
)
@click.option(
    "--groups",
    "grouping",
    type=click.Choice(["random", "taste"]),
    default="random",
    help="How groups are drawn.",
)
@click.option("--friends", type=EXISTING_FILE, help="Draw groups from this CSV of user,friend.")
@options.least_apps_option
@click.option(
    "--age",
    type=click.IntRange(0, 36_500),
    default=0,
    metavar="DAYS",
    help="The age of each group. Its later draws add decoys.",
)
@click.option(
    "--fame/--no-fame", default=True, help="Whether the ranking knows which apps are well known."
)
@click.option(
    "--permissions",
    type=EXISTING_FILE,
    help="Instead, compare factor models on all users, given this CSV of app,permissions.",
)
@options.seed_option
@options.sweep_options
@options.output_options
def evaluate(
    data: Path | None,
    members: list[int],
    trials: int | None,
    methods: list[str],
    epsilon: list[float],
    vote_epsilon: float,
    top: list[int] | None,
    grouping: str,
    friends: Path | None,
    least_apps: int,
    age: int,
    fame: bool,
    permissions: Path | None,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    output: Output,
) -> None:
    """Measure how well each method finds held-out apps."""
    if permissions or "als" in methods:
        extras.require("baselines", "--permissions" if permissions else "The method als")
    extras.require("research", "peer-sim evaluate")
    if permissions:
        _refuse("--permissions", *_GROUP_FLAGS, "jobs", "scheduler")
        if not data:
            raise click.UsageError("--permissions needs --data.")
        _compare_models(data, permissions, top or [1, 5, 10], trials or 3, seed, output)
        return
    if friends:
        _refuse("--friends", "grouping")
    if any(map(math.isnan, [*epsilon, vote_epsilon])):
        raise click.UsageError("--epsilon and --vote-epsilon take numbers.")
    from simulation import datasets, groups
    from simulation.quality.evaluate import Evaluation, eligible

    top, trials, size = top or [10], trials or 300, max(members)
    usage = eligible(options.usage_from(data, max(300, 2 * size), seed), least_apps, size)
    draw = groups.by_taste if grouping == "taste" else groups.at_random
    if friends:
        draw = partial(groups.by_friendship, friends=datasets.load_friends(friends))
    evaluation = Evaluation(usage, draw, methods, epsilon, top, age, seed, vote_epsilon, fame)
    rows = evaluation.run(members, trials, jobs=jobs, scheduler=scheduler)
    source, grouping = data.name if data else "made-up profiles", "friend" if friends else grouping
    output.show(
        f"Quality of recommendations on {source}",
        rows,
        _plots(epsilon, max(top)),
        f"{trials} {grouping} groups of each size, from the {len(usage)} users with {least_apps} "
        "or more apps. A fifth of the requester's apps is held out. ± is a 95% confidence "
        "interval; of_ridge and of_most_used are ratios of nDCG. unused is the share of the shown "
        "apps that no other member uses, and empty the share of lists with no app.",
        data=source,
        users=len(usage),
        groups=grouping,
        age=age,
        fame=fame,
        trials=trials,
        seed=seed,
    )


def _plots(epsilons: Sequence[float], top: int) -> list[Plot]:
    shown = ANSWER_EPSILON if ANSWER_EPSILON in epsilons else epsilons[0]
    where = {"top": top, "epsilon": (shown, None)}
    plots = [
        Plot(f"{name} at {top}, epsilon {shown:g}", "members", y, "method", where=where, log_x=True)
        for y, name in _MEASURES.items()
    ]
    if len(epsilons) > 1:
        title = f"nDCG at {top} by epsilon"
        plots.insert(0, Plot(title, "epsilon", "ndcg", "method", "members", {"top": top}, True))
    return plots


def _compare_models(
    data: Path, permissions: Path, tops: list[int], splits: int, seed: int, output: Output
) -> None:
    from simulation import datasets
    from simulation.quality.factor_models import compare

    usage = datasets.load(data)
    output.show(
        f"Factor models on {data.name}",
        compare(usage, permissions, seed=seed, tops=tops, splits=splits, progress=console.say),
        [Plot(name, "top", y, "model", "factors") for y, name in _MEASURES.items()],
        "Only apps whose permissions are known take part. gain is precision less that of the plain "
        "Poisson model. ± is a 95% confidence interval over users.",
        data=data.name,
        trials=splits,
        seed=seed,
    )


def _refuse(flag: str, *names: str) -> None:
    """Stop if the user gave an option on which `flag` would leave no effect."""
    context = click.get_current_context()
    for option in context.command.params:
        given = context.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE
        if given and option.name in names:
            raise click.UsageError(f"{option.opts[0]} does not go with {flag}. Leave one out.")
