"""The calls that read, and revoking, with their retries."""

import secrets
from collections.abc import Callable
from datetime import datetime
from typing import TypeVar
from urllib.parse import urlencode

from ._errors import UnavailableError
from ._models import (
    HistoryPage,
    Holder,
    Json,
    Page,
    RecordedHold,
    State,
    Usage,
    parse_history,
    parse_holder,
    parse_page,
    parse_state,
    parse_usage,
)
from ._plans import Pause, Plan, Request
from ._replicas import Replicas
from ._retry import backoff, retry
from ._terms import flag, lock_path, moment, text, whole

T = TypeVar("T")


def new_idempotency_key() -> str:
    return secrets.token_hex(16)


def revoke(replicas: Replicas, name: str, token: int, reason: str) -> Plan[Holder]:
    target = with_query(lock_path(name), token=str(token), revoke="true", reason=reason)
    return _fetch(replicas, Request("DELETE", target, success=202), parse_holder)


def inspect(replicas: Replicas, name: str) -> Plan[State]:
    return _fetch(replicas, Request("GET", lock_path(name)), parse_state)


def usage(replicas: Replicas) -> Plan[Usage]:
    return _fetch(replicas, Request("GET", "/usage"), parse_usage)


def page(replicas: Replicas, prefix: str, cursor: str, blocked: bool) -> Plan[Page]:
    state = "blocked" if flag("blocked", blocked) else ""
    target = with_query("/locks", prefix=prefix, cursor=cursor, state=state)
    return _fetch(replicas, Request("GET", target), parse_page)


def history(replicas: Replicas, name: str, limit: int, cursor: str, at: datetime | None) -> Plan[HistoryPage]:
    """Fill a page, since the service's may be short, or empty, though there is more."""
    whole("limit", limit)
    path = lock_path(name, "/history/")
    when = "" if at is None else moment("at", at)
    holds: tuple[RecordedHold, ...] = ()
    while True:
        target = with_query(path, limit=str(limit - len(holds)), cursor=cursor, at=when)
        part = yield from _fetch(replicas, Request("GET", target), parse_history)
        holds += part.holds
        cursor = part.next_cursor
        if not cursor or len(holds) >= limit:
            return HistoryPage(holds, cursor)


def changed(replicas: Replicas, name: str, version: str) -> Plan[State]:
    """Return a lock's state once it has another version."""
    wait = replicas.settings.wait_slice
    request = Request("GET", with_query(lock_path(name), after=version, wait_seconds=f"{wait:f}"), wait=wait)
    while True:
        sent = replicas.clock.now()
        replica = replicas.current
        try:
            state = yield from replicas.fetch(
                replica, request, replicas.settings.attempt_timeout, parse_state
            )
        except UnavailableError:
            # Retrying without the wait shows at once whether the service is there, so that cuts far
            # apart do not add up to an outage.
            replicas.leave(replica)
            state = yield from inspect(replicas, name)
        if state.version != version:
            return state
        # Only an answer that came early, with no change, is paced.
        yield Pause(min(sent + wait - replicas.clock.now(), backoff(3)))


def _fetch(replicas: Replicas, request: Request, parse: Callable[[Json], T]) -> Plan[T]:
    return retry(replicas, lambda replica, timeout: replicas.fetch(replica, request, timeout, parse))


def with_query(path: str, **parameters: str) -> str:
    """Add the parameters that are not empty to a path."""
    query = urlencode({key: text(f"the {key}", value) for key, value in parameters.items() if value})
    return f"{path}?{query}" if query else path
