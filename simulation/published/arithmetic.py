"""What both schemes compute: the mask E(s), Algorithm 1, and the decryption of its output.

All of it is stock `phe`, one value to a ciphertext as in the paper. It is the baseline of
`peer-sim bench`, so it takes none of the product's short cuts.
"""

import secrets
import time
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import phe
from phe import EncryptedNumber, PaillierPrivateKey, PaillierPublicKey

from sharing.paillier import KEY_BITS
from simulation.harness.clear import Usage
from simulation.published import formula
from simulation.published.formula import Behaviours, Period

MASK_BITS = 256
"""The length of E(s), which the paper does not give. Algorithm 1 pays one squaring for each bit
of it, so a short one favours the published schemes. No length would keep it from the GCD."""

Output: TypeAlias = tuple[int, dict[str, list[int]]]
"""X, and Y for each app: ciphertexts, or after decryption P and Q."""


def paillier_key(bits: int = KEY_BITS) -> PaillierPrivateKey:
    return phe.generate_paillier_keypair(n_length=bits)[1]


def rsa_modulus() -> int:
    """A public key for E(s). Nobody ever decrypts E(s), so the private half is thrown away."""
    return int(paillier_key(MASK_BITS).public_key.n)


def mask(modulus: int, secret: int) -> int:
    """E(s). It is RSA without padding, because every member must arrive at the same number."""
    return pow(secret, 65537, modulus)


def masked(behaviours: Behaviours, mask: int) -> dict[str, list[int]]:
    return {app: [mask * value for value in values] for app, values in behaviours.items()}


def encrypt(key: PaillierPublicKey, weights: Mapping[str, int]) -> dict[str, int]:
    """Requester."""
    return {member: key.encrypt(weight).ciphertext() for member, weight in weights.items()}


def algorithm_1(key: PaillierPublicKey, weights: Mapping[str, int], uploads: Period) -> Output:
    """Service Provider. In `phe`, + is the paper's PaillierMul and * its PaillierExp."""
    x = zero = EncryptedNumber(key, 1)
    y: dict[str, list[EncryptedNumber]] = {}
    for member, ciphertext in weights.items():
        weight = EncryptedNumber(key, ciphertext)
        x += weight  # formula 4
        for app, values in uploads[member].items():
            terms = [weight * value for value in values]  # formula 5
            y[app] = [a + b for a, b in zip(y.get(app, [zero] * 3), terms, strict=True)]  # 6
    return _as_is([x])[0], {app: _as_is(sums) for app, sums in y.items()}


def decrypt(key: PaillierPrivateKey, output: Output, mask: int) -> Output:
    """Requester: P, and Q with E(s) divided out."""
    x, y = output
    q = {app: [key.raw_decrypt(c) // mask for c in sums] for app, sums in y.items()}
    return key.raw_decrypt(x), q


def timed(usage: Usage, requester: str) -> float:
    key, shared = paillier_key(), mask(rsa_modulus(), secrets.randbits(MASK_BITS))
    plain = {user: formula.behaviours(amounts) for user, amounts in usage.items()}
    uploads = {user: masked(behaviours, shared) for user, behaviours in plain.items()}
    weights = formula.usable(formula.correlations({0: plain}, requester))[0]
    started = time.process_time()
    decrypt(key, algorithm_1(key.public_key, encrypt(key.public_key, weights), uploads), shared)
    return time.process_time() - started


def _as_is(numbers: Sequence[EncryptedNumber]) -> list[int]:
    """The paper adds no fresh noise to the output, which `phe` would do by default."""
    return [number.ciphertext(be_secure=False) for number in numbers]
