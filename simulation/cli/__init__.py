"""The `peer-sim` command. Its modules import the network and NumPy only inside the commands."""

from ppmars.console import Commands

main = Commands(
    "peer-sim",
    "Run many members on one machine.",
    {
        "demo": "simulation.cli.demo:demo",
        "run": "simulation.cli.run:run",
        "scenario": "simulation.cli.scenario:scenario",
        "evaluate": "simulation.cli.evaluate:evaluate",
        "attack": "simulation.cli.attack:attack",
        "audit": "simulation.cli.audit:audit",
        "bench": "simulation.cli.bench:bench",
    },
)
