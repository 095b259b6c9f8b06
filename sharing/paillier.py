"""Paillier at 3072 bits, on phe's keys. The only module of the product that uses phe or gmpy2.

Every ciphertext is an ordinary (1 + mN) r^N mod N^2, which plain phe decrypts. The owner of the
key takes two short cuts. It draws r^N mod p^2 and mod q^2 as a full-length random power of a
generator, from tables (after Damgard, Jurik and Nielsen 2010). And it decrypts mod p^2 alone,
which is right for plaintexts far below p.

Decrypting mod p^2 would give p away to someone who saw what a larger plaintext turns into. So
`decrypt_all` refuses all that exceeds PLAINTEXT_BITS: to pass with a larger one, a forger must know
the top 255 bits of p already.
"""

import secrets
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TypeAlias

import gmpy2
import phe
from gmpy2 import mpz

KEY_BITS = 3072
PLAINTEXT_BITS = KEY_BITS // 2 - 256
CIPHERTEXT_BYTES = KEY_BITS // 4

Ciphertext: TypeAlias = mpz

_WINDOW = 6
_SMALL_PRIMES = 1 << 16


class OutOfRange(Exception):
    """A plaintext that honest parties cannot have produced."""


class PublicKey:
    """Arithmetic on ciphertexts. A product of ciphertexts encrypts the sum of their plaintexts."""

    def __init__(self, modulus: bytes) -> None:
        self.modulus = modulus
        self.n = mpz.from_bytes(modulus)
        if self.n.bit_length() != KEY_BITS:
            raise ValueError(f"a Paillier key must have {KEY_BITS} bits")
        self._square = self.n * self.n

    def product(self, factors: Iterable[Ciphertext]) -> Ciphertext:
        result, square = mpz(1), self._square
        for factor in factors:
            result = result * factor % square
        return result

    def plus(self, ciphertext: Ciphertext, plaintext: int) -> Ciphertext:
        """Add to the plaintext, and leave the noise as it is."""
        return (ciphertext + ciphertext % self.n * plaintext % self.n * self.n) % self._square

    def shifted(self, ciphertext: Ciphertext, bits: int) -> Ciphertext:
        """Shift the plaintext left, at one squaring for each bit.

        In base N, (low + high N)^2 needs no high^2. That saves two fifths of `powmod`'s time.
        """
        n = self.n
        high, low = divmod(ciphertext, n)
        for _ in range(bits):
            carry, squared = divmod(low * low, n)
            low, high = squared, (2 * low * high + carry) % n
        return low + high * n

    def inverse(self, ciphertext: Ciphertext) -> Ciphertext:
        """ValueError unless the ciphertext is a unit."""
        try:
            return gmpy2.invert(ciphertext, self._square)
        except ZeroDivisionError:
            raise ValueError("a ciphertext is not a unit") from None

    def inverses(self, ciphertexts: Sequence[Ciphertext]) -> list[Ciphertext]:
        """With one inversion for all (Montgomery's trick)."""
        square, inverses = self._square, []
        *prefixes, whole = accumulate(ciphertexts, lambda a, b: a * b % square, initial=mpz(1))
        rest = self.inverse(whole)
        for ciphertext, prefix in zip(ciphertexts[::-1], prefixes[::-1], strict=True):
            inverses.append(rest * prefix % square)
            rest = rest * ciphertext % square
        return inverses[::-1]

    def unhidden(self, plaintext: int) -> Ciphertext:
        """A ciphertext with no noise: anyone can read it until it is masked."""
        return self.plus(mpz(1), plaintext)


class PrivateKey:
    """Held in memory only. Making one takes a few tenths of a second."""

    def __init__(self) -> None:
        p, q = _prime(), _prime()
        self.public = PublicKey((p * q).to_bytes(KEY_BITS // 8))
        self.phe = phe.PaillierPrivateKey(phe.PaillierPublicKey(int(p * q)), int(p), int(q))
        self._p, self._q = _Noise(mpz(self.phe.p)), _Noise(mpz(self.phe.q))
        self._crt = gmpy2.invert(self._p.square, self._q.square)

    def encrypt(self, plaintext: int) -> Ciphertext:
        low, high = self._p.draw(), self._q.draw()
        noise = low + (high - low) * self._crt % self._q.square * self._p.square
        return self.public.plus(noise, plaintext)

    def decrypt_all(self, ciphertexts: Iterable[Ciphertext]) -> list[int]:
        """Signed plaintexts of at most PLAINTEXT_BITS bits, or OutOfRange."""
        p, square = self._p.prime, self._p.square
        lifted = [divmod(gmpy2.powmod(c, p - 1, square) - 1, p) for c in ciphertexts]
        plaintexts = [int((m * self.phe.hp + p // 2) % p - p // 2) for m, _ in lifted]
        too_large = any(m.bit_length() > PLAINTEXT_BITS for m in plaintexts)
        if too_large or any(remainder for _, remainder in lifted):
            raise OutOfRange
        return plaintexts


class _Noise:
    """Uniform N-th residues mod the square of one prime, at one product per window of bits."""

    def __init__(self, prime: mpz) -> None:
        self.prime, self.square = prime, prime * prime
        base = gmpy2.powmod(_generator(prime), prime, self.square)
        self._table = []
        for _ in range(0, prime.bit_length(), _WINDOW):
            row = [mpz(1)]
            for _ in range(1 << _WINDOW):
                row.append(row[-1] * base % self.square)
            base = row.pop()
            self._table.append(row)

    def draw(self) -> mpz:
        exponent, noise, square = secrets.randbelow(int(self.prime) - 1), mpz(1), self.square
        for row in self._table:
            noise = noise * row[exponent % (1 << _WINDOW)] % square
            exponent >>= _WINDOW
        return noise


def to_bytes(ciphertexts: Iterable[Ciphertext]) -> bytes:
    return b"".join(ciphertext.to_bytes(CIPHERTEXT_BYTES) for ciphertext in ciphertexts)


def from_bytes(data: bytes, count: int, size: int = CIPHERTEXT_BYTES) -> list[Ciphertext]:
    if len(data) != count * size:
        raise ValueError(f"expected {count} ciphertexts")
    return [mpz.from_bytes(data[start : start + size]) for start in range(0, len(data), size)]


def _prime() -> mpz:
    """The top two bits are set, so that any two of these give a modulus of full length."""
    bits = KEY_BITS // 2
    return gmpy2.next_prime(3 << bits - 2 | secrets.randbits(bits - 2))


def _generator(prime: mpz) -> mpz:
    """A random element whose order lacks no small factor of p - 1.

    A larger factor f is lacking with chance 1/f, which is no worse than a random base.
    """
    smooth = gmpy2.gcd(prime - 1, gmpy2.primorial(_SMALL_PRIMES))
    factors = [f for f in range(2, _SMALL_PRIMES) if smooth % f == 0 and gmpy2.is_prime(f)]
    while True:
        candidate = mpz(2 + secrets.randbelow(int(prime) - 2))
        if all(gmpy2.powmod(candidate, (prime - 1) // f, prime) != 1 for f in factors):
            return candidate
