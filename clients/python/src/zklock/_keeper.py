"""The state of one lease: its deadline, when to renew it, and why it ended. This does no I/O.

It takes no lock either, so any thread, finaliser or signal handler may use it at any moment.
"""

from __future__ import annotations

import asyncio
import math
import os
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

from . import _renewals
from ._errors import LeaseLostError, NotHolderError, ZklockError, caused_by
from ._models import Grant, discount
from ._plans import Plan
from ._replicas import Replicas
from ._terms import Duration, Terms, seconds

if TYPE_CHECKING:
    from ._closing import Closing

EXPLANATIONS = {
    "not_renewed": "it was not renewed in time",
    "not_holder": "the token no longer holds the lock",
    "revoked": "the token was revoked",
    "max_hold": "it was held for its max_hold",
    "released": "it was released",
    "outlived": "it was released while a reentrant block was still open",
    "abandoned": "its block or its event loop ended without releasing it",
    "forked": "it belongs to the parent of this forked process",
}

# This keeps ride_out from asking for more than a renewal a second.
_MIN_SPARE = 2.0


class Period(NamedTuple):
    """What one grant or renewal gives."""

    start: float
    ttl: float
    advised_interval: float
    deadline: float
    interval: float
    """The time from the start to the next renewal."""
    spacing: float
    """The longest time between two attempts at that renewal."""


class Keeper:
    def __init__(self, replicas: Replicas, terms: Terms, grant: Grant) -> None:
        self.replicas = replicas
        self.terms = terms
        self.name = grant.name
        self.token = grant.token
        self.first = grant
        self.granted_at = replicas.clock.now()
        self.hold_ends = self.granted_at + (math.inf if terms.max_hold is None else terms.max_hold)
        self.period = self._period(grant._started, grant.ttl_seconds, grant.renew_after_seconds)
        self.last_failure: ZklockError | None = None
        # Nothing will release the lease once this returns something false, or its block's loop is closed.
        self.anchor: Callable[[], object] = lambda: True
        self.loop: asyncio.AbstractEventLoop | None = None
        # The first of these is the lease's release.
        self.closings: list[Closing] = []
        # These are called when the lease is lost, on whichever thread finds that out.
        self.on_loss: list[Callable[[], object]] = []
        self.cancelled_tasks: list[asyncio.Task[object]] = []
        self.reentries = 0  # So many reentrant blocks are open.
        self._pid = os.getpid()
        # Only the first entry counts, so that a lease that was once seen as lost stays lost.
        self._ends: list[tuple[str, ZklockError | None]] = []

    @property
    def grant(self) -> Grant:
        """The first grant, with the times of the latest renewal that counted."""
        period = self.period
        if period.start == self.first._started:
            return self.first
        renewed_at = self.first.renewed_at + timedelta(seconds=period.start - self.first._started)
        return replace(
            self.first,
            ttl_seconds=period.ttl,
            renew_after_seconds=period.advised_interval,
            renewed_at=renewed_at,
            expires_at=renewed_at + timedelta(seconds=period.ttl),
            waited_seconds=0.0,
            replayed=False,
            previous=None,
            _sent=period.start,
        )

    @property
    def stops_at(self) -> float:
        """When the work must stop, unless a renewal comes first."""
        return min(self.period.deadline - self.terms.stop_margin, self.hold_ends)

    def remaining(self) -> float:
        return self.period.deadline - self.replicas.clock.now()

    def is_inherited(self) -> bool:
        """Tell whether this process is a forked child of the holder."""
        return os.getpid() != self._pid

    def is_wanted(self) -> bool:
        return bool(self.anchor()) and not (self.loop and self.loop.is_closed())

    def end_reason(self) -> str:
        """Return why the lease has ended, or "". This reads the clock, so it is right after a pause."""
        if self.is_inherited():
            return "forked"
        if not self._ends and self.replicas.clock.now() >= self.stops_at:
            if self.stops_at == self.hold_ends:
                self.end("max_hold")
            else:
                self.end("not_renewed", self.last_failure)
        return self._ends[0][0] if self._ends else ""

    def is_lost(self) -> bool:
        return self.end_reason() not in ("", "released")

    def error(self) -> LeaseLostError | None:
        reason = self.end_reason()
        if not reason:
            return None
        return self.describe(reason, None if reason == "forked" else self._ends[0][1])

    def check(self) -> None:
        if error := self.error():
            raise error

    def end(self, reason: str, cause: ZklockError | None = None) -> None:
        if self._ends:
            return
        self._ends.append((reason, cause))
        if self._ends[0][0] != "released":
            for listener in self.on_loss.copy():
                listener()

    def record(self, sent: float, ttl: float, advised_interval: float) -> None:
        """Take in a renewal. A late one does not count, nor one that another has overtaken."""
        period = self._period(sent, ttl, advised_interval)
        if not self.end_reason() and period.deadline > self.period.deadline:
            self.period = period
            self.last_failure = None

    def record_failure(self, failure: ZklockError) -> None:
        """Take in a renewal that failed. Any refusal but a 410 leaves the lease standing."""
        if isinstance(failure, NotHolderError):
            self.end("revoked" if failure.revoked else "not_holder", failure)
        else:
            self.last_failure = failure

    def lengthen(self, ttl: Duration) -> Plan[None]:
        self.check()
        if seconds("ttl", ttl) > self.period.ttl:
            try:
                renewed = yield from _renewals.renew(self.replicas, self.name, self.token, ttl)
            except NotHolderError as refusal:
                self.record_failure(refusal)
            else:
                self.record(renewed._started, renewed.ttl_seconds, renewed.renew_after_seconds)
            self.check()

    def describe(self, reason: str, cause: ZklockError | None) -> LeaseLostError:
        message = f"the lease on {self.name!r} (token {self.token}) is lost: {EXPLANATIONS[reason]}"
        if reason == "not_renewed" and cause:
            message += f": {cause}"
        error = caused_by(LeaseLostError(message), cause)
        error.reason = reason
        return error

    def _period(self, start: float, ttl: float, advised_interval: float) -> Period:
        working_time = ttl - self.terms.stop_margin
        # With a wide stop margin, renewing earlier than advised leaves time to fail over.
        interval = max(min(advised_interval, working_time * 3 / 8), ttl / 10)
        spacing = min(self.replicas.settings.attempt_timeout, working_time / 8)
        # At worst an outage begins as a renewal is sent, and ends just after an attempt.
        # The last quarter of the spare time is for the answer to the next attempt.
        spare = discount(ttl) - self.terms.stop_margin - self.terms.ride_out
        if self.terms.ride_out and spare >= _MIN_SPARE:
            interval = min(interval, spare / 2)
            spacing = min(spacing, spare / 4)
        return Period(start, ttl, advised_interval, start + discount(ttl), interval, spacing)
