"""The standard library as it was before gevent patched it.

Renewals run on real threads even then, so that a greenlet that computes or blocks costs no lease.
"""

import sys
from types import ModuleType
from typing import TypeVar, cast

T = TypeVar("T")


def unpatched(module: ModuleType, name: str, current: T) -> T:
    """Return the original of `current`, which is the module's attribute of that name."""
    monkey = sys.modules.get("gevent.monkey")
    return cast(T, monkey.get_original(module.__name__, name)) if monkey else current
