"""Writes vectors.json: `PYTHONPATH=tests python tests/sharing/vectors.py`.

A changed vector means that released nodes no longer understand this one: raise `wire.VERSION`.
"""

import json
from pathlib import Path
from random import Random

import gmpy2
from bad_ballots import BAD_BALLOTS, flipped
from benches import seated

from protocol.limits import DAY
from protocol.poll.positions import hashed
from protocol.poll.votes import Votes, coin_key
from sharing import commitments, masks, paillier, releases, shamir
from sharing.keys import Identity

SECRET, HASH = bytes(range(32)), bytes(range(32, 64))
LENGTH = 8
NEED_LONG_ROWS = ("overweight", "shares that do not fit")


def term(degree):
    bench, seats = seated(degree, LENGTH, 2 * degree + 2)
    return bench, seats, {"degree": degree, "length": LENGTH, "seats": [s.seed for s in seats]}


def ballot_vectors(random):
    """Each is checked by its last seat."""

    def vector(degree, cast):
        bench, seats, about = term(degree)
        sealed = cast(bench, HASH, random, seats[-1].id)
        evidence = bench.evidence(HASH, sealed, seats[-1], random)
        return about | {"context": HASH, "ballot": sealed._asdict(), "evidence": evidence}

    def honest(bench, context, random, _):
        return bench.cast(context, [1, 5], random)

    good = {f"degree {t}": vector(t, honest) | {"yeses": [1, 5]} for t in (1, 2, 3)}
    flaws = (flaw for flaw in BAD_BALLOTS if not flaw.startswith(NEED_LONG_ROWS))
    return good | {f"bad: {flaw}": vector(1, BAD_BALLOTS[flaw]) for flaw in flaws}


def release_vectors(random):
    def vector(degree):
        bench, seats, about = term(degree)
        ballots = [bench.cast(HASH, row, random) for row in ([0, 1, 2], [0, 1, 3], [0, 4])]
        shares = {seat.id: [bench.open(HASH, each, seat) for each in ballots] for seat in seats}
        rows = [releases.release(bench, id, held, {4: 2}, SECRET) for id, held in shares.items()]
        return about | {"releases": rows, "votes": [[0, 3], [1, 2], [4, 3]]}

    good = {f"degree {t}": vector(t) for t in (1, 2, 3)}
    first, *rest = good["degree 1"]["releases"]
    bad = {
        "one too few": rest,
        "a changed release": [flipped(first, 0), *rest],
        "a short release": [first[:-2], *rest],
        "a release of other ballots": [vector(1)["releases"][0], *rest],
    }
    return good | {f"bad: {n}": good["degree 1"] | {"releases": rows} for n, rows in bad.items()}


def disclosure_vectors(random):
    seat, voter = Identity(SECRET), Identity(HASH)
    shown = seat.disclose(voter.id, random)
    good = {"seat": seat.id, "key": voter.id, "disclosure": shown, "point": voter.agree(seat.id)}
    return {
        "a seat's": good,
        "bad: another point": good | {"disclosure": seat.id + shown[32:]},
        "bad: a changed response": good | {"disclosure": flipped(shown)},
        "bad: the other's": good | {"seat": voter.id, "key": seat.id},
    }


def vote_vectors():
    """A release that drew other coins from a stored key would give a second look at each app."""
    trust = {hashed(f"org.example.app{number}"): number / 7 for number in range(8)}
    first = Votes(coin_key(SECRET, HASH)).drawn(trust, 8192, 0)
    later = first.drawn(trust, 8192, DAY).drawn(trust, 8192, 400 * DAY)
    answers = later.answered(range(100), 400 * DAY).answers
    return {
        "positions": list(trust),
        "the first draw": first.yeses,
        "after two more": later.yeses[len(first.yeses) :],
        "yeses of the second year's answers": [at for at in answers if answers[at]],
    }


def commitment_vectors(random):
    shares = [share.to_bytes(32) for share in shamir.split(int.from_bytes(SECRET), 3, 5, random)]
    root, paths = commitments.commit(shares)
    good = {"root": root, "position": 2, "share": shares[2], "path": paths[2]}
    return {
        "the third of five": good,
        "the last of five": good | {"position": 4, "share": shares[4], "path": paths[4]},
        "bad: a changed share": good | {"share": flipped(shares[2], 31)},
        "bad: another position": good | {"position": 3},
        "bad: a short path": good | {"path": paths[2][:-1]},
    }


def mask_vectors():
    modulus = (gmpy2.next_prime(3 << 1534) * gmpy2.next_prime(7 << 1533)).to_bytes(384)
    key, shared = paillier.PublicKey(modulus), {0: SECRET, 2: HASH}
    upload = masks.masked(key, [key.unhidden(42)], 1, shared, SECRET, HASH)
    good = {
        "modulus": modulus,
        "plaintext": 42,
        "position": 1,
        "shared": shared,
        "context": [SECRET, HASH],
        "upload": paillier.to_bytes(upload),
    }
    return {
        "the second of three": good,
        "bad: another secret": good | {"context": [flipped(SECRET, 0), HASH]},
        "bad: another request": good | {"context": [SECRET, flipped(HASH, 0)]},
    }


def generate():
    vectors = {
        "ballots": ballot_vectors(Random(0).randbytes),
        "releases": release_vectors(Random(0).randbytes),
        "disclosures": disclosure_vectors(Random(0).randbytes),
        "votes": vote_vectors(),
        "commitments": commitment_vectors(Random(0).randbytes),
        "masks": mask_vectors(),
    }
    return json.dumps(vectors, indent=1, default=bytes.hex) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".json").write_text(generate(), newline="\n")
