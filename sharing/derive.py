"""Hashes and randomness. Each use of a hash has its own label, and every label is listed here."""

import hashlib
from collections.abc import Callable
from enum import Enum
from typing import TypeAlias

Randomness: TypeAlias = Callable[[int], bytes]
"""Gives so many random bytes. Nodes pass the operating system's; a test may pass a seeded one."""


class Label(bytes, Enum):
    SIGNATURE = b"signature"
    GROUP = b"group"
    GROUP_KEY = b"group key"
    FIRST_KEY = b"first key"
    SEAL = b"seal"
    BEACON = b"beacon"
    CIRCUIT = b"circuit"
    INVITE = b"invite"

    POSITION = b"position"
    COINS = b"coins"
    VOTE = b"vote"
    VOTE_ORDER = b"vote order"
    ANSWER = b"answer"
    BLUR = b"blur"

    BALLOT = b"ballot"
    HEADER = b"ballot header"
    FREE_SHARE = b"free share"
    SEED = b"seed commitment"
    WEIGHTS = b"weights"
    ZERO = b"zero"
    DISCLOSURE = b"disclosure"
    RESULT = b"result"

    LEAF = b"share leaf"
    BRANCH = b"share branch"
    FINGERPRINT = b"fingerprint"
    MASK = b"mask"
    MODEL = b"model"


def digest(label: Label, *parts: bytes) -> bytes:
    """SHA-256 over the label and the parts, each behind its length."""
    state = hashlib.sha256(b"ppmars/1")
    for part in (label, *parts):
        state.update(len(part).to_bytes(4))
        state.update(part)
    return state.digest()


def below(random: Randomness, bound: int) -> int:
    """Within 2^-128 of uniform."""
    return int.from_bytes(random(bound.bit_length() // 8 + 17)) % bound
