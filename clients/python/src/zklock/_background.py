"""The one thread, with its event loop, on which all the blocking clients of a process do their work."""

import asyncio
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from ._tasks import spawn

P = ParamSpec("P")
T = TypeVar("T")

_MAX_LOOKUPS = 4

_starting = threading.Lock()
# Each process has its own loop. A forked child keeps its parent's here and never touches it: if that
# were collected, its clean-up would shut down sockets that the parent still uses.
_loops: list[asyncio.AbstractEventLoop] = []
_loop: asyncio.AbstractEventLoop | None = None


def run(work: Coroutine[object, object, T], undo: Callable[[T], Awaitable[object]] | None = None) -> T:
    """Run a coroutine in the background, and wait for its result.

    If the wait is interrupted, as by Ctrl-C, the coroutine is cancelled and gets to clean up. Should
    it have succeeded in that instant, its result goes to `undo`.
    """
    loop = _running_loop()
    ended: Future[asyncio.Task[T]] = Future()
    task: asyncio.Task[T] | None = None

    def start() -> None:
        nonlocal task
        task = spawn(work)
        task.add_done_callback(ended.set_result)

    async def take_back() -> None:
        if task is None:
            work.close()
            return
        task.cancel()
        await asyncio.wait([task])
        if undo and not task.cancelled() and not task.exception():
            await asyncio.gather(undo(task.result()), return_exceptions=True)

    try:
        loop.call_soon_threadsafe(start)
        done = ended.result()
    except BaseException:
        asyncio.run_coroutine_threadsafe(take_back(), loop).result()
        raise
    return done.result()


def _running_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            loop = asyncio.new_event_loop()
            loop.set_default_executor(_Lookups())
            _loops.append(loop)
            threading.Thread(target=loop.run_forever, name="zklock", daemon=True).start()
            _loop = loop
        return _loop


def _start_afresh() -> None:
    global _loop, _starting
    _loop, _starting = None, threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_start_afresh)


class _Lookups(ThreadPoolExecutor):
    """Runs the loop's look-ups of host names on a few daemon threads.

    The standard executor refuses work once the main thread has returned, though other threads may
    hold locks for long after that.
    """

    def __init__(self) -> None:
        super().__init__()
        self._mutex = threading.Lock()
        self._jobs: list[Callable[[], None]] = []
        self._workers = 0

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        outcome: Future[T] = Future()

        def job() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(function(*args, **kwargs))
                except Exception as error:
                    outcome.set_exception(error)

        with self._mutex:
            self._jobs.append(job)
            if self._workers < _MAX_LOOKUPS:
                threading.Thread(target=self._work, name="zklock-lookup", daemon=True).start()
                self._workers += 1
        return outcome

    def _work(self) -> None:
        while True:
            with self._mutex:
                if not self._jobs:
                    self._workers -= 1
                    return
                job = self._jobs.pop(0)
            job()
