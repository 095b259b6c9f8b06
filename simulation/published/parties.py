"""The messages of the published schemes, and a party that sends and receives them."""

import operator
import os
from collections import defaultdict
from functools import reduce
from typing import Any, TypeVar

import msgspec
import trio

from ppmars.errors import Failure
from ppmars_transport import Transport
from protocol import limits
from sharing.keys import Identity, OneTimeKey
from simulation.published.arithmetic import Output
from simulation.published.formula import Weights


class Message(msgspec.Struct, tag=True):
    """JSON, which carries integers of any length."""


class Register(Message):
    """PPMARS-C: Sig_k(ID_k), and PK_k."""

    signature: bytes
    key: bytes


class Registered(Message):
    """PPMARS-C: Sig_PC(Sig_k(ID_k)), PK_PC, and s sealed to PK_k."""

    countersignature: bytes
    modulus: int
    secret: bytes


class Check(Message):
    """PPMARS-C: the Service Provider asks the Privacy Center about a requester."""

    member: bytes
    signature: bytes
    countersignature: bytes


class Checked(Message):
    valid: bool


class Enrol(Message):
    """PPMARS-S: asks the dealer for a share. The link carries ID_k."""


class Dealt(Message):
    """PPMARS-S: s(ID_k), from the dealer."""

    value: int


class Share(Message):
    """PPMARS-S: s(ID_k), from member k."""

    value: int


class Key(Message):
    """PPMARS-S: the requester's key, under which the group makes E(s)."""

    modulus: int


class Request(Message):
    signature: bytes
    key: bytes
    countersignature: bytes = b""


class Collect(Message):
    """PPMARS-S: the Service Provider asks for uploads."""


class Upload(Message):
    period: int
    masked: dict[str, list[int]]


class Correlations(Message):
    """Formula 3, still masked, and sealed to PK_k."""

    sealed: bytes


class Encrypted(Message):
    """The correlations under the requester's Paillier key."""

    modulus: int
    weights: Weights


class Result(Message):
    """The output of Algorithm 1 for each period, and N for each app."""

    outputs: dict[int, Output]
    influence: dict[str, float]


M = TypeVar("M", bound=Message)

_KINDS: Any = reduce(operator.or_, Message.__subclasses__())
_PIECE = limits.FRAME_BYTES // 2
_PATIENCE = 60.0


class Party:
    """A member, the Service Provider or the Privacy Center, while it is online."""

    def __init__(self, identity: Identity, transport: Transport) -> None:
        self.identity, self.id, self.transport = identity, identity.id, transport
        self.key = OneTimeKey(os.urandom)
        """PK_k, where something is to be read by this party alone."""
        self.transcript: list[tuple[bytes, Message]] | None = None
        """Set this to a list to record the sender and content of all that the party receives."""
        self._inbox: list[tuple[bytes, Message]] = []
        self._arrived = trio.lowlevel.ParkingLot()

    async def send(self, to: "Party", message: Message) -> None:
        """A newline ends a message, which may take several frames."""
        if not await self.transport.connect(to.id, to.transport.addresses):
            raise Failure("Two simulated parties could not connect. Try fewer members.")
        data = msgspec.json.encode(message) + b"\n"
        for start in range(0, len(data), _PIECE):
            self.transport.send(to.id, data[start : start + _PIECE])

    async def receive(self, kind: type[M]) -> tuple[bytes, M]:
        """The oldest message of this kind, with its sender."""
        while True:
            for index, (sender, message) in enumerate(self._inbox):
                if isinstance(message, kind):
                    del self._inbox[index]
                    return sender, message
            with trio.move_on_after(_PATIENCE) as timer:
                await self._arrived.park()
            if timer.cancelled_caught:
                raise Failure(f"A simulated {kind.__name__} never arrived. Try fewer members.")

    async def listen(self) -> None:
        pieces: defaultdict[bytes, bytes] = defaultdict(bytes)
        while True:
            sender, frame = await self.transport.receive()
            pieces[sender] += frame or b""
            if pieces[sender].endswith(b"\n"):
                received = sender, msgspec.json.decode(pieces.pop(sender), type=_KINDS)
                self._inbox.append(received)
                if self.transcript is not None:
                    self.transcript.append(received)
                self._arrived.unpark_all()
