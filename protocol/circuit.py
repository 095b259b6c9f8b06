"""One member's end of a circuit: frames to and from another, through an edge that cannot read them.

Each end signs a greeting with a one-time key, and the caller's key names the circuit. It is open
once a piece has come under the keys that follow, which no replayed greeting can bring about.
Frames travel in pieces, and only a window of them is on its way, so the edge need buffer little.
"""

from collections import deque
from typing import Annotated

from msgspec import Meta

from protocol import limits, wire
from protocol.messages import Forward
from protocol.wire import BadMessage, Hash, Id, Number, Record, Signed
from sharing.circuits import CircuitKeys
from sharing.derive import Randomness
from sharing.keys import Identity, OneTimeKey

PIECE_BYTES = 32 << 10
WINDOW_BYTES = 256 << 10

_OVERHEAD = 128
"""What a piece is charged beside its data, so that the window also bounds small ones."""


class Greeting(Record, frozen=True, tag=90):
    circuit: Hash
    group: Hash
    to: Id
    key: Id


class Piece(Record, frozen=True, tag=91):
    taken: Number
    """How much has come from the other end so far. A piece with no data says only that."""
    data: Annotated[bytes, Meta(max_length=PIECE_BYTES)] = b""
    last: bool = False


class Circuit:
    """Its methods return what to send to the edge. After a BadMessage it must not be used."""

    def __init__(self, identity: Identity, group: bytes, peer: bytes, random: Randomness) -> None:
        self._identity, self._group, self._peer = identity, group, peer
        self._key = OneTimeKey(random)
        self._keys: CircuitKeys | None = None
        self._queue, self._frame = deque[tuple[bytes, bool]](), bytearray()
        self._queued = self._sent = self._arrived = self._taken = 0
        self.id, self.is_open = self._key.public, False

    @property
    def is_calling(self) -> bool:
        return not self._keys

    @property
    def backlog(self) -> int:
        """How much of what we gave it is not known to have arrived."""
        return self._queued - self._arrived

    def call(self) -> list[Forward]:
        greeting = Greeting(self.id, self._group, self._peer, self._key.public)
        return [self._forward(wire.sign(self._identity, greeting))]

    def answer(self, call: Forward) -> list[Forward]:
        self.id = call.exchange
        return [*self.call(), self._agree(call.content)]

    def end(self) -> list[Forward]:
        return [self._forward(None)]

    def send(self, frame: bytes) -> list[Forward]:
        for start in range(0, len(frame), PIECE_BYTES):
            data = frame[start : start + PIECE_BYTES]
            self._queue.append((data, start + PIECE_BYTES >= len(frame)))
            self._queued += _charge(data)
        return self._flush()

    def receive(self, content: Signed | bytes) -> tuple[bytes | None, list[Forward]]:
        """Also gives the frame that this completes, if it does."""
        if not self._keys:
            return None, [self._agree(content)]
        if isinstance(content, Signed) and not self.is_open:  # the caller said it twice
            return None, []
        plain = isinstance(content, bytes) and self._keys.unlock(content)
        if not plain:
            raise BadMessage("a piece is forged or out of order")
        piece: Piece = wire.decode(plain, Piece)
        self._frame += piece.data
        if len(self._frame) > limits.FRAME_BYTES or not self._arrived <= piece.taken <= self._sent:
            raise BadMessage("a piece does not fit its circuit")
        self.is_open, self._arrived = True, piece.taken
        if not piece.data:
            return None, self._flush()
        self._taken += _charge(piece.data)
        frame = None
        if piece.last:
            frame, self._frame = bytes(self._frame), bytearray()
        return frame, self._flush() or [self._piece()]

    def _agree(self, signed: Signed | bytes | None) -> Forward:
        if not isinstance(signed, Signed):
            raise BadMessage("a circuit does not start with a greeting")
        greeting = signed.read(Greeting, self._peer)
        if greeting != Greeting(self.id, self._group, self._identity.id, greeting.key):
            raise BadMessage("a greeting is for another circuit")
        try:
            self._keys = CircuitKeys(self._key, greeting.key, self._identity.id, self._peer)
        except ValueError as error:
            raise BadMessage(str(error)) from None
        return self._piece()

    def _flush(self) -> list[Forward]:
        pieces = []
        while self._queue and self._sent - self._arrived < WINDOW_BYTES:
            data, last = self._queue.popleft()
            self._sent += _charge(data)
            pieces.append(self._piece(data, last))
        return pieces

    def _piece(self, data: bytes = b"", last: bool = False) -> Forward:
        assert self._keys
        return self._forward(self._keys.lock(wire.encode(Piece(self._taken, data, last))))

    def _forward(self, content: Signed | bytes | None) -> Forward:
        return Forward(self.id, self._group, self._peer, content)


def is_call(message: Forward) -> bool:
    """Whether it starts a circuit. Raises BadMessage."""
    content = message.content
    return isinstance(content, Signed) and content.peek(Greeting).key == message.exchange


def _charge(data: bytes) -> int:
    return len(data) + _OVERHEAD
