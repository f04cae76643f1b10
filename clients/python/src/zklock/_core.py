"""What a blocking client and an asyncio one have in common."""

import math
import secrets
from contextlib import suppress

from . import _releases, _renewer
from ._acquisition import Acquisition
from ._endings import Ending
from ._errors import InvalidError, ZklockError, caused_by
from ._keeper import Keeper
from ._plans import Plan, Request
from ._replicas import Replicas
from ._retry import clean_up_time, retry
from ._routes import new_idempotency_key
from ._schedule import Schedule
from ._terms import Terms, lock_path


class Core:
    def __init__(self, replicas: Replicas) -> None:
        self.replicas = replicas
        self.schedule = Schedule(replicas)
        self._longest_keep = 0.0  # The service is known to allow this one.

    def check_keep(self, keeper: Keeper) -> Plan[None]:
        """Try a keep that is longer than the TTL on a lock of our own. Only its refusal is an error."""
        keep = math.ceil(keeper.terms.keep)
        if keeper.terms.keep <= max(keeper.period.ttl, self._longest_keep):
            return
        replicas = self.replicas
        limit = clean_up_time(replicas)
        name = f"{keeper.name}.keep-check-{secrets.token_hex(4)}"  # An API key's prefixes cover it.
        body = {"ttl_seconds": keeper.period.ttl, "owner": keeper.first.owner}
        request = Request("PUT", lock_path(name), body, new_idempotency_key())
        try:
            trial = yield from retry(
                replicas, lambda at, wait: replicas.fetch_grant(at, request, wait), limit
            )
        except ZklockError:
            return
        failure = None
        try:
            yield from _releases.release(replicas, name, trial.token, Ending(keep=keep)).send(limit)
            self._longest_keep = max(self._longest_keep, keep)
        except ZklockError as error:
            failure = error
        with suppress(ZklockError):  # It then expires, and is in nobody's way.
            yield from _releases.release(replicas, name, trial.token, Ending()).send(limit)
        if isinstance(failure, InvalidError):
            message = f"the service does not allow a keep of {keep} s, so no work was begun: {failure}"
            raise caused_by(InvalidError(message), failure)


class Taking:
    """Getting a lease that renews itself.

    If any exception keeps it from the program, set `failed` as the very first thing, and run `undo`.
    """

    def __init__(self, core: Core, terms: Terms) -> None:
        self.failed = False
        self._core = core
        self._terms = terms
        self._acquisition = Acquisition(core.replicas, terms)
        self._keepers: list[Keeper] = []

    def run(self) -> Plan[Keeper]:
        core = self._core
        renewer = _renewer.of_this_process()
        grant = yield from self._acquisition.pursue()
        keeper = Keeper(core.replicas, self._terms, grant)
        keeper.anchor = lambda: not self.failed
        self._keepers.append(keeper)
        core.schedule.add(keeper)
        first_due = min(keeper.period.start + keeper.period.interval, keeper.stops_at)
        renewer.serve(core.schedule, first_due - core.replicas.clock.now())
        if self._terms.keep:
            yield from core.check_keep(keeper)
            keeper.check()
        return keeper

    def undo(self, cause: BaseException) -> Plan[None]:
        for keeper in self._keepers:
            keeper.end("released")
        return self._acquisition.undo(cause)
