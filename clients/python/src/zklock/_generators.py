"""Finding and reaching a block that is inside a generator.

In an async one, such a block belongs to no task. Any task may resume it, and at a `yield` none is inside
it. Python has no plain way to raise an exception there later, so this uses the hook that debuggers use.
"""

import asyncio
import contextlib
import gc
import inspect
import sys
import threading
from collections.abc import Callable
from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import TraceFunction

# These built-in awaitables step a generator, and have no attribute that names it.
_STEPPERS = ("async_generator_asend", "async_generator_athrow", "anext_awaitable", "coroutine_wrapper")
# Functions with these names enter a block for their caller.
_WRAPPERS = ("__enter__", "__aenter__", "<genexpr>")


class _Pending(threading.local):
    """The calls to make in this thread's generators."""

    def __init__(self) -> None:
        self.calls: dict[FrameType, Callable[[], None]] = {}


_pending = _Pending()


def generator_with_the_block(caller: FrameType) -> FrameType | None:
    """Return the frame of the with statement, past any wrapping context managers, if it is a generator's."""
    frame: FrameType | None = caller
    while frame:
        is_generator = frame.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR)
        is_wrapper = frame.f_code.co_name in _WRAPPERS or _is_contextlib(frame)
        if not is_wrapper and not (is_generator and _is_contextlib(frame.f_back)):
            return frame if is_generator else None
        frame = frame.f_back
    return None


def is_running(frame_id: int) -> bool:
    """Tell whether the frame with this id is among our callers."""
    frame: FrameType | None = sys._getframe()
    while frame and id(frame) != frame_id:
        frame = frame.f_back
    return frame is not None


def task_inside(generator: FrameType) -> asyncio.Task[object] | None:
    """Return the task that is awaiting something inside the generator, unless that is at a `yield`."""
    return next((task for task in asyncio.all_tasks() if _runs_through(task.get_coro(), generator)), None)


def call_on_resuming(generator: FrameType, call: Callable[[], None]) -> None:
    """Make a call inside the generator when it goes on. Under a debugger or a coverage tool, do nothing."""
    if sys.gettrace() in (None, _on_call):
        _pending.calls[generator] = call
        generator.f_trace_opcodes = True
        generator.f_trace = _on_step
        sys.settrace(_on_call)


def forget(generator: FrameType) -> None:
    _pending.calls.pop(generator, None)
    if _pending.calls and sys.gettrace() is None:
        sys.settrace(_on_call)  # Python removes a hook that has raised.
    elif not _pending.calls and sys.gettrace() is _on_call:
        sys.settrace(None)


def _on_call(frame: FrameType, event: str, argument: object) -> "TraceFunction | None":
    return _on_step if frame in _pending.calls else None


def _on_step(frame: FrameType, event: str, argument: object) -> None:
    call = _pending.calls.pop(frame, None)
    if call and event in ("opcode", "line"):  # Otherwise the generator is being closed.
        call()


def _is_contextlib(frame: FrameType | None) -> bool:
    return frame is not None and frame.f_globals is vars(contextlib)


def _runs_through(awaitable: object, generator: FrameType) -> bool:
    while True:
        if isinstance(awaitable, AsyncGeneratorType):
            if awaitable.ag_frame is generator:
                return True
            awaitable = awaitable.ag_await
        elif isinstance(awaitable, CoroutineType):
            awaitable = awaitable.cr_await
        elif isinstance(awaitable, GeneratorType):
            if awaitable.gi_frame is generator:
                return True
            awaitable = awaitable.gi_yieldfrom
        elif type(awaitable).__name__ in _STEPPERS:
            awaitable = gc.get_referents(awaitable)[0]
        else:
            return False
