"""The arithmetic of the census, as it would be in the clear. Encryption changes none of it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

from protocol.answers import EPSILON, answers, flip_rate
from sharing.derive import Label, coins

REPORTS = 128
"""The size of every member's batch."""

CATALOGUE_SIZE = 256

LEAST_REPORTS = 3
"""How many members must report an app before the tallier can read its name."""

_DECOY_MARGIN = 1.3
"""In standard deviations. Decoys alone exceed their mean by this much about one time in ten."""


def reported(
    device_key: bytes, trust: Mapping[str, float], seen: Iterable[str], epsilon: float = EPSILON
) -> list[str]:
    """A member's yeses among its own apps and those `seen` on recent catalogues (step 1).

    The order is a keyed hash's, so what is cut off above REPORTS says nothing about trust.
    """
    apps = list({*(app for app, t in trust.items() if t > 0), *seen})
    yeses = list(compress(apps, answers(device_key, trust, apps, epsilon)))
    order = sorted(zip(coins(device_key, Label.REPORT_ORDER, yeses), yeses, strict=True))
    return [app for _, app in order[:REPORTS]]


def catalogued(
    counts: Mapping[str, int],
    reporters: int,
    previous: Sequence[str],
    previous_reporters: int,
    epsilon: float = EPSILON,
    *,
    seen: Iterable[str] = (),
) -> list[str]:
    """The tallier's new catalogue, from the `counts` of the names that it could open (step 5).

    An app that was catalogued before draws decoys, and stays only if its count stands out from
    them. Up to 30 reporters, 3 reports always do.

    `seen` is what the tallier would itself pass to `reported`. Apps that left the catalogue
    lately still draw decoys, and without `seen` they would come back as new.
    """
    f, decoyed = flip_rate(epsilon), {*previous, *seen}
    decoys = f * reporters
    margin = _DECOY_MARGIN * math.sqrt(decoys * (1 - f))
    users = {  # in reports, so that new apps and old ones compare
        app: (count - decoys) * (1 - f) / (1 - 2 * f) if app in decoyed else count
        for app, count in counts.items()
        if app not in decoyed or count >= decoys + margin
    }
    kept = set(previous) if reporters < previous_reporters else set()
    added = sorted(users.keys() - kept, key=lambda app: (-users[app], app))
    return sorted([*kept, *added[: CATALOGUE_SIZE - len(kept)]])
