"""The double's locks: who holds, who waits, and whose turn it is."""

import _thread
import itertools
import math
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from .._clock import Clock
from .._unpatched import unpatched
from ._checks import Claim

RENEW_AFTER = 0.3
_MAX_HISTORY = 1000


@dataclass(eq=False)
class Hold:
    claim: Claim
    names: tuple[str, ...]
    token: int
    slot: int | None
    previous: "Hold | None"
    ttl: float
    acquired: float
    renewed: float
    expires: float = math.inf
    """The lease starts when its waiter wakes, so that a jump of the clock cannot pass it by."""
    is_occupant: bool = False
    revoked: bool = False
    finished: bool = False
    end: str = ""
    ended: float = math.inf
    end_reason: str = ""
    cleared: float | None = None
    clear_reason: str = ""

    def restart(self, moment: float) -> None:
        self.renewed = moment
        self.expires = moment + self.ttl


@dataclass(eq=False)
class Place:
    claim: Claim
    since: float
    deadline: float
    hold: Hold | None = None


class Locks:
    """Use it only inside `now`."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.holds: dict[int, Hold] = {}
        # This is in the order of service, and is one queue for all names.
        self.queue: list[Place] = []
        self.blocks: dict[str, Hold] = {}
        self.history: dict[str, deque[Hold]] = defaultdict(lambda: deque(maxlen=_MAX_HISTORY))
        self._tokens = itertools.count(1)
        self._moment = clock.now()
        self._mutex = unpatched(_thread, "RLock", _thread.RLock)()

    @contextmanager
    def now(self) -> Iterator[float]:
        """Bring the locks up to the present, and keep other threads out. At exit, none of those runs."""
        with nullcontext() if sys.is_finalizing() else self._mutex:
            self._catch_up(self.clock.now())
            yield self._moment

    def holders(self, name: str) -> list[Hold]:
        return [hold for hold in self.holds.values() if name in hold.names]

    def waiters(self, name: str) -> list[Place]:
        return [place for place in self.queue if name in place.claim.names]

    def join(self, claim: Claim, wait: float) -> Place:
        place = Place(claim, self._moment, self._moment + wait)
        self.queue.append(place)
        self.queue.sort(key=lambda each: -each.claim.priority)
        self._serve()
        if not wait:
            self.leave(place)
        return place

    def leave(self, place: Place) -> None:
        if place in self.queue:
            self.queue.remove(place)
            self._serve()

    def end(self, hold: Hold, end: str, reason: str = "") -> None:
        """Free a hold's locks. One that was kept has its end already."""
        del self.holds[hold.token]
        if not hold.finished:
            self._record_end(hold, end, reason)
            block_on = hold.claim.block_on
            if (block_on and end == "expired") or (block_on == "failure" and end == "failed"):
                self.blocks.update(dict.fromkeys(hold.names, hold))
        self._serve()

    def keep(self, hold: Hold, seconds: float, reason: str) -> None:
        if not hold.finished:
            self._record_end(hold, "released", reason)
            hold.finished = True
            hold.ttl = seconds
            hold.restart(self._moment)

    def clear(self, hold: Hold, reason: str) -> None:
        hold.cleared = self._moment
        hold.clear_reason = reason
        for name in hold.names:
            del self.blocks[name]
        self._serve()

    def _record_end(self, hold: Hold, end: str, reason: str) -> None:
        hold.end = end
        hold.ended = self._moment
        hold.end_reason = reason
        hold.previous = None

    def _catch_up(self, now: float) -> None:
        """Play expiries and the ends of waits in their order."""
        while True:
            hold = min(self.holds.values(), key=lambda each: each.expires, default=None)
            place = min(self.queue, key=lambda each: each.deadline, default=None)
            expiry = hold.expires if hold else math.inf
            deadline = place.deadline if place else math.inf
            self._moment = min(expiry, deadline, now)
            if hold and expiry == self._moment:
                self.end(hold, "expired")
            elif place and deadline == self._moment:
                self.leave(place)
            else:
                return

    def _serve(self) -> None:
        ahead: list[Claim] = []
        for place in list(self.queue):
            claim = place.claim
            free = (names for names in claim.choices if all(self._has_room(n, claim, ahead) for n in names))
            if names := next(free, None):
                self.queue.remove(place)
                place.hold = self._grant(claim, names)
            else:
                ahead.append(claim)

    def _has_room(self, name: str, claim: Claim, ahead: list[Claim]) -> bool:
        """Tell whether a claim fits beside the holders, and all who wait ahead of it."""
        if name in self.blocks:
            return False
        others = [hold.claim for hold in self.holders(name)] + [each for each in ahead if name in each.names]
        return not others or all(
            each.mode == "shared" and len(others) < (each.max_holders or math.inf)
            for each in (claim, *others)
        )

    def _grant(self, claim: Claim, names: tuple[str, ...]) -> Hold:
        slot = None
        if claim.max_holders:
            taken = {hold.slot for hold in self.holders(names[0])}
            slot = next(number for number in itertools.count() if number not in taken)
        previous = None
        if claim.history and claim.mode == "exclusive":
            previous = next(iter(self.history[names[0]]), None)
        hold = Hold(claim, names, next(self._tokens), slot, previous, claim.ttl, self._moment, self._moment)
        self.holds[hold.token] = hold
        if claim.history:
            for name in names:
                self.history[name].appendleft(hold)
        return hold
