"""Threshold reports: a text opens only when three holders of one secret report it.

This is the idea of STAR (Davidson et al. 2022). The secret and the text give a tag and a
polynomial of degree 2. A report is one random point on it, the tag, and the text at fixed
length, locked under the constant term. Whoever lacks the secret cannot test a guessed text.
"""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable

from sharing import keys, shamir
from sharing.derive import Label
from sharing.streams import derive

THRESHOLD = 3
TEXT_BYTES = 136

_X, _POINT, _TAG = 8, 8 + shamir.ELEMENT_BYTES, 16
REPORT_BYTES = _POINT + _TAG + 1 + TEXT_BYTES + keys.LOCK_BYTES


def report(secret: bytes, text: bytes) -> bytes:
    if len(text) > TEXT_BYTES:
        raise ValueError(f"a report holds at most {TEXT_BYTES} bytes")
    material = derive(Label.REPORT, 48 * THRESHOLD + _TAG, secret, text)
    polynomial = [
        int.from_bytes(material[48 * i : 48 * (i + 1)]) % shamir.PRIME for i in range(THRESHOLD)
    ]
    x = 1 + secrets.randbelow(2 ** (8 * _X) - 1)
    point = x.to_bytes(_X) + shamir.evaluate(polynomial, x).to_bytes(shamir.ELEMENT_BYTES)
    padded = bytes([len(text)]) + text.ljust(TEXT_BYTES, b"\0")
    return point + material[-_TAG:] + keys.lock(_key(polynomial[0]), padded)


def padding() -> bytes:
    """A report that never opens, and looks like any that has not."""
    y = secrets.randbelow(shamir.PRIME).to_bytes(shamir.ELEMENT_BYTES)
    return secrets.token_bytes(_X) + y + secrets.token_bytes(REPORT_BYTES - _POINT)


def checksum(reports: Iterable[bytes]) -> int:
    """The sum of the x values, mod 2^64."""
    return sum(int.from_bytes(report[:_X]) for report in reports) % (1 << 8 * _X)


def recover(reports: Iterable[bytes]) -> Counter[bytes]:
    """Each text that was reported at least three times, with its number of reports."""
    alike: defaultdict[bytes, dict[int, int]] = defaultdict(dict)
    for report in reports:
        alike[report[_POINT:]][int.from_bytes(report[:_X])] = int.from_bytes(report[_X:_POINT])
    counts: Counter[bytes] = Counter()
    for body, points in alike.items():
        if len(points) >= THRESHOLD and (text := _open(body[_TAG:], points)) is not None:
            counts[text] += len(points)
    return counts


def _open(locked: bytes, points: dict[int, int]) -> bytes | None:
    """Try each run of three neighbouring points, so that a false point does not hide a text."""
    ring = 2 * list(points.items())
    for start in range(len(points)):
        constant = shamir.rebuild(dict(ring[start : start + THRESHOLD]))
        if padded := keys.unlock(_key(constant), locked):
            return padded[1 : 1 + padded[0]]
    return None


def _key(constant: int) -> bytes:
    return derive(Label.REPORT_KEY, 32, constant.to_bytes(shamir.ELEMENT_BYTES))
