"""Getting a grant: waiting in slices, retrying with one key, and leaving nothing behind."""

import asyncio
from functools import partial

from . import _clock, _routes
from ._connections import Request
from ._errors import HeldError, RevokedError, SilenceError, UnavailableError, UnsupportedError, ZklockError
from ._models import Grant, discount, parse_state
from ._replicas import Replicas
from ._retry import Retrier, backoff
from ._settings import DEFAULT_SLICE, MAX_WAIT
from ._tasks import finish, spawn, try_for
from ._terms import Terms

# How long the service keeps a place in a queue between two requests. It is also the longest that a
# waiter who dies holds others up.
_KEEP_PLACE = 10.0
# How often a request that waits for longer than the default slice is looked for in the queue.
_QUEUE_CHECK = 20.0
# A slice of at most so many TTLs keeps the margin that is taken from a wait under a quarter of the TTL.
_SLICE_TTLS = 240
# A wait that failed after this long was cut by something. One that failed sooner may never have begun.
_SHORTEST_CUT = 1.0


async def grant(replicas: Replicas, terms: Terms) -> Grant:
    """Take a lock. On an error or a cancellation, give up the place and any grant that raced with it."""
    acquisition = _Acquisition(replicas, terms)
    try:
        return await acquisition.pursue()
    except (ZklockError, asyncio.CancelledError) as error:
        interrupted = isinstance(error, asyncio.CancelledError)
        if acquisition.placed or (interrupted and acquisition.in_doubt_since is not None):
            await finish(spawn(acquisition.withdraw()))
        raise


class _Acquisition:
    """The requests for one grant. They share an Idempotency-Key, and through it one place in the queue."""

    def __init__(self, replicas: Replicas, terms: Terms) -> None:
        self._replicas = replicas
        self._terms = terms
        self._wait_ends = _clock.now() + terms.wait
        self._start_over()

    def _start_over(self) -> None:
        """Take a new key, for which the service has nothing."""
        self._key = _routes.new_idempotency_key()
        # Whether the service may be keeping a place for the key.
        self.placed = False
        # The sending of the first request that kept no place, and may have made a grant unknown to us.
        self.in_doubt_since: float | None = None

    def _wait_left(self) -> float:
        return max(0.0, self._wait_ends - _clock.now())

    async def pursue(self) -> Grant:
        """Ask until there is a grant that the caller can use, or a reason to stop."""
        retrier = Retrier(self._replicas)
        while True:
            sent, left = _clock.now(), self._wait_left()
            failure: ZklockError
            try:
                granted = await self._ask(retrier.replica, left, retrier.timeout)
            except HeldError:
                if not self._wait_left() and not self.placed:
                    raise
                # When the wait is over, one more request gives the place up. Only an early refusal is paced.
                await asyncio.sleep(min(self._wait_left(), sent + backoff(3) - _clock.now()))
                retrier.reset()
                continue
            except RevokedError as error:
                # The key's grant was revoked before its answer reached us.
                self._start_over()
                failure = error
            except UnavailableError as error:
                if left and _clock.now() - sent >= _SHORTEST_CUT and not isinstance(error, SilenceError):
                    retrier.reset()  # Cuts do not add up to an outage, and the lock may be waiting for us.
                failure = error
            else:
                if self._is_usable(granted):
                    return granted
                self._start_over()
                await finish(spawn(_routes.discard(self._replicas, self._terms.name, granted.token)))
                failure = UnavailableError("the grant arrived too late to use; try a longer TTL")
            await retrier.failed(failure, self._wait_left())

    async def _ask(self, replica: int, left: float, timeout: float) -> Grant:
        """Wait on one replica for one slice. With no wait left, try once, which gives the place up."""
        if left:
            try:
                return await self._send(replica, self._slice(left, DEFAULT_SLICE), _KEEP_PLACE, timeout)
            except (HeldError, UnavailableError, asyncio.CancelledError):
                self.placed = True
                raise
            except UnsupportedError:
                pass  # A replica that keeps no places queues each slice anew, so it gets long ones.

        sent, was_placed, self.placed = _clock.now(), self.placed, False
        try:
            granted = await self._send(replica, self._slice(left, MAX_WAIT), 0, timeout)
        except UnsupportedError:
            self.placed = was_placed
            raise
        except (UnavailableError, asyncio.CancelledError):
            self._doubt(sent)
            raise
        if granted.replayed:
            self._doubt(sent)
        return granted

    def _doubt(self, sent: float) -> None:
        if self.in_doubt_since is None:
            self.in_doubt_since = sent

    def _slice(self, left: float, default: float) -> float:
        return min(left, self._replicas.settings.wait_slice or default, self._terms.ttl * _SLICE_TTLS)

    async def _send(self, replica: int, wait: float, keep_place: float, timeout: float) -> Grant:
        request = Request("PUT", self._terms.path, self._terms.body(wait, keep_place), self._key, wait)
        watchdog = partial(self._await_absence, replica, timeout) if wait > DEFAULT_SLICE else None
        return await self._replicas.fetch_grant(replica, request, timeout, watchdog)

    async def _await_absence(self, replica: int, timeout: float) -> None:
        """Return when we are no longer in the queue, as happens when a replica freezes.

        That shows through any replica behind the same URL. One absence proves nothing, since the
        grant may be on its way.
        """
        request, absences = Request("GET", self._terms.path), 0
        while absences < 2:
            await asyncio.sleep(_QUEUE_CHECK)
            try:
                state = await self._replicas.fetch(replica, request, timeout, parse_state)
            except ZklockError:
                continue
            if any(waiter.owner == self._terms.owner for waiter in state.waiters):
                absences = 0
            elif state.waiter_count == len(state.waiters):
                absences += 1

    def _is_usable(self, granted: Grant) -> bool:
        """Tell whether a grant leaves time to work.

        A replay of a lease in storage format 1 counts only before that lease's earliest possible
        deadline. Only a request that keeps no place can have been granted such a lease.
        """
        since = self.in_doubt_since
        if granted.replayed and since is not None and _clock.now() - since >= discount(granted.ttl_seconds):
            return False
        return granted.remaining() > self._terms.stop_margin

    async def withdraw(self) -> None:
        """Give up the place, and any grant whose answer was on its way.

        A repeat that neither waits nor keeps its place does the first, and is the only way to learn
        the token for the second. If no replica answers, both end by themselves.
        """
        tokens: list[int] = []

        async def repeat() -> None:
            replica = self._replicas.current
            # The extra attempt is for a single URL that has several replicas behind it.
            for _ in range(self._replicas.count + 1):
                try:
                    granted = await self._send(replica, 0, 0, self._replicas.settings.attempt_timeout)
                except HeldError:
                    return
                except ZklockError:
                    replica = self._replicas.leave(replica)
                else:
                    tokens.append(granted.token)
                    return

        await try_for(_routes.clean_up_time(self._replicas), repeat())
        for token in tokens:
            await _routes.discard(self._replicas, self._terms.name, token)
