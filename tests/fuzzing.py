"""Every decoder as a function of bytes, with valid inputs to mutate, for hypothesis and atheris.

A target may raise only the error that its callers handle.
"""

import functools
import json
import pkgutil
import tempfile
import zlib
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import base58

import protocol
from edge_sp.server import Stored
from peer.group import folders
from peer.group.device import Device
from peer.group.state import State
from ppmars import storage
from ppmars.errors import Failure
from ppmars_transport.shelf import FolderShelf
from protocol import messages, version1, wire
from protocol.group import invite
from protocol.group.notice import Notice
from protocol.parcels import Slip
from protocol.wire import BadMessage, Record, Signed
from sharing.keys import Identity

TESTS = Path(__file__).parent
IDENTITY = Identity(bytes(32))


def _descendants(kind):
    return {each for child in kind.__subclasses__() for each in {child, *_descendants(child)}}


def _records():
    """Every kind that travels in version 2. An invite keeps the format of version 1."""
    for module in pkgutil.walk_packages(protocol.__path__, "protocol."):
        import_module(module.name)
    kinds = (k for k in _descendants(Record) if k.__module__.startswith("protocol."))
    current = (k for k in kinds if k.__module__ != version1.__name__ and k is not invite.Invite)
    concrete = (k for k in current if k.__struct_config__.tag or not k.__subclasses__())
    return sorted(concrete, key=lambda kind: kind.__name__)


RECORDS = _records()


def message(data):
    with suppress(BadMessage):
        assert messages.decode(wire.encode(read := messages.decode(data))) == read
    version1.upgrade_notice(IDENTITY, (), data, 0)


def document(data):
    for kind in RECORDS:
        with suppress(BadMessage):
            if isinstance(record := wire.decode(data, kind), Signed):
                Notice.read(record)


def invitation(data):
    for code in (data.decode("latin-1"), base58.b58encode_check(data[:500]).decode()):
        with suppress(Failure):
            assert invite.parse(code).doors


def stored(data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file in (folders.STATE, "device-key.json"):
            (folder / file).write_bytes(data)
        with suppress(Failure):
            assert State.load(folder).group.id
        with suppress(Failure):
            Device(folder).coin_key(b"")
        with suppress(Failure):
            storage.load(folder / folders.STATE, Stored)


def shelved(data):
    """As it is, and as the slip of a file whose checksum is right."""
    framed = len(data).to_bytes(4) + zlib.crc32(data).to_bytes(4) + data
    with tempfile.TemporaryDirectory() as name:
        shelf = FolderShelf(Path(name))
        for content in data, framed:
            Path(name, "aa" * 20).write_bytes(content)
            for slip in list(shelf.slips()):
                with suppress(Failure):
                    shelf.read(slip.hash)


DECODERS = [message, document, invitation, stored, shelved]


@functools.cache
def corpus():
    """For each target, inputs from the vectors and the fixtures."""
    vectors = json.loads((TESTS / "wire" / "vectors.json").read_text())
    records = {each["number"]: bytes.fromhex(each["bytes"]) for each in vectors["records"]}
    code = vectors["constants"][0]["invite"]
    return {
        message: [data for number, data in records.items() if number < 32],
        document: list(records.values()),
        invitation: [base58.b58decode_check(code), code.encode()],
        stored: [path.read_bytes() for path in sorted(TESTS.glob("group/format-?/**/*.json"))],
        shelved: [records[Slip.__struct_config__.tag]],
    }
