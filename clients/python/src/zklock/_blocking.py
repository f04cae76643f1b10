"""The driver that carries out a plan on the calling thread.

Each system call lets go of the GIL, and beside a thread that computes it takes a switch interval to
get it back. So a request on an idle connection makes just four: a check, a send, a poll and a read.
"""

import itertools
import os
import select
import socket
import threading
import time
from contextlib import closing, suppress
from typing import TypeVar, cast

from . import _clock, _descriptors
from ._errors import SilenceError, ZklockError
from ._http import Dialogue
from ._plans import Answer, Pause, Plan, Send
from ._pool import Connection, Endpoint, Pool, raise_unless_from_system
from ._unpatched import unpatched
from ._wire import READ_SIZE

T = TypeVar("T")


class BlockingDriver:
    """The driver of one client's calls. Under gevent, it blocks only the calling greenlet."""

    def __init__(self) -> None:
        self._turns: dict[tuple[Pool, str], list[threading.Lock]] = {}
        self._arrivals = itertools.count()

    def run(self, plan: Plan[T]) -> T:
        with closing(plan):
            try:
                step = next(plan)
                while True:
                    try:
                        result = self._perform(step)
                    except ZklockError as error:
                        step = plan.throw(error)
                    else:
                        step = plan.send(result)
            except StopIteration as end:
                return cast(T, end.value)

    def _perform(self, step: Send | Pause) -> Answer | None:
        if isinstance(step, Pause):
            time.sleep(max(0.0, step.seconds))
            return None
        turn = self._turn(step)
        if turn is None:
            return self._exchange(step)
        # A turn is let go even if it was not got, so that no signal or fork can leave it taken for good.
        try:
            turn.acquire(timeout=step.timeout)
            return self._exchange(step)
        finally:
            try:  # noqa: SIM105 (A signal handler could run inside suppress, before the release.)
                turn.release()
            except RuntimeError:
                pass

    def _turn(self, step: Send) -> "threading.Lock | None":
        """Return one of a few locks, which keep a burst of threads from opening a connection each."""
        if step.request.wait:
            return None
        kind = step.pool, step.request.method
        if kind not in self._turns:
            self._turns[kind] = [threading.Lock() for _ in range(_descriptors.for_short_requests())]
        locks = self._turns[kind]
        for lock in locks:
            if not lock.locked():
                return lock
        return locks[next(self._arrivals) % len(locks)]

    def _exchange(self, step: Send) -> Answer:
        pool = step.pool
        sent = _clock.now()
        started = time.monotonic()
        connection = pool.take(leave_one=step.leaves_one_idle)
        try:
            if connection is None:
                with pool.explaining(connecting=True), pool.finding_endpoints(step.request) as needs_lookup:
                    connection = self._connect(step, started + step.timeout, needs_lookup)
                    self._talk(step, connection, connection.wire.open(), started + step.timeout)
            with pool.explaining(connecting=False):
                dialogue = connection.wire.exchange(step.request, sent)
                answer = self._talk(step, connection, dialogue, started + step.request.wait + step.timeout)
        except BaseException:
            if connection:
                connection.hang_up()
            raise
        pool.put(connection)
        return answer

    def _connect(self, step: Send, deadline: float, needs_lookup: bool) -> Connection:
        pool = step.pool
        if needs_lookup:
            try:
                pool.endpoints = self._look_up(pool)
            except OSError as error:
                raise_unless_from_system(error)
                if not pool.endpoints:
                    raise
        *others, last = pool.endpoints
        for endpoint in others:
            try:
                return self._dial(step, endpoint, (time.monotonic() + deadline) / 2)
            except (OSError, SilenceError) as error:
                raise_unless_from_system(error)
        return self._dial(step, last, deadline)

    def _dial(self, step: Send, endpoint: Endpoint, deadline: float) -> Connection:
        connection = step.pool.new(endpoint[0])
        try:
            with suppress(BlockingIOError):
                connection.connect(endpoint[4])
            self._wait(step, connection, deadline, writing=True)
            if code := connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                raise OSError(code, os.strerror(code))
        except BaseException:
            connection.close()
            raise
        return connection

    def _talk(self, step: Send, connection: Connection, dialogue: Dialogue[T], deadline: float) -> T:
        try:
            unsent = next(dialogue)
            while True:
                while unsent:
                    try:
                        unsent = unsent[connection.send(unsent) :]
                    except BlockingIOError:
                        self._wait(step, connection, deadline, writing=True)
                self._wait(step, connection, deadline, writing=False)
                with suppress(BlockingIOError):
                    unsent = dialogue.send(connection.recv(READ_SIZE))
        except StopIteration as end:
            return cast(T, end.value)

    def _wait(self, step: Send, connection: Connection, deadline: float, *, writing: bool) -> None:
        """Return when the connection is ready. That counts even if this thread gets to look too late."""
        while not self._poll(connection, max(0.0, min(step.timeout, deadline - time.monotonic())), writing):
            if time.monotonic() >= deadline:
                raise step.pool.silence()
            if step.is_frozen and self.run(step.is_frozen()):
                deadline = time.monotonic()

    def _poll(self, connection: Connection, seconds: float, writing: bool) -> bool:
        if not hasattr(select, "poll"):  # Windows has only select, which elsewhere takes no high descriptors.
            watched = [connection.fileno()]
            return any(
                select.select([] if writing else watched, watched if writing else [], watched, seconds)
            )
        poll = self._new_poll()
        poll.register(connection.fileno(), select.POLLOUT if writing else select.POLLIN)
        return bool(poll.poll(seconds * 1000))

    def _new_poll(self) -> "select.poll":
        return select.poll()

    def _look_up(self, pool: Pool) -> list[Endpoint]:
        return list(socket.getaddrinfo(pool.host, pool.port, type=socket.SOCK_STREAM))


class RenewalDriver(BlockingDriver):
    """The driver on the renewer's threads. It waits for no turn, and uses nothing of gevent's."""

    def _turn(self, step: Send) -> None:
        return None

    def _new_poll(self) -> "select.poll":
        return unpatched(select, "poll", select.poll)()

    def _look_up(self, pool: Pool) -> list[Endpoint]:
        getaddrinfo = unpatched(socket, "getaddrinfo", socket.getaddrinfo)
        return list(getaddrinfo(pool.host, pool.port, type=socket.SOCK_STREAM))
