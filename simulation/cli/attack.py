"""`peer-sim attack`: what lying members do to the lists."""

from pathlib import Path

import click

from simulation import extras
from simulation.choices import ATTACKS, PROTOCOLS
from simulation.cli import options
from simulation.cli.options import Output, Several
from simulation.experiments.report import Plot

protocols_option = click.option(
    "--protocols",
    type=Several(click.Choice(PROTOCOLS)),
    default=",".join(PROTOCOLS),
    help="Which to try.",
)


@click.command(context_settings={"show_default": True})
@options.data_option
@click.option(
    "--members", type=click.IntRange(4), default=100, help="Group size, attackers included."
)
@click.option(
    "--attacks",
    type=Several(click.Choice(ATTACKS)),
    default=",".join(ATTACKS),
    help="How the attackers behave.",
)
@click.option(
    "--percent",
    type=Several(click.IntRange(0, 75)),
    default="0,5,10,15",
    help="Attackers, as percentages of the group.",
)
@protocols_option
@click.option("--targets", type=click.IntRange(1), default=5, help="Apps that attackers push.")
@click.option("--periods", type=click.IntRange(1), default=4, help="Time periods to run.")
@click.option("--by-period", is_flag=True, help="Show each period, in place of their mean.")
@click.option("--top", type=click.IntRange(1), default=10, help="Length of the list.")
@click.option("--trials", type=click.IntRange(1), default=20, help="Groups to draw.")
@options.least_apps_option
@options.seed_option
@options.sweep_options
@options.output_options
def attack(
    data: Path | None,
    members: int,
    attacks: list[str],
    percent: list[int],
    protocols: list[str],
    targets: int,
    periods: int,
    by_period: bool,
    top: int,
    trials: int,
    least_apps: int,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    output: Output,
) -> None:
    """Measure how far lying members can push bad apps up a list."""
    extras.require("research", "peer-sim attack")
    from simulation.attacks.lying import Experiment
    from simulation.quality.evaluate import eligible

    usage = eligible(options.usage_from(data, max(300, 2 * members), seed), least_apps, members)
    experiment = Experiment(
        usage, members, attacks, percent, protocols, periods, targets, top, seed
    )
    rows = experiment.run(trials, by_period=by_period, jobs=jobs, scheduler=scheduler)
    plots = [
        Plot(name, "period", "accuracy", "protocol", "percent", {"attack": name})
        if by_period
        else Plot(name, "percent", "accuracy", "protocol", where={"attack": name})
        for name in attacks
    ]
    source = data.name if data else "made-up profiles"
    output.show(
        f"Lying members on {source}",
        rows,
        plots,
        f"{trials} groups of {members}, over {periods} periods. A given percent of the members "
        f"push {targets} little-used apps. Accuracy is formula 8 on the top {top}: 1 if none of "
        "those apps is listed. ± is a 95% confidence interval. The two published schemes differ "
        "only under on-off.",
        data=source,
        members=members,
        trials=trials,
        seed=seed,
    )
