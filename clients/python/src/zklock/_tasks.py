"""Starting and stopping the client's own asyncio tasks."""

import asyncio
from collections.abc import Coroutine
from typing import TypeVar

T = TypeVar("T")

# A cancelled caller waits this long for a clean-up that is under way.
_GRACE = 3.0

# An event loop keeps only weak references to its tasks.
_running: set[asyncio.Task[object]] = set()


def spawn(work: Coroutine[object, object, T]) -> asyncio.Task[T]:
    """Start a task whose outcome may be ignored."""
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_forget)
    return task


def _forget(task: asyncio.Task[object]) -> None:
    _running.discard(task)
    if not task.cancelled():
        task.exception()  # Asyncio logs an exception that nobody has looked at.


async def finish(task: asyncio.Task[T]) -> T:
    """Await a task that goes on even if the caller is cancelled."""
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        await asyncio.wait([task], timeout=_GRACE)
        raise
    return task.result()
