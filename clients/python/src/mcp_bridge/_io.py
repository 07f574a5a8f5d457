"""All that differs between blocking and asyncio.

The client's logic is written once, as coroutines over `IO`. Those of `BlockingIO` never suspend,
so `run` takes them to their end with no event loop.
"""

import asyncio
import inspect
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, TypeVar, cast

import httpx

from ._worker import Worker

T = TypeVar("T")
Work = Coroutine[Any, Any, T]
Undo = Callable[[T], Work[object]]

# How long, in seconds, an interrupted caller waits for its call to be cancelled.
GRACE = 5.0

_main_threads_worker = Worker()


class IO(Protocol):
    async def open(self, request: httpx.Request) -> httpx.Response: ...

    def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]: ...

    async def close(self, response: httpx.Response) -> None: ...

    async def sleep(self, seconds: float) -> None: ...

    async def clean_up(self, work: Work[object]) -> None:
        """Do work while an exception is on its way out, and let no failure replace that exception."""

    async def undoable(self, work: Work[T], undo: Undo[T]) -> T:
        """Do work. If the caller is interrupted, let it finish and undo it."""

    async def race(self, work: Awaitable[T], rival: Callable[[], Work[object]]) -> T | None:
        """Give the outcome of the work, or cancel it and give None if the rival ends first."""


def run(work: Work[T]) -> T:
    try:
        work.send(None)
    except StopIteration as done:
        return cast(T, done.value)
    work.close()
    raise TypeError("Bridge cannot wait for an async callback: use AsyncBridge")


async def resolved(value: T | Awaitable[T]) -> T:
    return cast(T, await value if inspect.isawaitable(value) else value)


class BlockingIO:
    def __init__(self, client: httpx.Client) -> None:
        self.client = client

    async def open(self, request: httpx.Request) -> httpx.Response:
        return self.client.send(request, stream=True)

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        for chunk in response.iter_bytes():
            yield chunk

    async def close(self, response: httpx.Response) -> None:
        response.close()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def clean_up(self, work: Work[object]) -> None:
        outcome: Future[object] = Future()
        with suppress(Exception):
            threading.Thread(target=_settle, args=(work, outcome), daemon=True).start()
            outcome.result(GRACE)

    async def undoable(self, work: Work[T], undo: Undo[T]) -> T:
        if threading.current_thread() is not threading.main_thread():
            return await work  # No signal can interrupt it.
        outcome: Future[T] = Future()

        async def finish_and_undo() -> None:
            await undo(outcome.result())

        try:
            # Signals reach only the main thread, so they cannot cut the work short in another.
            _main_threads_worker.submit(partial(_settle, work, outcome))
            return outcome.result()
        except BaseException:
            if not outcome.done():
                _main_threads_worker.retire()
            await self.clean_up(finish_and_undo())
            raise

    async def race(self, work: Awaitable[T], rival: Callable[[], Work[object]]) -> T | None:
        del rival  # Nothing can run beside blocking work.
        return await work


def _settle(work: Work[T], outcome: Future[T]) -> None:
    try:
        outcome.set_result(run(work))
    except BaseException as error:
        outcome.set_exception(error)


class AsyncIO:
    def __init__(self, client: httpx.AsyncClient) -> None:
        self.client = client
        self.cleaning: set[asyncio.Task[None]] = set()

    async def open(self, request: httpx.Request) -> httpx.Response:
        return await self.client.send(request, stream=True)

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        async for chunk in response.aiter_bytes():
            yield chunk

    async def close(self, response: httpx.Response) -> None:
        await response.aclose()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def clean_up(self, work: Work[object]) -> None:
        async def quietly() -> None:
            with suppress(Exception):
                await work

        # A task of its own survives a second cancellation.
        task = asyncio.create_task(quietly())
        self.cleaning.add(task)
        task.add_done_callback(self.cleaning.discard)
        await asyncio.wait([task], timeout=GRACE)

    async def undoable(self, work: Work[T], undo: Undo[T]) -> T:
        task = asyncio.create_task(work)

        async def finish_and_undo() -> None:
            await undo(await task)

        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            await self.clean_up(finish_and_undo())
            raise

    async def race(self, work: Awaitable[T], rival: Callable[[], Work[object]]) -> T | None:
        working, watching = asyncio.ensure_future(work), asyncio.create_task(rival())
        try:
            await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
            if working.done():
                return working.result()
            watching.result()
            return None
        finally:
            working.cancel()
            watching.cancel()
            await self.clean_up(resolved(asyncio.gather(working, watching, return_exceptions=True)))

    async def shut_down(self) -> None:
        if self.cleaning:
            await asyncio.wait(self.cleaning, timeout=GRACE)
        await self.client.aclose()
