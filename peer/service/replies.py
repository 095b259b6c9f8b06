"""A request on the channel to the node: one frame there, and back its events and then its end."""

from typing import Any, Union

import msgspec

from peer.service.requests import Event, Request
from ppmars.channel import NotRunning
from ppmars.errors import Failure


class InviteNeeded(Failure):
    """A group of that name is on the network already."""


class Unheard(Failure):
    """A keeper who is leaving can reach nobody."""


class Result(msgspec.Struct, tag=True):
    value: msgspec.Raw


class Error(msgspec.Struct, tag=True):
    text: str
    kind: str = ""

    def failure(self) -> Failure:
        kinds = {kind.__name__: kind for kind in (NotRunning, InviteNeeded, Unheard)}
        return kinds.get(self.kind, Failure)(self.text)


class Working(msgspec.Struct, tag=True):
    """Tells the caller that the node is not frozen."""


encode = msgspec.msgpack.encode


def request(frame: bytes) -> Request[Any]:
    kinds: Any = Union[tuple(Request.__subclasses__())]  # noqa: UP007
    decoded: Request[Any] = msgspec.msgpack.decode(frame, type=kinds)
    return decoded


def reply(frame: bytes) -> Event | Result | Error | Working:
    kinds: Any = Union[(*Event.__subclasses__(), Result, Error, Working)]
    decoded: Event | Result | Error | Working = msgspec.msgpack.decode(frame, type=kinds)
    return decoded
