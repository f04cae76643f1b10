"""How many connections the client allows itself, so that the program keeps most of its descriptors."""

import sys

if sys.platform != "win32":
    import resource

_PLENTY = 1 << 20


def _limit() -> int:
    if sys.platform == "win32":
        return _PLENTY
    else:
        soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        return _PLENTY if soft == resource.RLIM_INFINITY else soft


def for_waits() -> int:
    """Return the size of each of the two groups of waiters that may have a request open."""
    return max(1, _limit() // 4)


def for_short_requests() -> int:
    """Return how many requests of one method may be open on a replica, and how many connections idle."""
    return max(2, min(64, _limit() // 16))
