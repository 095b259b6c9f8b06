"""Signatures, key exchange and sealing. Keys and ciphers are PyNaCl's."""

import secrets

from nacl import bindings
from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, PublicKey, SealedBox
from nacl.signing import SigningKey, VerifyKey

from sharing.derive import Label, Randomness, below, digest

_ORDER = 2**252 + 27742317777372353535851937790883648493
NONCE_BYTES = 24


class Identity:
    """An Ed25519 key. Its public half, `id`, names a member or an edge, also to libp2p."""

    def __init__(self, seed: bytes | None = None) -> None:
        self.seed = seed or secrets.token_bytes(32)
        self._key = SigningKey(self.seed)
        self.id = bytes(self._key.verify_key)

    def sign(self, message: bytes) -> bytes:
        return self._key.sign(message).signature

    def agree(self, other: bytes) -> bytes:
        """The point that only we and `other` can compute. ValueError if that is no key."""
        return _times(self._scalar, other)

    def disclose(self, other: bytes, random: Randomness) -> bytes:
        """`agree(other)`, with a proof of equal discrete logarithms (Chaum and Pedersen, 1992).

        Only for a key whose owner has signed with it here, and so knows the point already.
        """
        nonce, point = below(random, _ORDER), self.agree(other)
        challenge = _challenge(self.id, other, point, _times(nonce), _times(nonce, other))
        response = (nonce - challenge * self._scalar) % _ORDER
        return point + challenge.to_bytes(32) + response.to_bytes(32)

    @property
    def _scalar(self) -> int:
        return int.from_bytes(bytes(self._key.to_curve25519_private_key()), "little") % _ORDER


def disclosed(discloser: bytes, other: bytes, disclosure: bytes) -> bytes | None:
    """The point that the two keys share, if `disclosure` proves it."""
    point, challenge, response = disclosure[:32], disclosure[32:64], disclosure[64:]
    c, z = int.from_bytes(challenge), int.from_bytes(response)
    add = bindings.crypto_core_ed25519_add
    try:
        first = add(_times(z), _times(c, discloser))
        second = add(_times(z, other), _times(c, point))
    except ValueError:
        return None
    return point if c == _challenge(discloser, other, point, first, second) else None


def usable(id: bytes) -> bool:
    """Whether anything can be sealed to this key."""
    return bindings.crypto_core_ed25519_is_valid_point(id)


def sealing_key(point: bytes, sender: bytes, recipient: bytes) -> bytes:
    """The key for the one message from a one-time identity to a recipient."""
    return digest(Label.SEAL, point, sender, recipient)


def _times(scalar: int, point: bytes | None = None) -> bytes:
    """By default, of the base point. libsodium refuses a point outside the prime-order group."""
    factor = (scalar % _ORDER).to_bytes(32, "little")
    try:
        if point is None:
            return bindings.crypto_scalarmult_ed25519_base_noclamp(factor)
        return bindings.crypto_scalarmult_ed25519_noclamp(factor, point)
    except CryptoError:
        raise ValueError("a degenerate Ed25519 key") from None


def _challenge(*points: bytes) -> int:
    return int.from_bytes(digest(Label.DISCLOSURE, *points)) % _ORDER


def verify(signer: bytes, message: bytes, signature: bytes) -> bool:
    try:
        VerifyKey(signer).verify(message, signature)
    except CryptoError:  # also for a signature of the wrong length
        return False
    return True


class OneTimeKey:
    """An X25519 key that lives in memory for one plan."""

    def __init__(self, random: Randomness) -> None:
        self._key = PrivateKey(random(32))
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


def lock(key: bytes, message: bytes, nonce: bytes = bytes(NONCE_BYTES)) -> bytes:
    """Without a nonce, the key must never serve another message."""
    return bindings.crypto_secretbox_easy(message, nonce, key)


def unlock(key: bytes, locked: bytes, nonce: bytes = bytes(NONCE_BYTES)) -> bytes | None:
    try:
        return bindings.crypto_secretbox_open_easy(locked, nonce, key)
    except CryptoError:
        return None


def lock_for(sender: Identity, recipient: bytes, message: bytes) -> bytes:
    """From a one-time identity to a lasting one. ValueError if that is no key."""
    return lock(sealing_key(sender.agree(recipient), sender.id, recipient), message)


def unlock_from(recipient: Identity, sender: bytes, locked: bytes) -> bytes | None:
    if not usable(sender):
        return None
    return unlock(sealing_key(recipient.agree(sender), sender, recipient.id), locked)
