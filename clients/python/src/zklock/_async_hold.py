"""Holding a lock for an `async with` block, or for each call of an async function."""

import asyncio
import functools
import inspect
import sys
import weakref
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

from . import _nesting
from ._awaiting import AsyncDriver
from ._blocks import BaseHold, as_current, leaving, tracked
from ._core import Core, Taking
from ._interruption import Interruption
from ._lease import AsyncLease, call_on_loss
from ._templates import Template
from ._terms import Terms

P = ParamSpec("P")
T = TypeVar("T")


async def take(core: Core, driver: AsyncDriver, terms: Terms) -> AsyncLease:
    """Get a lease, and leave nothing behind if that is cancelled."""
    _nesting.refuse_deadlock(core.replicas, terms)
    loop = asyncio.get_running_loop()
    taking = Taking(core, terms)
    try:
        keeper = await driver.run(taking.run())
        lease = AsyncLease(keeper, driver)
        in_use = weakref.ref(lease)
        keeper.anchor = lambda: not taking.failed and (not loop.is_closed() or in_use())
        return lease
    except BaseException as error:
        taking.failed = True
        if not isinstance(error, GeneratorExit):
            await driver.run_to_the_end(taking.undo(error))
        raise


class AsyncHold(BaseHold):
    """What AsyncClient.hold returns: an async context manager for one block, or a decorator."""

    def __init__(self, core: Callable[[], Core], driver: AsyncDriver, terms: Terms) -> None:
        super().__init__(core, terms)
        self._driver = driver

    async def __aenter__(self) -> AsyncLease:
        self._interruption = Interruption(sys._getframe(1))
        if enclosing := self._begin():
            self._lease = AsyncLease(enclosing, self._driver)
        else:
            self._lease = await take(self._core(), self._driver, self._terms)
            self._tie_to_block(sys._getframe(1), self._lease)
            self._lease._keeper.loop = asyncio.get_running_loop()
        keeper = self._lease._keeper
        self._stop_listening = call_on_loss(keeper, functools.partial(self._interruption.fire, keeper))
        return self._lease

    @tracked
    async def __aexit__(self, kind: object, raised: BaseException | None, traceback: object) -> None:
        self._stop_listening()
        was_interrupted = self._interruption.end(raised)
        if was_interrupted:
            raised = None  # The cancellation was ours, so a LeaseLostError takes its place.
        if self._is_reentry:
            self._end_reentry(self._lease._keeper, raised)
            return
        with leaving(self._lease, raised):
            if raised is not None:
                await self._lease.release(end="failed", reason=type(raised).__name__)
            elif self._interruption.came_from_outside():
                # The block swallowed a cancellation, and may have returned half way.
                await self._lease.release(end="failed", reason="CancelledError")
            else:
                await self._lease.release()
        if was_interrupted:
            self._lease.check()  # The release has raised nothing if it was made inside a re-entry.

    def __call__(self, function: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
        if not inspect.iscoroutinefunction(function):
            raise TypeError("AsyncClient.hold decorates async functions only; use Client for a plain one")
        template = Template(self._terms, function)

        @functools.wraps(function)
        async def locked(*args: P.args, **kwargs: P.kwargs) -> T:
            async with AsyncHold(self._core, self._driver, template.fill(args, kwargs)) as lease:
                with as_current(lease):
                    result: T = await function(*args, **kwargs)
                    return result

        return locked
