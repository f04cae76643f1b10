"""Stopping an `async with` block whose lease is lost."""

import asyncio
import sys
from types import FrameType

from . import _generators
from ._keeper import Keeper

# Before Python 3.13, a TaskGroup whose child fails can leave its own cancellation in the task's count.
_COUNT_IS_EXACT = sys.version_info >= (3, 13)


class Interruption:
    """Cancels the task that runs a block, and tells that apart from a cancellation by somebody else."""

    def __init__(self, caller: FrameType) -> None:
        task = asyncio.current_task()
        if task is None:
            raise RuntimeError("AsyncClient.hold must be used inside an asyncio task")
        self._follow(task)
        self._generator = _generators.generator_with_the_block(caller)
        self._armed = True
        self._fired = False
        self._message = ""
        self._requests_at_firing = 0

    def fire(self, keeper: Keeper) -> None:
        if not self._armed:
            return
        self._armed = False
        if self._generator:
            task = _generators.task_inside(self._generator)
            if task is None:
                # A cancellation would strike the consumer, outside the block, and could end it in silence.
                _generators.call_on_resuming(self._generator, keeper.check)
                return
            if task is not self._task:
                self._follow(task)
        if self._task in keeper.cancelled_tasks:  # This is a re-entry, and an outer block has done it.
            return
        keeper.cancelled_tasks.append(self._task)
        self._message = str(keeper.error())
        self._requests_at_firing = _requests(self._task)
        self._fired = self._task.cancel(self._message)

    def end(self, raised: BaseException | None) -> bool:
        """Disarm, and tell whether the block raised a cancellation that is ours alone."""
        self._armed = False
        if self._generator:
            _generators.forget(self._generator)
            self._generator = None
        if not self._fired:
            return False
        if sys.version_info >= (3, 11):
            self._task.uncancel()
        if not isinstance(raised, asyncio.CancelledError):
            return False
        if _requests(self._task) <= self._earlier_requests:
            return True
        if _COUNT_IS_EXACT or _requests(self._task) > self._requests_at_firing:
            return False
        # A real cancellation before ours would have been raised in its place, or be its context.
        return raised.args == (self._message,) and not isinstance(raised.__context__, asyncio.CancelledError)

    def came_from_outside(self) -> bool:
        """After end, tell whether somebody else has certainly cancelled the task too."""
        return _COUNT_IS_EXACT and _requests(self._task) > self._earlier_requests

    def _follow(self, task: asyncio.Task[object]) -> None:
        self._task = task
        self._earlier_requests = _requests(task)


def _requests(task: asyncio.Task[object]) -> int:
    """Return the task's count of cancellations. Python 3.10 keeps none."""
    if sys.version_info >= (3, 11):
        return task.cancelling()
    else:
        return 0
