"""Replays vectors.json, which `python tests/sharing/vectors.py` writes."""

import json
import runpy
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol import limits, messages, wire
from protocol.wire import BadMessage
from sharing import commitments, masks, paillier, reports

FILE = Path(__file__).with_name("vectors.json")
VECTORS = json.loads(FILE.read_text())
raw = bytes.fromhex


def each(kind):
    cases = [pytest.param(v, not n.startswith("bad"), id=n) for n, v in VECTORS[kind].items()]
    return pytest.mark.parametrize(("vector", "good"), cases)


def test_the_code_still_writes_the_committed_vectors():
    assert runpy.run_path(FILE.with_suffix(".py"))["generate"]() == FILE.read_text()


@each("reports")
def test_reports(vector, good):
    opened = reports.recover(map(raw, vector["reports"]))
    assert opened == ({vector["text"].encode(): 3} if good else {})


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


@each("messages")
def test_messages(vector, good):
    frame = raw(vector["frame"])
    if good:
        assert wire.encode(messages.decode(frame)) == frame
    else:
        with pytest.raises(BadMessage):
            messages.decode(frame)


def test_an_oversized_frame_is_refused():
    with pytest.raises(BadMessage, match="too large"):
        messages.decode(wire.encode(messages.Batch(bytes(32), bytes(limits.FRAME_BYTES))))


@given(st.sampled_from([v["frame"] for v in VECTORS["messages"].values()]), st.data())
def test_a_damaged_frame_is_a_message_or_a_bad_message(frame, data):
    frame = raw(frame)
    place = data.draw(st.integers(1, len(frame) - 1))
    with suppress(BadMessage):
        decoded = messages.decode(frame[:place] + data.draw(st.binary()) + frame[place + 1 :])
        assert isinstance(decoded, messages.Message)
