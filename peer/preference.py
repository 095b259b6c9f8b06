"""The privacy preference that my own apps show. It is worked out on my device and never sent."""

from collections.abc import Mapping
from typing import Protocol

from peer.permissions import RESOURCES, encode, resources

LEAST_APPS = 3
"""With fewer used apps of known permissions, a share says nothing of their user."""


class _Profile(Protocol):
    @property
    def trust(self) -> Mapping[str, float]: ...
    @property
    def permissions(self) -> Mapping[str, frozenset[str]]: ...


def describe(profile: _Profile) -> list[tuple[str, float]]:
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
