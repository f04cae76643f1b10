"""The pace of retries: round the replicas without a pause, and a pause between rounds."""

import math
import random
from collections.abc import Callable
from typing import TypeVar

from ._errors import OverQuotaError, UnavailableError, UntrustedError, ZklockError, caused_by
from ._plans import Pause, Plan
from ._replicas import Replicas

T = TypeVar("T")

# A longer pause during a wait could cost the place in the queue.
_MAX_RETRY_AFTER_IN_WAIT = 2.0

# This neither disturbs nor follows a seed that the program has set, and differs in a forked child.
_random = random.SystemRandom()


def backoff(rounds: int) -> float:
    """Return a random pause, so that clients that failed together do not return together."""
    most = 0.05 * (1 << min(rounds, 5))
    return _random.uniform(most / 2, most)


def clean_up_time(replicas: Replicas) -> float:
    """Return the time for a clean-up, which is enough to try a second replica."""
    return replicas.settings.attempt_timeout + 1


class Retrier:
    """Paces the attempts of one call, which together take at most `limit` seconds."""

    def __init__(self, replicas: Replicas, limit: float = math.inf) -> None:
        self._replicas = replicas
        self._now = replicas.clock.now
        self._ends = self._now() + limit
        self.replica = replicas.current
        self.reset()

    def reset(self) -> None:
        """Forget the failures so far."""
        self._failures = 0
        self._untrusted = 0
        self._first_failure = 0.0
        self._retry_after = 0.0  # This is the longest that a replica asked for in this round.
        # This has each replica's latest failure, if that was for a quota.
        self._over_quota: dict[int, OverQuotaError] = {}

    @property
    def over_quota(self) -> OverQuotaError | None:
        """A refusal for a quota that still stands. A replica that is down must not hide it."""
        return next(reversed(self._over_quota.values()), None)

    @property
    def timeout(self) -> float:
        """The time for the next attempt. It grows so that a service that is slow everywhere can answer."""
        growth = 1 << min(self._failures // self._replicas.count, 2)
        return max(0.0, min(self._replicas.settings.attempt_timeout * growth, self._ends - self._now()))

    def failed(self, cause: ZklockError, wait_left: float = 0.0) -> Plan[None]:
        """Return when it is time for another attempt, or raise the error that ends the call."""
        self._over_quota.pop(self.replica, None)
        if isinstance(cause, OverQuotaError):
            self._over_quota[self.replica] = cause
        self.replica = self._replicas.leave(self.replica)
        self._failures += 1
        if self._failures == 1:
            self._first_failure = self._now()
        if isinstance(cause, UntrustedError):
            self._untrusted += 1
        self._retry_after = max(self._retry_after, cause.retry_after)
        if wait_left > 0:
            self._retry_after = min(self._retry_after, _MAX_RETRY_AFTER_IN_WAIT)

        rounds, into_round = divmod(self._failures, self._replicas.count)
        pause = 0.0
        if into_round == 0:
            pause, self._retry_after = self._retry_after + backoff(rounds), 0.0
        left = max(self._first_failure + self._replicas.settings.retry_for - self._now(), wait_left)
        is_hopeless = rounds > 0 and (pause >= left or self._untrusted == self._failures)
        if is_hopeless or self._now() + pause >= self._ends:
            if self.over_quota:
                raise self.over_quota
            raise caused_by(UnavailableError(f"the lock service is unavailable: {cause}"), cause)
        yield Pause(pause)


def retry(replicas: Replicas, attempt: Callable[[int, float], Plan[T]], limit: float = math.inf) -> Plan[T]:
    """Repeat attempt(replica, timeout) until it gets a definite answer."""
    retrier = Retrier(replicas, limit)
    while True:
        try:
            return (yield from attempt(retrier.replica, retrier.timeout))
        except UnavailableError as error:
            yield from retrier.failed(error)
