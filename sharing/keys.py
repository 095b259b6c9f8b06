"""Signatures, key exchange and sealing. The only module that uses PyNaCl."""

import secrets

from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, PublicKey, SealedBox
from nacl.secret import SecretBox
from nacl.signing import SigningKey, VerifyKey

SEAL_BYTES = 48
LOCK_BYTES = SecretBox.MACBYTES


class Identity:
    """An Ed25519 key. Its public half, `id`, names a member or an edge, also to libp2p."""

    def __init__(self, seed: bytes | None = None) -> None:
        self.seed = seed or secrets.token_bytes(32)
        self._key = SigningKey(self.seed)
        self.id = bytes(self._key.verify_key)

    def sign(self, message: bytes) -> bytes:
        return self._key.sign(message).signature


def verify(signer: bytes, message: bytes, signature: bytes) -> bool:
    try:
        VerifyKey(signer).verify(message, signature)
    except CryptoError:
        return False
    return True


class OneTimeKey:
    """An X25519 key that lives in memory for one plan."""

    def __init__(self) -> None:
        self._key = PrivateKey.generate()
        self._box = SealedBox(self._key)
        self.public = bytes(self._key.public_key)

    def exchange(self, public: bytes) -> bytes:
        """The secret shared with the owner of `public`. ValueError if that key is degenerate."""
        try:
            return Box(self._key, PublicKey(public)).shared_key()
        except CryptoError:
            raise ValueError("a degenerate X25519 key") from None

    def unseal(self, sealed: bytes) -> bytes | None:
        try:
            return self._box.decrypt(sealed)
        except CryptoError:
            return None


def seal(public: bytes, message: bytes) -> bytes:
    """Encrypt to a one-time key, leaving no trace of the sender."""
    try:
        return SealedBox(PublicKey(public)).encrypt(message)
    except CryptoError:
        raise ValueError("a degenerate X25519 key") from None


def lock(key: bytes, message: bytes) -> bytes:
    """Encrypt under a key that never serves another message, so that no nonce is needed."""
    return SecretBox(key).encrypt(message, bytes(SecretBox.NONCE_SIZE)).ciphertext


def unlock(key: bytes, locked: bytes) -> bytes | None:
    try:
        return SecretBox(key).decrypt(locked, bytes(SecretBox.NONCE_SIZE))
    except CryptoError:
        return None
