"""The driver that carries out a plan on the running asyncio loop."""

import asyncio
import socket
from collections import defaultdict
from contextlib import closing, suppress
from typing import TypeVar, cast

from . import _clock, _descriptors
from ._errors import ZklockError
from ._http import Dialogue
from ._plans import Answer, Pause, Plan, Send
from ._pool import Connection, Endpoint, Pool
from ._tasks import finish, spawn
from ._wire import READ_SIZE

T = TypeVar("T")

# Requests take turns, because a burst of thousands would use up the descriptors, and keep the loop so
# busy that all of them time out. The turn of one that may wait ends after this long.
_TURN_SECONDS = 0.2


class _Queue:
    """The requests of one method for one replica. They wait for their turns only while it answers."""

    def __init__(self) -> None:
        self.turns = asyncio.Semaphore(_descriptors.for_short_requests())
        self.timeouts = 0


_Turns = dict[tuple[Pool, str], _Queue]


class AsyncDriver:
    """The driver of one client's calls, on any number of loops."""

    def __init__(self) -> None:
        self._turns: dict[asyncio.AbstractEventLoop, _Turns] = {}

    async def run(self, plan: Plan[T]) -> T:
        with closing(plan):
            try:
                step = next(plan)
                while True:
                    try:
                        result = await self._perform(step)
                    except ZklockError as error:
                        step = plan.throw(error)
                    else:
                        step = plan.send(result)
            except StopIteration as end:
                return cast(T, end.value)

    async def run_to_the_end(self, plan: Plan[T]) -> T:
        """Carry out a plan that goes on even if the caller is cancelled."""
        return await finish(spawn(self.run(plan)))

    async def _perform(self, step: Send | Pause) -> Answer | None:
        if isinstance(step, Pause):
            await asyncio.sleep(step.seconds)
            return None
        loop = asyncio.get_running_loop()
        queue = self._turns_on(loop)[step.pool, step.request.method]
        earlier_timeouts = queue.timeouts
        exchange = None
        try:
            async with queue.turns:
                if queue.timeouts > earlier_timeouts:
                    raise step.pool.silence_ahead()
                deadline = loop.time() + step.request.wait + step.timeout
                exchange = spawn(_exchange(step))
                await asyncio.wait([exchange], timeout=_TURN_SECONDS if step.request.wait else step.timeout)
                if not exchange.done() and not step.request.wait:
                    queue.timeouts += 1
                    raise step.pool.silence()
            while not exchange.done() and loop.time() < deadline:
                await asyncio.wait([exchange], timeout=min(step.timeout, deadline - loop.time()))
                if not exchange.done() and step.is_frozen and await self.run(step.is_frozen()):
                    break
            if not exchange.done():
                raise step.pool.silence()
            return exchange.result()
        finally:
            if exchange and not loop.is_closed():
                exchange.cancel()

    def _turns_on(self, loop: asyncio.AbstractEventLoop) -> _Turns:
        if loop not in self._turns:
            for other in tuple(self._turns):
                if other.is_closed():
                    self._turns.pop(other, None)
            self._turns[loop] = defaultdict(_Queue)
        return self._turns[loop]


async def _exchange(step: Send) -> Answer:
    pool = step.pool
    sent = _clock.now()
    connection = pool.take(leave_one=step.leaves_one_idle)
    try:
        if connection is None:
            with pool.explaining(connecting=True), pool.finding_endpoints(step.request) as needs_lookup:
                connection = await _connect(pool, step.timeout, needs_lookup)
                await _talk(connection, connection.wire.open())
        with pool.explaining(connecting=False):
            answer = await _talk(connection, connection.wire.exchange(step.request, sent))
    except BaseException:
        if connection:
            connection.hang_up()
        raise
    pool.put(connection)
    return answer


async def _connect(pool: Pool, timeout: float, needs_lookup: bool) -> Connection:
    if needs_lookup:
        loop = asyncio.get_running_loop()
        try:
            pool.endpoints = await loop.getaddrinfo(pool.host, pool.port, type=socket.SOCK_STREAM)
        except OSError:
            if not pool.endpoints:
                raise
    *others, last = pool.endpoints
    for endpoint in others:
        timeout /= 2
        with suppress(OSError, asyncio.TimeoutError):
            return await asyncio.wait_for(_dial(pool, endpoint), timeout)
    return await _dial(pool, last)


async def _dial(pool: Pool, endpoint: Endpoint) -> Connection:
    connection = pool.new(endpoint[0])
    try:
        await asyncio.get_running_loop().sock_connect(cast(socket.socket, connection), endpoint[4])
    except BaseException:
        connection.close()
        raise
    return connection


async def _talk(connection: Connection, dialogue: Dialogue[T]) -> T:
    loop = asyncio.get_running_loop()
    as_socket = cast(socket.socket, connection)
    try:
        unsent = next(dialogue)
        while True:
            if unsent:
                await loop.sock_sendall(as_socket, unsent)
            unsent = dialogue.send(await loop.sock_recv(as_socket, READ_SIZE))
    except StopIteration as end:
        return cast(T, end.value)
