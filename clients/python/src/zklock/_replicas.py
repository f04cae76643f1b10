"""Single attempts on the replicas of a service, and the choice of which to try first."""

import json
import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ._clock import Clock
from ._errors import SilenceError, UnavailableError, ZklockError, refusal
from ._models import MALFORMED, Grant, Json, parse_grant
from ._plans import Answer, Plan, Request, Send
from ._pool import Pool
from ._settings import Settings

T = TypeVar("T")

# A wait of at most so many TTLs keeps the margin that is taken from it under a quarter of the TTL.
_SLICE_TTLS = 240


class Replicas:
    """The replicas of one service, as one client sees them. They are numbered from 0."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.settings = settings
        self.clock = clock
        self.count = len(settings.urls)
        self.current = 0
        # The schedule of renewals keeps this up to date.
        self.has_leases = False
        self._pools = [Pool(settings, index) for index in range(self.count)]
        self._probed = [-math.inf] * self.count
        self._found_frozen = [-math.inf] * self.count
        self._redialed = -math.inf

    def after(self, replica: int) -> int:
        return (replica + 1) % self.count

    def leave(self, replica: int) -> int:
        """Move on from a replica, unless another call has done so already, and return the next."""
        if self.current == replica:
            self.current = self.after(replica)
        return self.after(replica)

    def redial(self, sent: float) -> None:
        """Make the next request open a new connection, because one that was sent then has met silence.

        Whatever swallowed it, such as a firewall that lost its state, has probably taken the idle
        connections too.
        """
        if sent >= self._redialed:
            self._redialed = self.clock.now()
            self.close()

    def close(self) -> None:
        for pool in self._pools:
            pool.close_idle()

    def longest_wait(self, ttl: float) -> float:
        """Return how long one request for a lock may wait."""
        return min(self.settings.wait_slice, ttl * _SLICE_TTLS)

    def fetch(self, replica: int, request: Request, timeout: float, parse: Callable[[Json], T]) -> Plan[T]:
        answer = yield from self.send(replica, request, timeout)
        return self.decode(replica, answer, parse)

    def fetch_grant(self, replica: int, request: Request, timeout: float) -> Plan[Grant]:
        answer = yield from self.send(replica, request, timeout)
        return self.decode(replica, answer, lambda data: parse_grant(data, answer.sent, self.clock))

    def send(self, replica: int, request: Request, timeout: float) -> Plan[Answer]:
        """Make one attempt, and return its answer if that is a success."""
        answer = yield from self.exchange(replica, request, timeout)
        if answer.status != request.success:
            raise refusal(self.settings.urls[replica], answer.status, answer.retry_after, answer.body)
        return answer

    def exchange(self, replica: int, request: Request, timeout: float) -> Plan[Answer]:
        started = self.clock.now()
        is_frozen = None
        if request.wait > timeout and self.count > 1:
            is_frozen = partial(self._is_frozen, replica, timeout, started)
        # Renewals and releases get the last idle connection, so they work with no descriptor left.
        leaves_one_idle = self.has_leases and not request.is_for_a_lease
        try:
            answer = yield Send(self._pools[replica], request, timeout, leaves_one_idle, is_frozen)
        except SilenceError:
            self.redial(started)
            raise
        assert answer is not None
        return answer

    def decode(self, replica: int, answer: Answer, parse: Callable[[Json], T]) -> T:
        """Keep some other server's 200 from passing for a grant or a free lock."""
        try:
            return parse(json.loads(answer.body))
        except MALFORMED as error:
            url = self.settings.urls[replica]
            raise UnavailableError(f"the answer from {url} is not zklock's; check the URL") from error

    def _is_frozen(self, replica: int, timeout: float, since: float) -> Plan[bool]:
        """Tell a frozen replica from one that has nothing to say yet. Waits share a recent probe."""
        if self._found_frozen[replica] < since and self.clock.now() - self._probed[replica] > timeout / 2:
            self._probed[replica] = self.clock.now()
            try:
                yield from self.send(replica, Request("GET", "/healthz"), timeout)
            except SilenceError:
                self._found_frozen[replica] = self.clock.now()
            except ZklockError:
                pass
        return self._found_frozen[replica] >= since
