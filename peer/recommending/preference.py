"""The privacy preference that my own apps show. It is worked out on my device and never sent."""

from collections.abc import Sequence

from peer.recommending.permissions import RESOURCES, encode, resources
from peer.usage.profile import Profile

LEAST_APPS = 3
"""With fewer used apps of known permissions, a share says nothing of their user."""

WEIGHT = 0.02
"""What a resource that I never accept takes off a score. docs/permissions.md shows why no more."""


def describe(profile: Profile) -> list[tuple[str, float]]:
    """How far I accept each resource: the share of my trust that goes to apps which ask for it.

    0 means that no app I use asks for it, and 1 that all do. Apps whose permissions are unknown
    count neither way. Most accepted first; empty if too little is known.
    """
    known = [
        (trust, resources(encode(profile.permissions[app])))
        for app, trust in profile.trust.items()
        if trust > 0 and app in profile.permissions
    ]
    if len(known) < LEAST_APPS:
        return []
    total = sum(trust for trust, _ in known)
    shares = [
        (resource, sum(trust for trust, asked in known if resource in asked) / total)
        for resource in RESOURCES
    ]
    return sorted(shares, key=lambda share: -share[1])


def adjust(
    scores: Sequence[float],
    permissions: Sequence[int | None],
    profile: Profile,
    weight: float = WEIGHT,
) -> list[float]:
    """Lower each app's score, which is at least 0, for each resource that none of mine asks for.

    An app whose permissions are unknown is lowered like the average app: it must not gain on the
    others by seeming to ask for nothing.
    """
    refused = {resource for resource, share in describe(profile) if not share}
    kept = {
        app: (1 - weight) ** len(refused.intersection(resources(bits)))
        for app, bits in enumerate(permissions)
        if bits is not None
    }
    average = sum(kept.values()) / len(kept) if kept else 1
    return [score * kept.get(app, average) for app, score in enumerate(scores)]
