"""Replays vectors.json, which vectors.py writes."""

import json
import runpy
from pathlib import Path

import pytest

from sharing import commitments, field, keys, masks, paillier, releases
from sharing.ballots import BadBallot, Bench, Sealed
from sharing.keys import Identity

FILE = Path(__file__).with_name("vectors.json")
VECTORS = json.loads(FILE.read_text())
raw = bytes.fromhex


def each(kind):
    cases = [pytest.param(v, not n.startswith("bad"), id=n) for n, v in VECTORS[kind].items()]
    return pytest.mark.parametrize(("vector", "good"), cases)


def test_the_code_still_writes_the_committed_vectors():
    assert runpy.run_path(FILE.with_suffix(".py"))["generate"]() == FILE.read_text()


def seated(vector):
    seats = [Identity(raw(seed)) for seed in vector["seats"]]
    return Bench([seat.id for seat in seats], vector["degree"], vector["length"]), seats


@each("ballots")
def test_ballots(vector, good):
    (bench, seats), context = seated(vector), raw(vector["context"])
    parts = vector["ballot"].values()
    sealed = Sealed(*(raw(p) if isinstance(p, str) else tuple(map(raw, p)) for p in parts))
    assert bench.proves(context, sealed, seats[-1].id, raw(vector["evidence"])) != good
    if good:
        shares = {i: bench.open(context, sealed, seat).row for i, seat in enumerate(seats, 1)}
        assert field.interpolate(shares, 0).nonzero()[0].tolist() == vector["yeses"]
    else:
        with pytest.raises(BadBallot):
            bench.open(context, sealed, seats[-1])


@each("releases")
def test_releases(vector, good):
    bench, _ = seated(vector)
    rows = dict(zip(bench.seats[::-1], map(raw, vector["releases"][::-1]), strict=False))
    assert releases.opened(bench, rows) == ((dict(vector["votes"]), bench.seats) if good else None)


@each("disclosures")
def test_disclosures(vector, good):
    point = keys.disclosed(raw(vector["seat"]), raw(vector["key"]), raw(vector["disclosure"]))
    assert point == (raw(vector["point"]) if good else None)


@each("commitments")
def test_commitments(vector, good):
    root, share, path = raw(vector["root"]), raw(vector["share"]), [*map(raw, vector["path"])]
    assert commitments.committed(root, vector["position"], share, path) == good


@each("masks")
def test_masks(vector, good):
    key = paillier.PublicKey(raw(vector["modulus"]))
    shared = {int(place): raw(secret) for place, secret in vector["shared"].items()}
    own, context = [key.unhidden(vector["plaintext"])], map(raw, vector["context"])
    upload = masks.masked(key, own, vector["position"], shared, *context)
    assert (paillier.to_bytes(upload) == raw(vector["upload"])) == good
