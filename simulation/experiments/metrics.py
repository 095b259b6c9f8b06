"""How good one list is, and how sure a mean over many trials is."""

import math
import statistics
from collections.abc import Collection, Sequence


def at_top(
    listed: Sequence[str], held_out: Collection[str], top: int, candidates: int
) -> dict[str, float]:
    """The measures of a list's first `top` places. A place left empty counts as a miss.

    `relative` is precision as a multiple of that of a random pick among the `candidates`.
    """
    hits = [place for place, app in enumerate(listed[:top]) if app in held_out]
    precision, recall = len(hits) / top, len(hits) / len(held_out)
    return {
        "precision": precision,
        "recall": recall,
        "f05": 1.25 * precision * recall / (0.25 * precision + recall) if hits else 0.0,
        "relative": precision * candidates / len(held_out),
        "ndcg": _gain(hits) / _gain(range(min(top, len(held_out)))),
    }


def interval(values: Sequence[float]) -> tuple[float, float | None]:
    """The mean, and half the width of its 95% confidence interval (None for a single value)."""
    mean, count = statistics.fmean(values), len(values)
    if count < 2:
        return mean, None
    from scipy.special import stdtrit

    variance = math.fsum((value - mean) ** 2 for value in values) / (count - 1)
    return mean, float(stdtrit(count - 1, 0.975)) * math.sqrt(variance / count)


def ratio(values: Sequence[float], others: Sequence[float]) -> tuple[float | None, float | None]:
    """As `interval`, for the ratio of two means over the same trials (by the delta method)."""
    if not (base := statistics.fmean(others)):
        return None, None
    share = statistics.fmean(values) / base
    residuals = [(a - share * b) / base for a, b in zip(values, others, strict=True)]
    return share, interval(residuals)[1]


def _gain(places: Sequence[int]) -> float:
    return sum(1 / math.log2(place + 2) for place in places)
