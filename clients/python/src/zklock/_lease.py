"""A held lock, as the program sees it."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from . import _clock
from ._awaiting import AsyncDriver
from ._blocking import BlockingDriver
from ._closing import Closing
from ._endings import End, Ending, shorten
from ._errors import ZklockError
from ._keeper import Keeper
from ._models import Grant, RecordedHold
from ._terms import Duration


class BaseLease:
    """What Lease and AsyncLease have in common. It may be used from any thread."""

    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper

    @property
    def name(self) -> str:
        """The name that was granted, which with `or_` may be any. With `also`, grant.names has them all."""
        return self._keeper.name

    @property
    def token(self) -> int:
        """The fencing token."""
        return self._keeper.token

    @property
    def slot(self) -> int | None:
        """With max_holders, a number from 0 that no other live holder has."""
        return self._keeper.first.slot

    @property
    def previous(self) -> RecordedHold | None:
        """For an exclusive hold with history, the lock's last recorded hold, if it has one."""
        return self._keeper.first.previous

    @property
    def grant(self) -> Grant:
        """The latest grant or renewal that counted."""
        return self._keeper.grant

    def remaining(self) -> float:
        """Return the seconds until the deadline. The lease counts as lost its stop margin earlier."""
        return self._keeper.remaining()

    def check(self) -> None:
        """Raise LeaseLostError if the work must stop. It reads the clock, so it is right after a pause."""
        self._keeper.check()

    def __repr__(self) -> str:
        return f"<zklock.{type(self).__name__} {self.name!r} token={self.token}>"

    def _stop_renewing(self, end: End, reason: str) -> Closing:
        """Return the lease's one release, which has the ending of the first call."""
        keeper = self._keeper
        if not keeper.closings:
            keeper.closings.append(Closing(keeper, Ending(end, shorten(reason))))
        keeper.end("outlived" if keeper.reentries else "released")
        return keeper.closings[0]


class Lease(BaseLease):
    """A lease that renews itself until it is released or lost."""

    lost: threading.Event
    """This is set when the work must stop."""

    def __init__(self, keeper: Keeper, driver: BlockingDriver) -> None:
        super().__init__(keeper)
        self._driver = driver
        self.lost = _Lost(keeper)

    def lengthen(self, ttl: Duration) -> None:
        """Raise the TTL, unless it is that long already. The stop margin stays."""
        self._driver.run(self._keeper.lengthen(ttl))

    def release(self, *, end: End = "released", reason: str = "") -> None:
        """Stop renewing and free the lock. Call it once the work has stopped, also after a loss.

        Give end="failed" unless the work finished. A lost lease is never recorded as "released",
        and only that end is followed by a keep. The reason is cut to 255 bytes.

        It raises LeaseLostError if the lock was not safely held until now. Further calls end as the
        first did. In a forked child it does nothing.
        """
        if self._keeper.is_inherited():
            return
        closing = self._stop_renewing(end, reason)
        try:
            self._driver.run(closing.run())
        except ZklockError:
            raise
        except BaseException:
            self._driver.run(closing.run_briefly())
            raise


class AsyncLease(BaseLease):
    """A lease that renews itself until it is released or lost. A dropped one ends with its event loop."""

    lost: asyncio.Event
    """This is set when the work must stop."""

    def __init__(self, keeper: Keeper, driver: AsyncDriver) -> None:
        super().__init__(keeper)
        self._driver = driver
        self.lost = _AsyncLost(keeper)

    async def lengthen(self, ttl: Duration) -> None:
        """See Lease.lengthen."""
        await self._driver.run(self._keeper.lengthen(ttl))

    async def release(self, *, end: End = "released", reason: str = "") -> None:
        """See Lease.release. The release goes on if the caller is cancelled."""
        if not self._keeper.is_inherited():
            await self._driver.run_to_the_end(self._stop_renewing(end, reason).run())


def call_on_loss(keeper: Keeper, callback: Callable[[], object]) -> Callable[[], None]:
    """Have the running loop make a call, at least once, when the lease is lost. Return what undoes that."""
    loop = asyncio.get_running_loop()

    def listener() -> None:
        with suppress(RuntimeError):  # The loop is closed.
            loop.call_soon_threadsafe(callback)

    keeper.on_loss.append(listener)
    if keeper.is_lost():
        listener()
    return lambda: keeper.on_loss.remove(listener)


class _Lost(threading.Event):
    """An event whose waiters read the clock themselves, so they depend on no other thread to wake them."""

    def __init__(self, keeper: Keeper) -> None:
        super().__init__()
        self._keeper = keeper

    def is_set(self) -> bool:
        return super().is_set() or self._keeper.is_lost()

    def wait(self, timeout: float | None = None) -> bool:
        ends = time.monotonic() + (math.inf if timeout is None else timeout)
        while not self.is_set():
            nap = min(_clock.CHECK_EVERY, ends - time.monotonic())
            if nap <= 0:
                return False
            if not self._keeper.end_reason():
                nap = min(nap, self._keeper.stops_at - self._keeper.replicas.clock.now())
            time.sleep(max(0.0, nap))
        return True


class _AsyncLost(asyncio.Event):
    """An event that reads the clock, so that it is right before the loop has run again.

    It belongs to no loop, since a lease may outlive the one that took it.
    """

    def __init__(self, keeper: Keeper) -> None:
        super().__init__()
        self._keeper = keeper
        self._wake_ups: list[asyncio.Event] = []

    def set(self) -> None:
        super().set()
        for wake_up in self._wake_ups:
            wake_up.set()

    def is_set(self) -> bool:
        return super().is_set() or self._keeper.is_lost()

    async def wait(self) -> Literal[True]:
        if self.is_set():
            return True
        wake_up = asyncio.Event()
        self._wake_ups.append(wake_up)
        stop_listening = call_on_loss(self._keeper, wake_up.set)
        try:
            return await wake_up.wait()
        finally:
            stop_listening()
            self._wake_ups.remove(wake_up)
