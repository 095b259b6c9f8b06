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
        self._lost, self._hosts, self._looked = lost, lan.own_hosts(), time.time()
        self.next = trio.Event()
        """Set by the next move, which puts a new event here."""

    def has_come(self, move: trio.Event) -> bool:
        """Even if it has not been noticed yet. For any thread."""
        return self._is_new(lan.own_hosts()) or move.is_set()

    async def watch(self) -> None:
        while True:
            await trio.sleep(LOOK)
            if self._is_new(hosts := lan.own_hosts()):
                self._lost(self._hosts - hosts)
                self.next.set()
                self.next = trio.Event()
            self._hosts, self._looked = hosts, time.time()

    def _is_new(self, hosts: set[lan.Host]) -> bool:
        return hosts != self._hosts or time.time() - self._looked > _ASLEEP
