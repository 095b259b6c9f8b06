"""A row of yeses and noes, Shamir-shared among seats, with a proof that each seat checks alone.

The row is followed by the ten bits of (1,023 - its yeses), and each entry is shared by a
polynomial x of degree t. Weights r come from a hash of all the sealed shares, so the voter cannot
choose its shares to suit them. It then publishes three polynomials, each by its first few values:

    sum r x + b            degree t                   so that the shares fit together
    sum r x (x - 1) + z    degree 2t, 0 at zero       so that each entry is 0 or 1
    sum x + weighted bits  degree t, 1,023 at zero    so that at most 1,023 are yeses

b and z are shared too, and blind the first two. Each of those is repeated 7 times, so a bad ballot
passes at any 2t + 1 honest seats with chance under 2^-100. The third says nothing that t shares
and the constant do not. The first t shares are free, and travel as seeds.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sharing import field, keys
from sharing.derive import Label, Randomness, digest
from sharing.field import Row
from sharing.keys import Identity

BITS = 10
MOST = 2**BITS - 1
REPEATS = 7

_SEED = 32
_PLACE_VALUES = 1 << np.arange(BITS)


class BadBallot(Exception):
    """No honest voter can have made it."""


class Sealed(NamedTuple):
    """What the voter publishes."""

    key: bytes
    """A one-time identity. It signs the rest, so that nobody can reuse another's."""
    boxes: tuple[bytes, ...]
    """For each seat: its shares of the row, of b and of z, and its seeds."""
    seeds: tuple[bytes, ...]
    """For each set of t seats, the hash of the seed that the other seats hold."""
    checks: bytes
    signature: bytes


class Share(NamedTuple):
    """Secret to one seat."""

    row: Row
    seeds: Mapping[tuple[int, ...], bytes]
    """By the set of seats that lack it."""


