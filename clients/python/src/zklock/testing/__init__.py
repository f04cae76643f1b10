"""A lock service in memory, for the tests of programs that take locks.

service = FakeService()
service.occupy("nightly", "another host")
run_nightly(service.client())  # Its hold raises HeldError.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from .._async_client import AsyncClient
from .._client import Client
from .._clock import Clock
from .._core import Core
from .._errors import from_problem
from .._keeper import Keeper
from .._settings import Config, Settings
from .._terms import Duration, seconds, text
from . import _checks
from ._api import Api, InMemoryReplicas
from ._checks import Refusal
from ._locks import RENEW_AFTER, Locks

__all__ = ["FakeService"]


class FakeService:
    """It gives out real clients, which use no socket and no ZKLOCK_* variable. Its clock runs by itself."""

    def __init__(self) -> None:
        self._clock = Clock()
        self._locks = Locks(self._clock)
        self._api = Api(self._locks)
        # The URL is never contacted. It tells this service from others.
        url = f"http://localhost/fake-{secrets.token_hex(4)}"
        self._settings = Settings(url, Config(api_key="", retry_for=10, wait_slice=50))
        self._cores: list[Core] = []

    def client(self) -> Client:
        client = Client.__new__(Client)
        client._attach(self._new_core())
        return client

    def async_client(self) -> AsyncClient:
        client = AsyncClient.__new__(AsyncClient)
        client._attach(self._new_core())
        return client

    @contextmanager
    def standing_in_for(self, client: Client | AsyncClient) -> Iterator[None]:
        """Have a program's own client, and the functions that it has decorated, use this service."""
        own = client._core
        client._attach(self._new_core())
        try:
            yield
        finally:
            client._attach(own)

    def occupy(self, name: str, owner: str = "somebody else") -> int:
        """Have somebody else hold a lock until `free`, and return the token. The lock must be free."""
        with self._locks.now():
            try:
                return self._api.occupy(_valid(name), text("the owner", owner))
            except Refusal as refusal:
                raise from_problem(refusal.status, refusal.problem) from None

    def free(self, name: str) -> None:
        """End what `occupy` began."""
        with self._locks.now():
            for hold in self._locks.holders(_valid(name)):
                if hold.is_occupant:
                    self._locks.end(hold, "released")

    def lose(self, name: str) -> None:
        """End the leases on a lock as expired. Their checks fail at once, and their work is told to stop."""
        with self._locks.now():
            for hold in self._locks.holders(_valid(name)):
                self._locks.end(hold, "expired")
            self._renew_all(ahead=0)

    def advance(self, duration: Duration) -> None:
        """Move the clock of the service and its clients on. Leases that renew themselves stay held."""
        left = seconds("the duration", duration)
        while left > 0:
            with self._locks.now() as now:
                # A jump stops at each max_hold, since that lease expires later like any other.
                step = min([left, *(max(0.0, keeper.hold_ends - now) for keeper in self._keepers())])
                self._renew_all(ahead=step)
                self._clock.ahead += step
                left -= step
        self._keepers()

    def _new_core(self) -> Core:
        core = Core(InMemoryReplicas(self._settings, self._clock, self._api))
        self._cores.append(core)
        return core

    def _keepers(self) -> list[Keeper]:
        """Return the leases that renew themselves, and tell the work of those that are over to stop."""
        return [keeper for core in self._cores for keeper in core.schedule.live()]

    def _renew_all(self, ahead: float) -> None:
        """Renew the clients' leases as of so many seconds from now."""
        moment = self._clock.now() + ahead
        for keeper in self._keepers():
            try:
                hold = self._api.renewable(keeper.name, keeper.token)
            except Refusal as refusal:
                keeper.record_failure(from_problem(refusal.status, refusal.problem))
            else:
                hold.restart(moment)
                keeper.record(moment, hold.ttl, hold.ttl * RENEW_AFTER)


def _valid(name: str) -> str:
    try:
        return _checks.name(text("the lock's name", name))
    except Refusal as refusal:
        raise from_problem(refusal.status, refusal.problem) from None
