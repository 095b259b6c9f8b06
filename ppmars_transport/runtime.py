"""What long-running commands need of trio: clean signals, and threads that do not hold up exit."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

import trio

from ppmars import system

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    # libp2p installs type stubs for a trio that is older than this keyword.
    return await trio.to_thread.run_sync(work, abandon_on_cancel=True)  # type: ignore[call-arg]


@asynccontextmanager
async def relayed(listener: Callable[[T], None]) -> AsyncIterator[Callable[[T], None]]:
    """Lends a function that any thread may call. The listener hears each item in a thread."""
    post, inbox = trio.open_memory_channel[T](math.inf)
    token = trio.lowlevel.current_trio_token()

    def put(item: T) -> None:
        with suppress(trio.ClosedResourceError):
            post.send_nowait(item)

    def emit(item: T) -> None:
        with suppress(trio.RunFinishedError):
            token.run_sync_soon(put, item)

    async def relay() -> None:
        async for item in inbox:
            await in_thread(partial(listener, item))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(relay)
        yield emit
        nursery.cancel_scope.cancel()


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
