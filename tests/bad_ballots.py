"""Ballots that a modified voter could cast. Each is as sound as it can be, but for one flaw."""

from unittest import mock

import numpy as np

from sharing import field, keys
from sharing.ballots import BITS, MOST, REPEATS
from sharing.derive import Label, digest
from sharing.field import PRIME


def row(bench, votes, spare=None):
    """With the ten bits that bring its sum to 1,023, unless others are given."""
    bits = spare or [(MOST - sum(votes.values())) >> bit & 1 for bit in range(BITS)]
    return np.concatenate([field.row(bench.length, votes), bits]) % PRIME


def of_votes(votes, spare=None):
    return lambda bench, context, random, _: bench.share(context, row(bench, votes, spare), random)


def with_box(content=lambda bench, data: data, locked=lambda data: data):
    """The victim's box is changed before the weights are drawn, so all other seats are content."""

    def cast(bench, context, random, victim, real=keys.lock_for):
        def lock_for(key, seat, data):
            if seat != victim:
                return real(key, seat, data)
            return locked(real(key, seat, content(bench, data)))

        with mock.patch.object(keys, "lock_for", lock_for):
            return bench.cast(context, [5], random)

    return cast


def resigned(change):
    def cast(bench, context, random, _):
        with mock.patch.object(keys, "lock_for", wraps=keys.lock_for) as spy:
            sealed = change(bench.cast(context, [5], random))
        signed = digest(Label.HEADER, bench._header(context, sealed), sealed.checks)
        return sealed._replace(signature=spy.call_args.args[0].sign(signed))

    return cast


def swapped(bench, data):
    """Two shares that add up to 1 have the same x (x - 1), so only the first check sees this."""
    shares = field.from_bytes(data[: 2 * bench.length], bench.length)
    places = {share: place for place, share in enumerate(shares.tolist())}
    pairs = ([places[x], places[y]] for x in places if (y := (1 - x) % PRIME) in places and x != y)
    pair = next(pairs)
    shares[pair] = shares[pair[::-1]]
    return field.to_bytes(shares) + data[2 * bench.length :]


def flipped(data, place=-1):
    changed = bytearray(data)
    changed[place] ^= 1
    return bytes(changed)


def forged(bench, context, random, _):
    sealed = bench.cast(context, [5], random)
    return sealed._replace(signature=keys.Identity(random(32)).sign(sealed.checks))


def copied(bench, context, random, _):
    return bench.cast(flipped(context), [5], random)


TOO_MANY = dict.fromkeys(range(MOST + 1), 1)

SEEN_BY_ANYONE = {
    "forged": forged,
    "copied from another voter": copied,
    "a box too few": resigned(lambda sealed: sealed._replace(boxes=sealed.boxes[:-1])),
    "a commitment too few": resigned(lambda sealed: sealed._replace(seeds=sealed.seeds[:-1])),
}
SEEN_BY_THE_LAST_SEAT = {
    "doubled": of_votes({5: 2}),
    "negative": of_votes({5: -1, 6: 1}),
    "overweight": of_votes(TOO_MANY, [0] * BITS),
    "overweight, with a negative bit": of_votes(TOO_MANY, [-1] + [0] * (BITS - 1)),
    "shares that do not fit together": with_box(swapped),
    "a seed that was not promised": with_box(lambda _, data: flipped(data)),
    "a seed too many": with_box(lambda _, data: data + bytes(32)),
    "a share outside the field": with_box(lambda _, data: b"\xff\xff" + data[2:]),
    "a short box": with_box(lambda _, data: data[: 2 * REPEATS + 1]),
    "garbled": with_box(locked=flipped),
    "a false check": resigned(lambda sealed: sealed._replace(checks=flipped(sealed.checks, -2))),
    "short checks": resigned(lambda sealed: sealed._replace(checks=sealed.checks[:-2])),
}
"""Each takes the bench, the context, randomness, and a victim whose share is no seed."""
BAD_BALLOTS = SEEN_BY_ANYONE | SEEN_BY_THE_LAST_SEAT
