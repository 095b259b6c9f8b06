"""PPMARS-S and PPMARS-C as published, as baselines for research. No live group can select them.

Both give every profile away to the Service Provider: `peer-sim audit` shows how.
"""

from simulation.harness.clear import Usage
from simulation.published import formula


def recommend(
    usage: Usage, requester: str, protocol: str, transport: str
) -> list[tuple[str, float]]:
    """Every app that the requester lacks, best first. Nothing in the list is random."""
    if transport == "clear":
        return formula.recommend(usage, requester)
    from simulation.harness.life import run
    from simulation.published.schemes import open_scheme

    async def ask() -> list[tuple[str, float]]:
        async with open_scheme(usage, protocol, transport=transport) as scheme:
            return scheme.ranked(requester, await scheme.ask(requester))

    return run(ask, transport)


def baseline_cpu(usage: Usage, requester: str) -> float:
    """CPU seconds to encrypt the correlations, run Algorithm 1 and decrypt; keys not counted."""
    from simulation.published import arithmetic

    return arithmetic.timed(usage, requester)
