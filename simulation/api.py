"""One request, in one call."""

from peer.service.actions import NoCount
from ppmars.errors import Failure
from protocol import limits
from simulation.choices import PROTOCOLS, TRANSPORTS
from simulation.harness import clear, cluster, life
from simulation.harness.clear import Usage
from simulation.harness.outcome import Outcome


def recommend(
    usage: Usage,
    requester: str,
    protocol: str = "private",
    transport: str = "libp2p",
    top: int = 10,
    seed: int = 0,
) -> Outcome:
    """Form a group of everyone in `usage`, and let `requester` ask.

    With one seed, every transport gives the same list. It is empty if no app has two other users.
    """
    if protocol not in PROTOCOLS or transport not in TRANSPORTS:
        raise ValueError(f"protocol must be one of {PROTOCOLS}, and transport of {TRANSPORTS}")
    if requester not in usage or not clear.trust(usage[requester]):
        raise ValueError(f"the requester {requester!r} has no usage")
    if top < 1:
        raise ValueError("top must be at least 1")
    if protocol != "private":
        from simulation import published

        ranked = published.recommend(usage, requester, protocol, transport)
        return Outcome.of(ranked[:top], len(usage))
    if len(usage) < limits.LEAST_MEMBERS:
        raise Failure(f"A group needs {limits.LEAST_MEMBERS} members, not {len(usage)}.")
    if transport == "clear":
        return Outcome.of(clear.recommend(usage, requester, seed=seed)[:top], len(usage))

    async def ask() -> Outcome:
        async with cluster.open_cluster(usage, transport=transport, seed=seed) as group:
            try:
                return await group.recommend(requester, top)
            except NoCount:
                return Outcome.of([], len(usage))

    return life.run(ask, transport)
