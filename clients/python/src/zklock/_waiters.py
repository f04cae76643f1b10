"""Which of a process's waiters may have a request open, when there are too many for its descriptors.

Two groups may: those that came first, and the first for each lock. The others move up in order of arrival.
"""

import math
import os
import sys
import time
from collections.abc import Hashable
from typing import NamedTuple

from . import _descriptors

_RANKING_LASTS = 0.1


class _Ranking(NamedTuple):
    made: float
    admitted: set[object]
    firsts: set[object]


# This maps each waiter to what it waits for, in order of arrival.
waiting: dict[object, Hashable] = {}
_ranking = _Ranking(-math.inf, set(), set())

if sys.platform != "win32":
    os.register_at_fork(after_in_child=waiting.clear)


def is_admitted(waiter: object) -> bool:
    return len(waiting) <= _descriptors.for_waits() or waiter in _rank().admitted


def is_first(waiter: object) -> bool:
    """Tell whether no earlier waiter of this process wants the same."""
    return waiter in _rank().firsts


def pause() -> float:
    """Return how long one that is not admitted sleeps. Together they wake at most 2,000 times a second."""
    return max(0.25, len(waiting) / 2000)


def _rank() -> _Ranking:
    global _ranking
    if time.monotonic() - _ranking.made > _RANKING_LASTS:
        everybody = waiting.copy()
        first_for: dict[Hashable, object] = {}
        for waiter, wanted in everybody.items():
            first_for.setdefault(wanted, waiter)
        firsts = list(first_for.values())
        room = _descriptors.for_waits()
        _ranking = _Ranking(time.monotonic(), {*list(everybody)[:room], *firsts[:room]}, set(firsts))
    return _ranking
