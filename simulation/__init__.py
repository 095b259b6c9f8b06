"""Many members on one machine, for research. These names are the whole of the stable interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simulation.api import recommend as recommend
    from simulation.harness.cluster import open_cluster as open_cluster
    from simulation.harness.life import EDGE as EDGE
    from simulation.harness.life import run as run
    from simulation.harness.outcome import Outcome as Outcome
    from simulation.published.schemes import open_scheme as open_scheme

_HOMES = {
    "recommend": "api",
    "Outcome": "harness.outcome",
    "open_cluster": "harness.cluster",
    "open_scheme": "published.schemes",
    "run": "harness.life",
    "EDGE": "harness.life",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `peer-sim --help` does not wait for trio."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"simulation.{_HOMES[name]}"), name)
