"""The clock that times leases. It cannot be set back, and it counts system suspend."""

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


class Clock:
    """A client's clock. Only the test double's is ever ahead."""

    ahead = 0.0

    def now(self) -> float:
        return now() + self.ahead
