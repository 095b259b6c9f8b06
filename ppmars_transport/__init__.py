"""Frames between authenticated peers: `libp2p` over TCP, or `memory` with no sockets.

A peer is known by its Ed25519 public key. A link is opened once and kept; either end may send.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Transport(Protocol):
    id: bytes
    """Our own public key."""

    @property
    def addresses(self) -> Sequence[str]:
        """Where we listen now: multiaddrs without /p2p/."""

    async def connect(self, peer: bytes, addresses: Sequence[str]) -> bool:
        """Open a link unless there is one. Safe to cancel."""

    def linked(self, peer: bytes) -> bool: ...

    def send(self, peer: bytes, frame: bytes) -> bool:
        """Queue a frame. False if there is no link. Frames to one peer arrive in order."""

    async def receive(self) -> tuple[bytes, bytes | None]:
        """The next peer and its frame, or None in place of a frame once its link is lost."""

    def drop(self, peer: bytes) -> None:
        """End the link to a peer."""

    async def compute(self, work: Callable[[], T]) -> T:
        """Run long arithmetic while the links stay served."""
