"""Holding a lock for a `with` block, or for each call of a function."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from . import _nesting
from ._blocking import BlockingDriver
from ._blocks import BaseHold, as_current, leaving, tracked
from ._core import Core, Taking
from ._lease import Lease
from ._templates import Template
from ._terms import Terms

P = ParamSpec("P")
T = TypeVar("T")

_RUNS_LATER = (
    "the lock would be released before the body of a generator or an async function runs; "
    "use a with block inside it, or AsyncClient for an async function"
)


def take(core: Core, driver: BlockingDriver, terms: Terms, prepare: Callable[[Lease], None] | None) -> Lease:
    """Get a lease, and leave nothing behind if that is interrupted."""
    _nesting.refuse_deadlock(core.replicas, terms)
    taking = Taking(core, terms)
    try:
        lease = Lease(driver.run(taking.run()), driver)
        if prepare:
            prepare(lease)
        return lease
    except BaseException as error:
        taking.failed = True
        driver.run(taking.undo(error))
        raise


class Hold(BaseHold):
    """What Client.hold returns: a context manager for one block, or a decorator."""

    def __init__(self, core: Callable[[], Core], driver: BlockingDriver, terms: Terms) -> None:
        super().__init__(core, terms)
        self._driver = driver

    def __enter__(self) -> Lease:
        if enclosing := self._begin():
            self._lease = Lease(enclosing, self._driver)
        else:
            tie = functools.partial(self._tie_to_block, sys._getframe(1))
            self._lease = take(self._core(), self._driver, self._terms, tie)
        return self._lease

    @tracked
    def __exit__(self, kind: object, raised: BaseException | None, traceback: object) -> None:
        if self._is_reentry:
            self._end_reentry(self._lease._keeper, raised)
            return
        with leaving(self._lease, raised):
            if raised is None:
                self._lease.release()
            else:
                self._lease.release(end="failed", reason=type(raised).__name__)

    def __call__(self, function: Callable[P, T]) -> Callable[P, T]:
        deferred = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
        if any(test(function) for test in deferred):
            raise TypeError(_RUNS_LATER)
        template = Template(self._terms, function)

        @functools.wraps(function)
        def locked(*args: P.args, **kwargs: P.kwargs) -> T:
            with Hold(self._core, self._driver, template.fill(args, kwargs)) as lease, as_current(lease):
                result = function(*args, **kwargs)
                if inspect.iscoroutine(result):  # Another decorator hid that the function is async.
                    result.close()
                    raise TypeError(_RUNS_LATER)
                return result

        return locked
