"""Key derivation and key streams. The only module that uses pycryptodome."""

from Crypto.Cipher import AES
from Crypto.Hash import SHAKE256

from sharing.derive import Label, digest


def derive(label: Label, size: int, *parts: bytes) -> bytes:
    """Key material bound to the label and to every part."""
    return SHAKE256.new(digest(label, *parts)).read(size)


def stream(label: Label, size: int, *parts: bytes) -> bytes:
    """Like `derive`, but fast for many kilobytes: AES-256 in counter mode."""
    return AES.new(derive(label, 32, *parts), AES.MODE_CTR, nonce=b"").encrypt(bytes(size))
