"""From scores to what a user sees."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from peer.recommending import permissions, preference, ranking
from peer.usage.profile import Profile
from protocol import names
from protocol.documents import Catalogue


@dataclass(frozen=True)
class Scores:
    catalogue: Catalogue
    values: Sequence[float]
    cohort: int
    edge: bytes


def present(
    scores: Scores,
    own: Profile,
    requester: bytes,
    label: Callable[[str], str],
    top: int,
    avoid: Collection[str] = (),
) -> dict[str, Any]:
    """The result of `peer recommend --json`."""
    catalogue = scores.catalogue
    reported = dict(zip(catalogue.apps, catalogue.permission_bits, strict=True))

    def bits(app: str) -> int | None:
        """What this device knows itself outranks what the census found."""
        known = own.permissions.get(app)
        return reported.get(app) if known is None else permissions.encode(known)

    def resources(app: str) -> list[str] | None:
        return None if (known := bits(app)) is None else permissions.resources(known)

    mine = [asked for app in own.trust if (asked := resources(app)) is not None]
    familiar = set().union(*mine) if mine else set(permissions.RESOURCES)
    values = preference.adjust(scores.values, [bits(app) for app in catalogue.apps], own)
    recommendations, avoided = list[dict[str, Any]](), 0
    for app, score in ranking.ranked(catalogue.apps, values, own.excluded):
        if len(recommendations) == top:
            break
        asked = resources(app)
        if avoid and (asked is None or not set(avoid).isdisjoint(asked)):
            avoided += 1
            continue
        recommendations.append(
            {
                "app": app,
                "label": label(app),
                "score": round(score, 4),
                "permissions": asked,
                "unfamiliar": [resource for resource in asked or () if resource not in familiar],
            }
        )
    return {
        "cohort": scores.cohort,
        "edge": "local" if scores.edge == requester else names.peer_id(scores.edge),
        "catalogue": len(catalogue.apps),
        "avoided": avoided,
        "recommendations": recommendations,
    }
