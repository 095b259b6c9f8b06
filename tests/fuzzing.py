"""Every decoder as a function of bytes, with valid inputs to mutate, for hypothesis and atheris.

A target may raise only the error that its callers handle.
"""

import functools
import tempfile
from contextlib import suppress
from pathlib import Path

import base58
from groups import USAGE, cluster
from peer.node.device import Device

import simulation
from edge_sp.server import Stored
from peer.group import folders, founder
from peer.group.state import State
from ppmars import storage
from ppmars.errors import Failure
from protocol import documents, invite, messages, wire
from protocol.wire import BadMessage, Record

DOCUMENTS = [
    kind
    for kind in vars(documents).values()
    if isinstance(kind, type) and issubclass(kind, Record) and kind.__module__ == documents.__name__
]


def message(data):
    with suppress(BadMessage):
        messages.decode(data)


def document(data):
    for kind in DOCUMENTS:
        with suppress(BadMessage):
            wire.decode(data, kind)


def invitation(data):
    for code in (data.decode("latin-1"), base58.b58encode_check(data[:500]).decode()):
        with suppress(Failure):
            invite.parse(code)


def stored(data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file in (folders.STATE, "device-key.json"):
            (folder / file).write_bytes(data)
        with suppress(Failure):
            State.load(folder).group.summary  # noqa: B018
        with suppress(Failure):
            Device.at(folder)
        with suppress(Failure):
            storage.load(folder / folders.STATE, Stored)


def signed_in(value):
    """Every signed document inside a message, at any depth."""
    if isinstance(value, wire.Signed):
        yield value
    elif isinstance(value, Record):
        for field in value.__struct_fields__:
            yield from signed_in(getattr(value, field))
    elif isinstance(value, tuple):
        for each in value:
            yield from signed_in(each)


@functools.cache
def corpus():
    """For each target, inputs from a real run."""

    async def record():
        frames = []
        async with cluster(5) as group:
            for name in group.online:
                group.tap(name).transcript = frames
            await group.join("fay", USAGE["fay"])
            await group.recommend("ann")
            ann = group.node("ann")
            offer = founder.invite(ann.state, ann.transport.addresses, 0)
            with tempfile.TemporaryDirectory() as name:
                State(ann.state.identity, ann.group, ann.state.notes, Path(name)).save()
                Device.at(Path(name))
                files = [path.read_bytes() for path in sorted(Path(name).glob("*.json"))]
        kinds = {type(m): m for m in (messages.decode(frame) for _, frame in frames)}
        return {
            message: [wire.encode(each) for each in kinds.values()],
            document: [signed.body for each in kinds.values() for signed in signed_in(each)],
            invitation: [wire.encode(offer), offer.code.encode()],
            stored: files,
        }

    return simulation.run(record, "memory")


TARGETS = [message, document, invitation, stored]
