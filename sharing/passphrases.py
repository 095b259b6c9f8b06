"""Locking bytes under a passphrase: Argon2id, and then the same cipher as everything else."""

import unicodedata

from nacl.pwhash import argon2id

from sharing import keys
from sharing.derive import Randomness

_PASSES, _MEMORY = 3, 256 << 20
"""Part of the stored format."""


def lock(passphrase: str, message: bytes, random: Randomness) -> bytes:
    salt = random(argon2id.SALTBYTES)
    return salt + keys.lock(_key(passphrase, salt), message)


def unlock(passphrase: str, locked: bytes) -> bytes | None:
    salt, rest = locked[: argon2id.SALTBYTES], locked[argon2id.SALTBYTES :]
    return keys.unlock(_key(passphrase, salt), rest) if rest else None


def _key(passphrase: str, salt: bytes) -> bytes:
    """Systems differ in how they compose an accented letter."""
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogatepass")
    return argon2id.kdf(32, typed, salt, _PASSES, _MEMORY)
