"""`peer-sim audit`: what curious parties recover."""

from pathlib import Path

import click

from protocol.poll.votes import ANSWER_EPSILON
from simulation import extras
from simulation.cli import options
from simulation.cli.attack import protocols_option
from simulation.cli.options import Output
from simulation.experiments.report import Plot

_MEASURES = {"hit": "Used apps found", "false_alarm": "Unused apps accused"}


@click.command(context_settings={"show_default": True})
@options.data_option
@click.option("--members", type=click.IntRange(8, 1000), default=12, help="Group size.")
@protocols_option
@click.option(
    "--apps", type=click.IntRange(8, 250), default=64, help="How many apps the attacks ask about."
)
@click.option(
    "--repeats", type=click.IntRange(1), default=25, help="Requests in the attack that averages."
)
@click.option("--trials", type=click.IntRange(1), default=8, help="Groups to draw.")
@options.least_apps_option
@options.seed_option
@options.sweep_options
@options.output_options
def audit(
    data: Path | None,
    members: int,
    protocols: list[str],
    apps: int,
    repeats: int,
    trials: int,
    least_apps: int,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    output: Output,
) -> None:
    """Measure what curious parties recover from recorded runs. This takes a few minutes."""
    extras.require("research", "peer-sim audit")
    from simulation.attacks.audit.scene import STOCK_ACCURACY
    from simulation.attacks.audit.table import Audit
    from simulation.quality.evaluate import eligible

    usage = eligible(options.usage_from(data, max(300, members), seed), least_apps, members)
    rows = Audit(usage, members, protocols, apps, repeats, seed).run(
        trials, jobs=jobs, scheduler=scheduler
    )
    real, controls = {"without": None}, {"without": tuple({r["without"] for r in rows} - {None})}
    plots = [
        *(Plot(title, "attack", y, "protocol", where=real) for y, title in _MEASURES.items()),
        Plot("Epsilon shown", "attack", "epsilon_shown", "protocol", where=real),
        Plot("Controls: used apps found without the defence", "attack", "hit", where=controls),
    ]
    source = data.name if data else "made-up profiles"
    output.show(
        f"Privacy audit on {source}",
        rows,
        plots,
        f"{trials} groups of {members}. hit and false_alarm are the shares of used and of unused "
        "apps that an attack calls used; whole counts profiles found without one error. epsilon is "
        "what the promises allow the attack, and bound the highest hit rate that this allows, at "
        "the upper confidence limit of false_alarm. Sampling can put hit a little above it, so an "
        "attack beats the bound when epsilon_shown, a 99% lower limit, is above epsilon. The stock "
        f"client's bound is a balanced accuracy of {STOCK_ACCURACY:g} on a member's answers. "
        "'too few' needs more --trials. A row with an entry under 'without' is a control, run with "
        "that defence taken away.",
        data=source,
        members=members,
        trials=trials,
        repeats=repeats,
        epsilon=ANSWER_EPSILON,
        seed=seed,
    )
