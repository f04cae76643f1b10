"""Getting a grant: waiting in slices, retrying with one key, and leaving nothing behind."""

from dataclasses import replace

from . import _releases, _routes, _waiters
from ._errors import BlockedError, HeldError, RevokedError, SilenceError, UnavailableError, ZklockError
from ._models import Grant
from ._plans import Pause, Plan, Request
from ._replicas import Replicas
from ._retry import Retrier, backoff, clean_up_time
from ._terms import Terms

# How long the service keeps a place in a queue between two requests. It is also the longest that a
# waiter who dies holds others up.
_KEEP_PLACE = 10.0
# A wait that failed after this long was cut by something. One that failed sooner may never have begun.
_SHORTEST_CUT = 1.0
# How often a waiter tries for the lock while the process has no descriptor for its wait.
_TRY_EVERY = 1.0


class Acquisition:
    """The requests for one grant. They share an Idempotency-Key, and through it one place in the queue.

    Whoever runs `pursue` must run `undo` if any exception keeps the grant from reaching the program.
    """

    def __init__(self, replicas: Replicas, terms: Terms) -> None:
        self._replicas = replicas
        self._now = replicas.clock.now
        self._terms = terms
        self._wait_ends = self._now() + terms.wait
        self._unused: Grant | None = None
        self._dropped: dict[str, Grant] = {}  # This has each name's latest grant that came too late to use.
        self._start_over()

    def pursue(self) -> Plan[Grant]:
        """Ask until there is a grant that the caller can use, or a reason to stop."""
        ticket = object()
        try:
            if self._terms.wait:
                _waiters.waiting[ticket] = self._replicas.settings.urls, self._terms.queue
            return (yield from self._pursue(ticket))
        finally:
            _waiters.waiting.pop(ticket, None)

    def undo(self, cause: BaseException) -> Plan[None]:
        """Give up the place, and any grant that was made. If no replica answers, both end by themselves."""
        interrupted = not isinstance(cause, ZklockError)
        if not self._unused and (self._placed or (interrupted and self._in_doubt)):
            yield from self._withdraw()
        yield from self._drop_unused()

    def _start_over(self) -> None:
        """Take a new key, for which the service has nothing."""
        self._key = _routes.new_idempotency_key()
        # Whether the service may be keeping a place for the key.
        self._placed = False
        # Whether a request that kept no place may have made a grant unknown to us.
        self._in_doubt = False

    def _wait_left(self) -> float:
        return max(0.0, self._wait_ends - self._now())

    def _pursue(self, ticket: object) -> Plan[Grant]:
        retrier = Retrier(self._replicas)
        while True:
            sent = self._now()
            wait = self._wait_left() if self._placed or _waiters.is_admitted(ticket) else 0.0
            failure: ZklockError
            try:
                self._unused = yield from self._ask(retrier.replica, wait, retrier.timeout)
            except (HeldError, BlockedError) as error:
                if not self._wait_left() and not self._placed:
                    if self._terms.wait and retrier.over_quota:
                        raise retrier.over_quota from error  # The wait was not spent in the queue.
                    raise
                # When the wait is over, one more request gives the place up. Only an early refusal is paced.
                yield Pause(min(self._wait_left(), sent + backoff(3) - self._now()))
                yield from self._await_admission(ticket)
                retrier.reset()
                continue
            except RevokedError as error:
                # The key's grant was revoked before its answer reached us.
                self._start_over()
                failure = error
            except UnavailableError as error:
                if wait and self._now() - sent >= _SHORTEST_CUT and not isinstance(error, SilenceError):
                    retrier.reset()  # Cuts do not add up to an outage, and the lock may be waiting for us.
                failure = error
            else:
                granted = self._skip_dropped(self._unused)
                if granted.remaining() > self._terms.stop_margin:
                    return granted
                self._start_over()
                self._dropped[granted.name] = granted
                yield from self._drop_unused()
                failure = UnavailableError("the grant arrived too late to use; try a longer TTL")
            yield from retrier.failed(failure, self._wait_left())

    def _await_admission(self, ticket: object) -> Plan[None]:
        """Return when this waiter may join the queue, or should try for the lock without joining."""
        next_try = self._now() + _TRY_EVERY
        while not self._placed and self._wait_left() and not _waiters.is_admitted(ticket):
            if self._now() >= next_try and _waiters.is_first(ticket):
                return
            yield Pause(min(self._wait_left(), _waiters.pause()))

    def _skip_dropped(self, granted: Grant) -> Grant:
        """Keep a grant that was dropped from hiding how the last real hold ended."""
        dropped = self._dropped.get(granted.name)
        if dropped and granted.previous and granted.previous.token == dropped.token:
            return replace(granted, previous=dropped.previous)
        return granted

    def _ask(self, replica: int, wait: float, timeout: float) -> Plan[Grant]:
        """Wait on one replica for one slice. With no wait, try once, which gives the place up.

        The worst is noted before the request is sent, since an interruption can come at any moment.
        """
        was_placed = self._placed
        was_in_doubt = self._in_doubt
        self._in_doubt = was_in_doubt or not wait
        self._placed = bool(wait)
        try:
            return (yield from self._send(replica, wait, timeout))
        except UnavailableError:
            raise
        except ZklockError as refusal:
            self._in_doubt = was_in_doubt
            if not isinstance(refusal, HeldError | BlockedError):
                self._placed = self._placed and was_placed
            raise

    def _send(self, replica: int, wait: float, timeout: float) -> Plan[Grant]:
        wait = min(wait, self._replicas.longest_wait(self._terms.ttl))
        body = self._terms.body(wait, _KEEP_PLACE if wait else 0)
        request = Request("PUT", self._terms.path, body, self._key, wait)
        return self._replicas.fetch_grant(replica, request, timeout)

    def _withdraw(self) -> Plan[None]:
        """A repeat that does not wait gives the place up, and is the only way to learn of a grant."""
        ends = self._now() + clean_up_time(self._replicas)
        replica = self._replicas.current
        # The extra attempt is for a single URL that has several replicas behind it.
        for _ in range(self._replicas.count + 1):
            timeout = min(self._replicas.settings.attempt_timeout, ends - self._now())
            if timeout <= 0:
                return
            try:
                self._unused = yield from self._send(replica, 0, timeout)
                return
            except (HeldError, BlockedError):
                return
            except ZklockError:
                replica = self._replicas.leave(replica)

    def _drop_unused(self) -> Plan[None]:
        if self._unused:
            yield from _releases.drop(self._replicas, self._unused, may_block=bool(self._terms.block_on))
            self._unused = None
