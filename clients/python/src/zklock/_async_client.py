"""The client for asyncio."""

from __future__ import annotations

import asyncio
import weakref
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from . import _releases, _renewals, _routes
from ._acquisition import Acquisition
from ._async_hold import AsyncHold, take
from ._awaiting import AsyncDriver
from ._clock import Clock
from ._core import Core
from ._endings import End, Ending
from ._lease import AsyncLease
from ._models import Grant, HistoryPage, Holder, State, Usage
from ._renewals import Renewal
from ._replicas import Replicas
from ._settings import Config, Settings, Urls
from ._terms import Duration, Options, Terms, keep_seconds

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class AsyncClient:
    """Talks to the replicas of one service. It starts with the first, and stays with one while it works.

    `urls` is a list, or a string with commas. The default is ZKLOCK_URL, or else http://127.0.0.1:8080.
    Config describes the other arguments. Leases are renewed on threads, even while the loop is blocked.
    """

    def __init__(self, urls: Urls | None = None, **config: Unpack[Config]) -> None:
        self._attach(Core(Replicas(Settings(urls, config), Clock())))

    def _attach(self, core: Core) -> None:
        self._core = core
        self._replicas = core.replicas
        self._driver = AsyncDriver()
        # Only the client, its holds and its leases refer to the driver, so the connections go with them.
        weakref.finalize(self._driver, core.replicas.close)

    def hold(self, name: str, **options: Unpack[Options]) -> AsyncHold:
        """Hold a lock for an `async with` block, or for each call of a decorated async function.

        If the lease is lost, the task is cancelled and the block raises LeaseLostError, unless it
        raises an exception of its own. HeldError means that others had the lock until the wait ended.
        A block that raises anything, even CancelledError, releases with end="failed".
        """
        return AsyncHold(lambda: self._core, self._driver, Terms(name, options, "hold"))

    async def acquire(self, name: str, **options: Unpack[Options]) -> AsyncLease:
        """Take a lock, and keep renewing it until its release. Its loss cancels nothing."""
        return await take(self._core, self._driver, Terms(name, options, "acquire"))

    async def grant(self, name: str, **options: Unpack[Options]) -> Grant:
        """Take a lock, and leave renewing and releasing it, by the grant's name, to the caller."""
        acquisition = Acquisition(self._replicas, Terms(name, options, "grant"))
        try:
            return await self._driver.run(acquisition.pursue())
        except (Exception, asyncio.CancelledError) as error:
            await self._driver.run_to_the_end(acquisition.undo(error))
            raise

    async def renew(self, name: str, token: int, *, ttl: Duration | None = None) -> Grant:
        """Restart a lease, and lengthen it if a TTL is given. It counts only before the last deadline."""
        return await self._driver.run(_renewals.renew(self._replicas, name, token, ttl))

    async def renew_many(self, leases: Iterable[Grant | tuple[str, int]]) -> Sequence[Renewal]:
        """Restart up to 1,000 leases in one request. Each is a Grant, or a name and a token.

        The results are in the same order. One lease's failure fails no other, so look at every `error`,
        and send again those that have an UnavailableError.
        """
        return await self._driver.run(_renewals.renew_many(self._replicas, leases))

    async def release(
        self, name: str, token: int, *, end: End = "released", reason: str = "", keep: Duration | None = None
    ) -> None:
        """End a lease, or raise NotHolderError if it had ended. The audit line and the history say how.

        With `keep`, the lock stays taken for that long from now. Another release frees it.
        """
        ending = Ending(end, reason, keep_seconds(keep))
        await self._driver.run(_releases.release(self._replicas, name, token, ending).send())

    async def clear(self, name: str, token: int, *, reason: str = "") -> None:
        """Open the lock that this token's hold left blocked, or raise NotHolderError if it blocks nothing."""
        await self._driver.run(_releases.clear(self._replicas, name, token, reason).send())

    async def revoke(self, name: str, token: int, *, reason: str = "") -> Holder:
        """Refuse a holder's further renewals. The lock passes on when it releases or its lease ends."""
        return await self._driver.run(_routes.revoke(self._replicas, name, token, reason))

    async def inspect(self, name: str) -> State:
        """Return a lock's current state. A name that was never used is free."""
        return await self._driver.run(_routes.inspect(self._replicas, name))

    async def history(
        self, name: str, *, limit: int = 100, cursor: str = "", at: datetime | None = None
    ) -> HistoryPage:
        """Return a lock's recorded holds, newest first. Only the last page has fewer than `limit`.

        `cursor` is an earlier page's next_cursor. With `at`, only the holds that lasted then count.
        """
        return await self._driver.run(_routes.history(self._replicas, name, limit, cursor, at))

    async def list(self, prefix: str = "", *, blocked: bool = False) -> AsyncIterator[State]:
        """Yield the locks in use whose names begin with the prefix, in name order. It is not one snapshot.

        With `blocked`, yield only the blocked ones.
        """
        cursor = ""
        while True:
            page = await self._driver.run(_routes.page(self._replicas, prefix, cursor, blocked))
            for state in page.locks:
                yield state
            if not (cursor := page.next_cursor):
                return

    async def watch(self, name: str) -> AsyncIterator[State]:
        """Yield a lock's state now, and when a holder, waiter or block comes or goes. It may skip states."""
        state = await self.inspect(name)
        while True:
            yield state
            state = await self._driver.run(_routes.changed(self._replicas, name, state.version))

    async def usage(self) -> Usage:
        """Return what this key's principal uses of the service or, for an admin, what each does."""
        return await self._driver.run(_routes.usage(self._replicas))

    async def aclose(self) -> None:
        """Close idle connections. This releases no locks."""
        self._replicas.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *raised: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<zklock.AsyncClient {','.join(self._replicas.settings.urls)}>"
