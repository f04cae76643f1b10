"""The clock that times leases. It cannot be set back, and it counts system suspend."""

import asyncio
import sys
import time

# Timers stand still during suspend, so a holder looks at the clock this often.
CHECK_EVERY = 0.25


def now() -> float:
    """Return the seconds since some fixed moment."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    elif sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC_RAW)
    else:
        return time.monotonic()


class Alarm:
    """Sleeps that count suspend. One timer looks at the clock for all the sleepers of an event loop."""

    def __init__(self) -> None:
        self._sleepers: dict[asyncio.Future[None], float] = {}
        self._ticking = False

    async def sleep(self, seconds: float) -> None:
        woken: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._sleepers[woken] = now() + seconds
        if not self._ticking:
            self._tick()
        try:
            await asyncio.wait([woken], timeout=seconds)
        finally:
            self._sleepers.pop(woken, None)

    def _tick(self) -> None:
        moment = now()
        for woken in [woken for woken, end in self._sleepers.items() if end <= moment]:
            del self._sleepers[woken]
            woken.set_result(None)
        self._ticking = bool(self._sleepers)
        if self._ticking:
            asyncio.get_running_loop().call_later(CHECK_EVERY, self._tick)
