"""Writes vectors.json: `python tests/sharing/vectors.py`.

A changed vector means that released nodes no longer understand this one: raise `wire.VERSION`.
"""

import json
import random
from pathlib import Path
from unittest import mock

import gmpy2
import msgpack

from protocol import documents as d
from protocol import messages as m
from protocol import wire
from sharing import commitments, masks, paillier, reports, shamir
from sharing.keys import Identity

SECRET, HASH = bytes(range(32)), bytes(range(32, 64))


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


def report_vectors():
    a, b, c = (reports.report(SECRET, b"org.example.maps") for _ in range(3))
    piles = {
        "three reports": [a, b, c],
        "bad: two reports": [a, b],
        "bad: a copy for the third": [a, b, a],
        "bad: a point off the polynomial": [a, b, flipped(c, 39)],
        "bad: a changed text": [flipped(report, 100) for report in (a, b, c)],
    }
    return {
        name: {"secret": SECRET, "text": "org.example.maps", "reports": pile}
        for name, pile in piles.items()
    }


def commitment_vectors():
    shares = [share.to_bytes(32) for share in shamir.split(int.from_bytes(SECRET), 3, 5)]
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


def message_vectors():
    signer = Identity(SECRET)
    confirmation = wire.sign(signer, d.Confirmation(HASH, SECRET, HASH))
    catalogue = wire.sign(signer, d.Catalogue(HASH, 1, 1, 4, ("org.example.maps",), (None,)))
    request = wire.sign(signer, d.Request(HASH, 0, bytes(384), 1, b"question"))
    good = [
        m.RollCall(HASH, m.Summary(1, (1, HASH), HASH)),
        m.News(catalogue=catalogue),
        m.Decline(HASH, m.Reason.BAD_PLAN),
        m.Confirm(HASH, confirmation),
        m.Complain(HASH, (signer.id,)),
        m.Checksum(HASH, bytes(8)),
        m.Collect(HASH, request, (confirmation,)),
        m.Upload(HASH, 0, b"ciphertexts"),
    ]
    version, knock = bytes([wire.VERSION]), wire.encode(m.Knock(HASH))
    bad = {
        "another version": b"\0" + knock[1:],
        "cut short": knock[:-1],
        "a byte too many": knock + b"\0",
        "an unknown kind": version + msgpack.packb(["Hello", HASH]),
        "a document for a message": wire.encode(d.Confirmation(HASH, HASH, None)),
        "a short hash": version + msgpack.packb(["Knock", HASH[1:]]),
        "text for bytes": version + msgpack.packb(["Knock", "x" * 32]),
        "a field too many": version + msgpack.packb(["Knock", HASH, 0]),
        "a negative step": version + msgpack.packb(["Upload", HASH, -1, b""]),
        "four billion entries": version + b"\xdd\xff\xff\xff\xff",
    }
    return {type(message).__name__: {"frame": wire.encode(message)} for message in good} | {
        f"bad: {name}": {"frame": frame} for name, frame in bad.items()
    }


def generate():
    with mock.patch("secrets.randbelow", random.Random(0).randrange):
        vectors = {
            "reports": report_vectors(),
            "commitments": commitment_vectors(),
            "masks": mask_vectors(),
            "messages": message_vectors(),
        }
    return json.dumps(vectors, indent=1, default=bytes.hex) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".json").write_text(generate())
