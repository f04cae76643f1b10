"""Stopping an `async with` block whose lease is lost."""

import asyncio
import sys
from types import FrameType

from . import _generators
from ._keeper import Keeper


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
        self._fired = self._task.cancel()

    def end(self) -> bool:
        """Disarm, and tell whether the task was cancelled by us alone. Python 3.10 cannot see others."""
        self._armed = False
        if self._generator:
            _generators.forget(self._generator)
            self._generator = None
        if sys.version_info >= (3, 11):
            return self._fired and self._task.uncancel() <= self._earlier_requests
        else:
            return self._fired

    def came_from_outside(self) -> bool:
        """After end, tell whether somebody else has cancelled the task too. Python 3.10 cannot see that."""
        if sys.version_info >= (3, 11):
            return self._task.cancelling() > self._earlier_requests
        else:
            return False

    def _follow(self, task: asyncio.Task[object]) -> None:
        self._task = task
        if sys.version_info >= (3, 11):
            self._earlier_requests = task.cancelling()
