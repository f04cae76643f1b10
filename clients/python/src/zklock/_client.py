"""The blocking client. A call does its I/O on the caller's thread."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from . import _releases, _renewals, _routes
from ._acquisition import Acquisition
from ._blocking import BlockingDriver
from ._clock import Clock
from ._core import Core
from ._endings import End, Ending
from ._hold import Hold, take
from ._lease import Lease
from ._models import Grant, HistoryPage, Holder, State, Usage
from ._renewals import Renewal
from ._replicas import Replicas
from ._settings import Config, Settings, Urls
from ._terms import Duration, Options, Terms, keep_seconds

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Client:
    """Talks to the replicas of one service. It starts with the first, and stays with one while it works.

    `urls` is a list, or a string with commas. The default is ZKLOCK_URL, or else http://127.0.0.1:8080.
    Config describes the other arguments. Threads and forked children may share a client.
    """

    def __init__(self, urls: Urls | None = None, **config: Unpack[Config]) -> None:
        self._attach(Core(Replicas(Settings(urls, config), Clock())))

    def _attach(self, core: Core) -> None:
        self._core = core
        self._replicas = core.replicas
        self._driver = BlockingDriver()
        # Only the client, its holds and its leases refer to the driver, so the connections go with them.
        weakref.finalize(self._driver, core.replicas.close)

    def hold(self, name: str, **options: Unpack[Options]) -> Hold:
        """Hold a lock for a `with` block, or for each call of a decorated function.

        If the lease was lost, leaving the block raises LeaseLostError, unless the block raises an
        exception of its own. HeldError means that others had the lock until the wait ended.
        A block that raises anything, even SystemExit, releases with end="failed".
        """
        return Hold(lambda: self._core, self._driver, Terms(name, options, "hold"))

    def acquire(self, name: str, **options: Unpack[Options]) -> Lease:
        """Take a lock, and keep renewing it until its release."""
        return take(self._core, self._driver, Terms(name, options, "acquire"), None)

    def grant(self, name: str, **options: Unpack[Options]) -> Grant:
        """Take a lock, and leave renewing and releasing it, by the grant's name, to the caller."""
        acquisition = Acquisition(self._replicas, Terms(name, options, "grant"))
        try:
            return self._driver.run(acquisition.pursue())
        except BaseException as error:
            self._driver.run(acquisition.undo(error))
            raise

    def renew(self, name: str, token: int, *, ttl: Duration | None = None) -> Grant:
        """Restart a lease, and lengthen it if a TTL is given. It counts only before the last deadline."""
        return self._driver.run(_renewals.renew(self._replicas, name, token, ttl))

    def renew_many(self, leases: Iterable[Grant | tuple[str, int]]) -> Sequence[Renewal]:
        """Restart up to 1,000 leases in one request. Each is a Grant, or a name and a token.

        The results are in the same order. One lease's failure fails no other, so look at every `error`,
        and send again those that have an UnavailableError.
        """
        return self._driver.run(_renewals.renew_many(self._replicas, leases))

    def release(
        self, name: str, token: int, *, end: End = "released", reason: str = "", keep: Duration | None = None
    ) -> None:
        """End a lease, or raise NotHolderError if it had ended. The audit line and the history say how.

        With `keep`, the lock stays taken for that long from now. Another release frees it.
        """
        ending = Ending(end, reason, keep_seconds(keep))
        self._driver.run(_releases.release(self._replicas, name, token, ending).send())

    def clear(self, name: str, token: int, *, reason: str = "") -> None:
        """Open the lock that this token's hold left blocked, or raise NotHolderError if it blocks nothing."""
        self._driver.run(_releases.clear(self._replicas, name, token, reason).send())

    def revoke(self, name: str, token: int, *, reason: str = "") -> Holder:
        """Refuse a holder's further renewals. The lock passes on when it releases or its lease ends."""
        return self._driver.run(_routes.revoke(self._replicas, name, token, reason))

    def inspect(self, name: str) -> State:
        """Return a lock's current state. A name that was never used is free."""
        return self._driver.run(_routes.inspect(self._replicas, name))

    def history(
        self, name: str, *, limit: int = 100, cursor: str = "", at: datetime | None = None
    ) -> HistoryPage:
        """Return a lock's recorded holds, newest first. Only the last page has fewer than `limit`.

        `cursor` is an earlier page's next_cursor. With `at`, only the holds that lasted then count.
        """
        return self._driver.run(_routes.history(self._replicas, name, limit, cursor, at))

    def list(self, prefix: str = "", *, blocked: bool = False) -> Iterator[State]:
        """Yield the locks in use whose names begin with the prefix, in name order. It is not one snapshot.

        With `blocked`, yield only the blocked ones.
        """
        cursor = ""
        while True:
            page = self._driver.run(_routes.page(self._replicas, prefix, cursor, blocked))
            yield from page.locks
            if not (cursor := page.next_cursor):
                return

    def watch(self, name: str) -> Iterator[State]:
        """Yield a lock's state now, and when a holder, waiter or block comes or goes. It may skip states."""
        state = self.inspect(name)
        while True:
            yield state
            state = self._driver.run(_routes.changed(self._replicas, name, state.version))

    def usage(self) -> Usage:
        """Return what this key's principal uses of the service or, for an admin, what each does."""
        return self._driver.run(_routes.usage(self._replicas))

    def close(self) -> None:
        """Close idle connections. This releases no locks."""
        self._replicas.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<zklock.Client {','.join(self._replicas.settings.urls)}>"
