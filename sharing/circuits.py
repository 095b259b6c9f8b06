"""The keys of one circuit: one for each direction, from two keys that are used for nothing else."""

from itertools import count

from sharing import keys
from sharing.derive import Label, digest
from sharing.keys import OneTimeKey


class CircuitKeys:
    """A message's nonce is its place in line, so one that is repeated, moved or skipped fails."""

    def __init__(self, own: OneTimeKey, theirs: bytes, us: bytes, them: bytes) -> None:
        """ValueError if their key is degenerate."""
        secret = own.exchange(theirs)
        self._out = digest(Label.CIRCUIT, secret, us, own.public, them, theirs)
        self._in = digest(Label.CIRCUIT, secret, them, theirs, us, own.public)
        self._sent, self._received = count(), count()

    def lock(self, message: bytes) -> bytes:
        return keys.lock(self._out, message, next(self._sent).to_bytes(keys.NONCE_BYTES))

    def unlock(self, locked: bytes) -> bytes | None:
        return keys.unlock(self._in, locked, next(self._received).to_bytes(keys.NONCE_BYTES))
