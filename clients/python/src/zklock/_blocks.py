"""What `with` and `async with` on a hold have in common."""

import functools
import logging
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import TypeVar, cast

from . import _nesting
from ._core import Core
from ._errors import LeaseLostError, ZklockError
from ._keeper import Keeper
from ._lease import BaseLease
from ._terms import Terms

F = TypeVar("F", bound=Callable[..., object])

_log = logging.getLogger("zklock")
_current: ContextVar[BaseLease] = ContextVar("zklock lease")


def current_lease() -> BaseLease:
    """Return the lease of the innermost running function that is decorated with hold()."""
    try:
        return _current.get()
    except LookupError:
        raise LookupError("no function that is decorated with hold() is running here") from None


@contextmanager
def as_current(lease: BaseLease) -> Iterator[None]:
    previous = _current.set(lease)
    try:
        yield
    finally:
        _current.reset(previous)


class BaseHold:
    def __init__(self, core: Callable[[], Core], terms: Terms) -> None:
        # A decorator outlives its client's core, when the test double stands in.
        self._core = core
        self._terms = terms
        self._entered = False
        self._is_reentry = False
        # One of these is alive for as long as a with statement runs the block. See `tracked`.
        self._signs: list[weakref.ref[object]] = []

    def _begin(self) -> Keeper | None:
        """Return the enclosing lease if this is a re-entry, and None if the lock must be taken."""
        if self._entered:
            raise RuntimeError("this hold() has been entered already; call hold() anew for each block")
        self._entered = True
        replicas = self._core().replicas
        if self._terms.reentrant and (keeper := _nesting.to_reenter(replicas, self._terms)):
            keeper.check()
            self._is_reentry = True
            keeper.reentries += 1
            return keeper
        return None

    def _end_reentry(self, keeper: Keeper, raised: BaseException | None) -> None:
        keeper.reentries -= 1
        if raised is None and not keeper.is_inherited():
            keeper.check()

    def _tie_to_block(self, caller: FrameType, lease: BaseLease) -> None:
        """Have the lease renewed only while the block lasts or, under an ExitStack, while it is in use."""
        signs = self._signs
        if not any(sign() for sign in signs):
            signs.append(weakref.ref(lease))
        lease._keeper.anchor = lambda: any(sign() for sign in signs)
        _nesting.note_entry(lease._keeper, caller)


class _TrackedExit:
    def __init__(self, method: Callable[..., object]) -> None:
        self._method = method

    def __get__(self, hold: BaseHold | None, kind: type | None = None) -> Callable[..., object]:
        if hold is None:
            return self._method
        bound = functools.partial(self._call, hold)
        hold._signs.append(weakref.ref(bound))
        return bound

    def _call(self, hold: BaseHold, *raised: object) -> object:
        result = self._method(hold, *raised)
        if result is not None:  # `async with` now lets go of the method, and keeps its coroutine instead.
            hold._signs.append(weakref.ref(result))
        return result


def tracked(exit_method: F) -> F:
    """Let a hold find out that its block is over, even if its exit method never got to run.

    A signal handler can raise just after the entry or just before the exit, where no `try` reaches.
    But a with statement looks the exit method up first, and has the only reference to the result
    until the block is over. So a weak reference to that result says whether the block still runs.
    """
    return cast(F, _TrackedExit(exit_method))


@contextmanager
def leaving(lease: BaseLease, raised: BaseException | None) -> Iterator[None]:
    """Decide what comes of the release at the end of a block. The block's own exception always wins."""
    try:
        yield
    except LeaseLostError as lost:
        if raised is None:
            raise
        if not isinstance(raised, LeaseLostError):
            _log.warning("%s; the block also raised %s", lost, type(raised).__name__)
    except ZklockError as error:
        if raised is None and lease._keeper.closings[0].keeps:
            raise
        # The work is done, so this is no failure of the block.
        _log.warning("the lease on %r was not released, and will expire: %s", lease.name, error)
