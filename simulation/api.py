"""One request, in one call."""

from peer.node.requester import NothingInCommon
from ppmars.errors import Failure
from protocol import limits
from simulation.choices import PROTOCOLS, TRANSPORTS
from simulation.harness import clear, cluster
from simulation.harness.clear import Usage
from simulation.harness.outcome import Outcome, ShortNames


def recommend(
    usage: Usage,
    requester: str,
    protocol: str = "private",
    transport: str = "libp2p",
    top: int = 10,
    seed: int = 0,
) -> Outcome:
    """Form a group of everyone in `usage`, and let `requester` ask.

    With one seed, every transport gives the same list. It is empty if no app has three users.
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
    threshold = min(limits.DEFAULT_THRESHOLD, len(usage) - 1)
    if threshold < limits.LEAST_THRESHOLD:
        raise Failure(f"A group needs {limits.LEAST_THRESHOLD + 1} members, not {len(usage)}.")
    if transport == "clear":
        names = ShortNames()
        short = {user: names.shortened(amounts) for user, amounts in usage.items()}
        ranked = clear.recommend(short, requester, seed=seed)
        return names.restored(Outcome.of(ranked[:top], len(usage)))

    async def ask() -> Outcome:
        async with cluster.open_cluster(
            usage, transport=transport, seed=seed, threshold=threshold
        ) as group:
            try:
                return await group.recommend(requester, top)
            except NothingInCommon:
                return Outcome.of([], len(usage))

    return cluster.run(ask, transport)
