"""Hashes and keyed coins. Each use has its own label, and every label is listed here."""

import hashlib
from collections.abc import Iterable
from enum import Enum


class Label(bytes, Enum):
    ANSWER = b"answer"
    REPORT_ORDER = b"report order"
    REPORT = b"report"
    REPORT_KEY = b"report key"
    SIGNATURE = b"signature"
    GROUP = b"group"
    BEACON = b"beacon"
    INVITE = b"invite"
    ADDRESSES = b"addresses"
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


def coins(key: bytes, label: Label, names: Iterable[str]) -> list[float]:
    """One pseudo-random number in [0, 1) for each name: keyed BLAKE2b."""
    keyed = hashlib.blake2b(key=key, person=label, digest_size=6)
    tossed = []
    for name in names:
        state = keyed.copy()
        state.update(name.encode())
        tossed.append(int.from_bytes(state.digest()) / 2**48)
    return tossed
