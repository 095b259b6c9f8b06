"""A member's randomised yes or no on one app (promise 3).

The coin is a keyed hash of the app's name, so asking again gives the same answer and repeated
requests cannot average the noise away. The device key is the same across groups and restarts.
"""

import math
from collections.abc import Iterable, Mapping

from sharing.derive import Label, coins

EPSILON = 3.0


def flip_rate(epsilon: float = EPSILON) -> float:
    """f: the chance of a yes to an unused app, and of a no to a fully trusted one."""
    return 1 / (1 + math.exp(epsilon))


def answers(
    device_key: bytes, trust: Mapping[str, float], apps: Iterable[str], epsilon: float = EPSILON
) -> list[bool]:
    """Only simulations pass `epsilon`: answers under two values, taken together, prove use."""
    f, apps = flip_rate(epsilon), list(apps)
    return [
        u < f + (1 - 2 * f) * trust.get(app, 0.0)
        for app, u in zip(apps, coins(device_key, Label.ANSWER, apps), strict=True)
    ]
