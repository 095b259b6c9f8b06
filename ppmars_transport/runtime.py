"""What long-running commands need of trio: clean signals, and threads that do not hold up exit."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio

from ppmars import system

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    # libp2p installs type stubs for a trio that is older than this keyword.
    return await trio.to_thread.run_sync(work, abandon_on_cancel=True)  # type: ignore[call-arg]


def run_until_signal(main: Callable[[], Awaitable[None]]) -> None:
    async def run() -> None:
        with trio.open_signal_receiver(*system.STOP_SIGNALS) as signals:

            async def cancel_on_signal() -> None:
                await anext(signals)
                nursery.cancel_scope.cancel()

            async with trio.open_nursery() as nursery:
                nursery.start_soon(cancel_on_signal)
                await main()
                nursery.cancel_scope.cancel()

    trio.run(run)
