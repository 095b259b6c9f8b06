"""Replays vectors.json, and checks that the format rests on numbers alone."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import msgpack
import pytest
from fuzzing import RECORDS

from protocol import limits, messages, wire
from protocol.wire import BadMessage, Signed

FILE = Path(__file__).with_name("vectors.json")
VECTORS = json.loads(FILE.read_text())
WRITER = runpy.run_path(FILE.with_suffix(".py"))
KINDS = {kind.__struct_config__.tag: kind for kind in RECORDS}
MESSAGES = messages.Message.__args__


def each(section):
    return pytest.mark.parametrize("vector", VECTORS[section], ids=lambda vector: vector["name"])


def test_the_code_still_writes_the_committed_vectors():
    assert WRITER["generate"]().splitlines() == FILE.read_text().splitlines()


def test_each_kind_has_a_number_of_its_own_and_a_vector():
    numbers = [kind.__struct_config__.tag for kind in RECORDS]
    assert all(type(number) is int for number in numbers)
    assert sorted(numbers) == sorted(KINDS) == [each["number"] for each in VECTORS["records"]]
    assert {KINDS[number] for number in numbers if number < 32} == set(MESSAGES)


@each("records")
def test_a_record_reads_as_its_own_kind_and_as_no_other(vector):
    data, kind = bytes.fromhex(vector["bytes"]), KINDS[vector["number"]]
    record = wire.decode(data, kind)
    assert WRITER["plain"](record) == vector["fields"]
    assert wire.encode(record) == data
    for other in set(RECORDS) - {kind}:
        with pytest.raises(BadMessage):
            wire.decode(data, other)


@each("corrupt")
def test_a_corrupt_frame_is_refused(vector):
    with pytest.raises(BadMessage):
        messages.decode(bytes.fromhex(vector["bytes"]))


@pytest.mark.parametrize(
    "frame",
    [
        b"\x02" + b"\x91" * 100_000,
        wire.encode(messages.Upload(bytes(32), 0, bytes(limits.FRAME_BYTES))),
        wire.encode(messages.Want(bytes(32), (bytes(32),) * (limits.ARRAY_ITEMS + 1))),
    ],
    ids=["nested", "large", "long"],
)
def test_a_frame_past_a_limit_is_refused(frame):
    with pytest.raises(BadMessage):
        messages.decode(frame)


def test_text_that_is_no_unicode_is_refused():
    lone = msgpack.packb([40, bytes(32), "\ud800"], unicode_errors="surrogatepass")
    with pytest.raises(BadMessage):
        wire.decode(bytes([wire.VERSION]) + lone, KINDS[40])


def test_a_signature_covers_the_signer_and_every_byte():
    (vector,) = (each for each in VECTORS["records"] if each["name"] == "Signed")
    data = bytes.fromhex(vector["bytes"])
    signer = wire.decode(data, Signed).signer
    assert wire.decode(data, Signed).read(KINDS[49], signer).group == WRITER["A"]
    for place in range(len(data)):
        with pytest.raises(BadMessage):
            forged = wire.decode(
                data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :], Signed
            )
            forged.read(KINDS[49], forged.signer)


def test_no_message_carries_words():
    """Only what people wrote is text: names, tips and addresses."""
    texts = {each["name"] for each in VECTORS["records"] if '"text"' in json.dumps(each["shape"])}
    addresses = {"ChooseEdges", "Location", "ScoringPlan", "TrainingPlan"}
    assert texts == {"Member", "Open", "Application", "Tip", *addresses}


TUNED = """
import runpy, sys
from protocol import limits
source = open(limits.__file__, encoding="utf-8").read()
tuning = [name for name in dir(limits) if f"\\n{name} = " in source.partition("# Tuning")[2]]
assert "CONNECTIONS" in tuning
for name in tuning:
    setattr(limits, name, getattr(limits, name) + 1)
print(runpy.run_path(sys.argv[1])["generate"](), end="")
"""


def test_no_tuning_constant_reaches_the_wire():
    command = [sys.executable, "-c", TUNED, FILE.with_suffix(".py")]
    assert subprocess.check_output(command, text=True) == FILE.read_text()
