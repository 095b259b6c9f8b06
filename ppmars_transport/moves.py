"""Noticing that the machine has slept or changed networks. No system tells of both in one way."""

import time
from collections.abc import Callable, Collection

import trio

from ppmars_transport import lan

LOOK = 1.0
_ASLEEP = 5.0
"""A look that comes so late by the calendar follows a sleep. trio's clock may stand still then."""


class Moves:
    def __init__(self, lost: Callable[[Collection[lan.Host]], None]) -> None:
        """`lost` hears first of each move, and which of our addresses it took away."""
        self._lost, self._hosts = lost, lan.own_hosts()
        self.next = trio.Event()
        """Set by the next move, which puts a new event here."""

    async def watch(self) -> None:
        looked = time.time()
        while True:
            await trio.sleep(LOOK)
            before, self._hosts = self._hosts, lan.own_hosts()
            if self._hosts != before or time.time() - looked > _ASLEEP:
                self._lost(before - self._hosts)
                self.next.set()
                self.next = trio.Event()
            looked = time.time()