@dataclass(frozen=True)
class Bench:
    """The seats of a term. Seat number i, from 1, holds the polynomials' values at i."""

    seats: Sequence[bytes]
    degree: int
    length: int

    def cast(self, context: bytes, yeses: Collection[int], random: Randomness) -> Sealed:
        """Voter. `context` names it and this ballot."""
        if len(yeses) > MOST:
            raise ValueError(f"a row holds at most {MOST} yeses")
        spare = (MOST - len(yeses)) // _PLACE_VALUES % 2
        row = np.concatenate([field.row(self.length, dict.fromkeys(yeses, 1)), spare])
        return self.share(context, row, random)

    def share(self, context: bytes, row: Row, random: Randomness) -> Sealed:
        """Voter: a row that already ends with its ten bits."""
        t, key = self.degree, Identity(random(32))
        free = {i: random(_SEED) for i in range(1, t + 1)}
        blinds = field.uniform(Label.FREE_SHARE, REPEATS * (2 * t + 1), random(_SEED))
        b, *z = np.split(blinds, 2 * t + 1)
        xs = {0: np.concatenate([row, b])} | {i: self._expanded(seed) for i, seed in free.items()}
        zs = dict(enumerate([0 * b, *z]))
        shares = {i: (field.interpolate(xs, i), field.interpolate(zs, i)) for i in self.numbers}
        seeds = {lacking: random(_SEED) for lacking in self.sets}

        def box(i: int) -> bytes:
            x, z = shares[i]
            own = (seed for lacking, seed in seeds.items() if i not in lacking)
            content = b"".join([free.get(i) or field.to_bytes(x), field.to_bytes(z), *own])
            return keys.lock_for(key, self.seats[i - 1], content)

        commitments = tuple(digest(Label.SEED, context, seed) for seed in seeds.values())
        sealed = Sealed(key.id, tuple(map(box, self.numbers)), commitments, b"", b"")
        header = self._header(context, sealed)
        weights = self._weights(header)
        values = [self._checks(weights, *shares[i]) for i in range(1, 2 * t + 1)]
        published = [values[i][check] for check, n in enumerate(self._published) for i in range(n)]
        checks = field.to_bytes(np.concatenate(published))
        signature = key.sign(digest(Label.HEADER, header, checks))
        return sealed._replace(checks=checks, signature=signature)

    def inspect(self, context: bytes, sealed: Sealed) -> bytes:
        """Anyone: all that can be checked without a share. Returns the ballot's header."""
        header = self._header(context, sealed)
        if not (
            (len(sealed.boxes), len(sealed.seeds)) == (len(self.seats), len(self.sets))
            and keys.verify(
                sealed.key, digest(Label.HEADER, header, sealed.checks), sealed.signature
            )
            and keys.usable(sealed.key)
        ):
            raise BadBallot
        return header

    def open(self, context: bytes, sealed: Sealed, seat: Identity) -> Share:
        """Seat: its share, once checked."""
        header = self.inspect(context, sealed)
        return self._opened(context, header, sealed, seat.id, seat.agree(sealed.key))

    def evidence(self, context: bytes, sealed: Sealed, seat: Identity, random: Randomness) -> bytes:
        """Seat: what lets anyone repeat its check. It opens this seat's box, and no other."""
        try:
            self.inspect(context, sealed)
        except BadBallot:
            return b""  # the key may be somebody else's, so what we share with it stays secret
        return seat.disclose(sealed.key, random)

    def proves(self, context: bytes, sealed: Sealed, seat: bytes, evidence: bytes) -> bool:
        """Anyone: whether the ballot is bad, on this seat's evidence."""
        try:
            header = self.inspect(context, sealed)
            if seat in self.seats and (point := keys.disclosed(seat, sealed.key, evidence)):
                self._opened(context, header, sealed, seat, point)
        except BadBallot:
            return True
        return False

    @property
    def numbers(self) -> range:
        return range(1, len(self.seats) + 1)

    @cached_property
    def sets(self) -> list[tuple[int, ...]]:
        return list(combinations(self.numbers, self.degree))

    @property
    def _width(self) -> int:
        return self.length + BITS + REPEATS

    @property
    def _published(self) -> tuple[int, int, int]:
        """How many values fix each of the three polynomials, beside what it must be at zero."""
        return self.degree + 1, 2 * self.degree, self.degree

    def _opened(
        self, context: bytes, header: bytes, sealed: Sealed, seat: bytes, point: bytes
    ) -> Share:
        i = self.seats.index(seat) + 1
        content = keys.unlock(keys.sealing_key(point, sealed.key, seat), sealed.boxes[i - 1]) or b""
        promised = {s: h for s, h in zip(self.sets, sealed.seeds, strict=True) if i not in s}
        cut = _SEED if i <= self.degree else 2 * self._width
        own, blinds, rest = (
            content[:cut],
            content[cut:][: 2 * REPEATS],
            content[cut + 2 * REPEATS :],
        )
        seeds = [rest[start : start + _SEED] for start in range(0, len(rest), _SEED)]
        try:
            x = self._expanded(own) if i <= self.degree else field.from_bytes(own, self._width)
            z, expected = field.from_bytes(blinds, REPEATS), self._expected(sealed.checks, i)
        except ValueError:
            raise BadBallot from None
        if [digest(Label.SEED, context, seed) for seed in seeds] != list(promised.values()):
            raise BadBallot
        if not all(map(np.array_equal, self._checks(self._weights(header), x, z), expected)):
            raise BadBallot
        return Share(x[: self.length], dict(zip(promised, seeds, strict=True)))

    def _expanded(self, seed: bytes) -> Row:
        return field.uniform(Label.FREE_SHARE, self._width, seed)

    def _header(self, context: bytes, sealed: Sealed) -> bytes:
        size = self.length.to_bytes(4) + len(sealed.boxes).to_bytes(4)
        return digest(Label.WEIGHTS, context, size, sealed.key, *sealed.boxes, *sealed.seeds)

    def _weights(self, header: bytes) -> Row:
        entries = self.length + BITS
        return field.uniform(Label.WEIGHTS, REPEATS * entries, header).reshape(REPEATS, entries)

    def _checks(self, weights: Row, x: Row, z: Row) -> list[Row]:
        """The three polynomials, at the seat that holds these shares."""
        x, b = x[:-REPEATS], x[-REPEATS:]
        total = x[: self.length].sum(keepdims=True) + x[self.length :] @ _PLACE_VALUES
        values = weights @ x + b, weights @ field.reduced(x * (x - 1)) + z, total
        return list(map(field.reduced, values))

    def _expected(self, checks: bytes, i: int) -> list[Row]:
        """The three polynomials at seat i, as the voter published them."""
        fit, binary, total = self._published
        values = field.from_bytes(checks, REPEATS * (fit + binary) + total)
        first, second, third = np.split(values, [REPEATS * fit, REPEATS * (fit + binary)])
        polynomials = (
            enumerate(np.split(first, fit), 1),
            enumerate([np.zeros(REPEATS, np.int64), *np.split(second, binary)]),
            enumerate([np.array([MOST]), *np.split(third, total)]),
        )
        return [field.interpolate(dict(points), i) for points in polynomials]
