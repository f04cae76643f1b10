"""Which of a client's leases to renew together, when, and on which replica. This does no I/O."""

import math
from dataclasses import dataclass

from . import _renewals
from ._errors import SilenceError, ZklockError
from ._keeper import Keeper, Period
from ._plans import Plan
from ._replicas import Replicas
from ._retry import backoff

# An attempt stays open for so many spacings, so that a service that is merely slow renews too.
PATIENCE = 5


@dataclass(eq=False)
class Attempt:
    """One request that renews some leases."""

    periods: dict[Keeper, Period]
    """Its leases, each with the period that it had then."""
    replica: int
    number: int
    """Its place in a run of attempts, from 1."""
    sent: float
    spacing: float
    again_at: float
    """When the next attempt is due, for the leases that this one has not renewed."""
    is_open: bool = True


class Schedule:
    """It takes no lock. If two threads call `take` at once, the worst result is a needless renewal."""

    def __init__(self, replicas: Replicas) -> None:
        self._replicas = replicas
        self._now = replicas.clock.now
        # Each lease maps to the latest attempt that included it.
        self._leases: dict[Keeper, Attempt | None] = {}
        # A change makes a new version. A scan notes which it saw, and when the next scan is needed.
        self._version = object()
        self._scanned: tuple[object, float] = (None, -math.inf)

    def __len__(self) -> int:
        return len(self._leases)

    def add(self, keeper: Keeper) -> None:
        self._leases[keeper] = None
        self._replicas.has_leases = True
        self._version = object()

    def live(self) -> list[Keeper]:
        """Return the leases to renew, and forget the others. This also tells overdue work to stop."""
        live = []
        for keeper in self._leases.copy():
            if not keeper.is_inherited() and not keeper.is_wanted():
                keeper.end("abandoned")
            if keeper.end_reason():
                self._leases.pop(keeper, None)
            else:
                live.append(keeper)
        if not self._leases:
            self._replicas.has_leases = False
        if self._leases:  # Another thread may have added one just now.
            self._replicas.has_leases = True
        return live

    def idle_for(self) -> float:
        """Return the seconds until `take` has something to do."""
        version, until = self._scanned
        return until - self._now() if version is self._version else 0.0

    def take(self) -> Attempt | None:
        """Return an attempt to run now, if one is due."""
        if self.idle_for() > 0:
            return None
        version = self._version
        now = self._now()
        until = math.inf
        due: list[Keeper] = []
        early: list[Keeper] = []
        for keeper in self.live():
            pending = self._pending(keeper)
            period = keeper.period  # This comes second, or a renewal in between would look due again.
            due_at = pending.again_at if pending else period.start + period.interval
            until = min(until, due_at, keeper.stops_at)
            if due_at <= now:
                due.append(keeper)
            elif not pending and now >= period.start + period.interval / 2:
                early.append(keeper)
        self._scanned = version, until
        if not due:
            return None
        due.sort(key=lambda keeper: keeper.period.deadline)
        return self._begin((due + early)[: _renewals.MAX_RENEWALS], now)

    def run(self, attempt: Attempt) -> Plan[None]:
        failures = yield from self.renew(list(attempt.periods), attempt.replica, PATIENCE * attempt.spacing)
        attempt.is_open = False
        if len(failures) < len(attempt.periods):
            self._replicas.current = attempt.replica
        if failures:
            # There is no pause until every replica has been tried.
            rounds, into_round = divmod(attempt.number, self._replicas.count)
            pause = 0.0 if into_round else max(failure.retry_after for failure in failures) + backoff(rounds)
            attempt.again_at = min(attempt.again_at, self._now() + pause)
        self._version = object()

    def renew(self, keepers: list[Keeper], replica: int, timeout: float) -> Plan[list[ZklockError]]:
        """Send one request, give each lease its result, and return the failures."""
        try:
            if len(keepers) == 1:
                request = _renewals.renewal(keepers[0].name, keepers[0].token)
                grant = yield from self._replicas.fetch_grant(replica, request, timeout)
                keepers[0].record(grant._started, grant.ttl_seconds, grant.renew_after_seconds)
                return []
            leases = [(keeper.name, keeper.token) for keeper in keepers]
            renewals = yield from _renewals.attempt_many(self._replicas, replica, leases, timeout)
        except ZklockError as failure:
            for keeper in keepers:
                keeper.record_failure(failure)
            return [failure] * len(keepers)
        for keeper, renewal in zip(keepers, renewals, strict=True):
            if renewal.error:
                keeper.record_failure(renewal.error)
            else:
                keeper.record(renewal._sent, renewal.ttl_seconds, renewal.renew_after_seconds)
        return [renewal.error for renewal in renewals if renewal.error]

    def _pending(self, keeper: Keeper) -> Attempt | None:
        """Return the lease's latest attempt, unless it has been renewed since that began."""
        attempt = self._leases.get(keeper)
        return attempt if attempt and attempt.periods[keeper] is keeper.period else None

    def _begin(self, keepers: list[Keeper], now: float) -> Attempt:
        replica = self._replicas.current
        number = 1
        if earlier := max(filter(None, map(self._pending, keepers)), key=lambda a: a.sent, default=None):
            replica = self._replicas.leave(earlier.replica)
            number = earlier.number + 1
            if earlier.is_open:
                self._replicas.redial(earlier.sent)
                silence = SilenceError("no answer in time")
                for keeper in earlier.periods:
                    keeper.last_failure = keeper.last_failure or silence
        periods = {keeper: keeper.period for keeper in keepers}
        spacing = min(period.spacing for period in periods.values())
        attempt = Attempt(periods, replica, number, now, spacing, again_at=now + spacing)
        self._leases.update(dict.fromkeys(keepers, attempt))
        return attempt
