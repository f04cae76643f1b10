"""Releasing a token and clearing its block, so that repeats do no harm."""

import math
from contextlib import suppress

from ._endings import UNUSED, Ending
from ._errors import NotHolderError, UnavailableError, UnsentError, ZklockError
from ._models import Grant
from ._plans import Plan, Request
from ._replicas import Replicas
from ._retry import clean_up_time, retry
from ._routes import new_idempotency_key, with_query
from ._terms import lock_path


class Deletion:
    """One DELETE, which may be sent any number of times.

    With its key, a repeat of a request that worked succeeds too, even one that a proxy makes. That
    lasts only for some seconds, so we also track our own repeats.
    """

    def __init__(self, replicas: Replicas, target: str, *, keeps: bool = False) -> None:
        self._replicas = replicas
        self._request = Request("DELETE", target, idempotency_key=new_idempotency_key(), success=204)
        self._keeps = keeps
        self._may_have_worked = False

    def send(self, limit: float = math.inf) -> Plan[None]:
        return retry(self._replicas, self._attempt, limit)

    def _attempt(self, replica: int, timeout: float) -> Plan[None]:
        earlier_may_have = self._may_have_worked
        self._may_have_worked = True
        try:
            yield from self._replicas.send(replica, self._request, timeout)
        except NotHolderError:
            # A keep that had worked would have left the token in place.
            if self._keeps or not earlier_may_have:
                raise
        except UnavailableError as error:
            if isinstance(error, UnsentError) or error.status == 429:
                self._may_have_worked = earlier_may_have
            raise


def release(replicas: Replicas, name: str, token: int, ending: Ending) -> Deletion:
    end = "" if ending.end == "released" else ending.end
    keep = f"{ending.keep:f}".rstrip("0").rstrip(".") if ending.keep else ""
    target = with_query(lock_path(name), token=str(token), end=end, reason=ending.reason, keep_seconds=keep)
    return Deletion(replicas, target, keeps=bool(keep))


def clear(replicas: Replicas, name: str, token: int, reason: str) -> Deletion:
    return Deletion(replicas, with_query(lock_path(name), token=str(token), clear="true", reason=reason))


def drop(replicas: Replicas, grant: Grant, *, may_block: bool) -> Plan[None]:
    """Release a grant under which no work began, and clear the block that it left if it has expired."""
    # A block needs an operator, so avoiding one is worth the usual retries.
    limit = math.inf if may_block else clean_up_time(replicas)
    with suppress(ZklockError):
        with suppress(NotHolderError):
            yield from release(replicas, grant.name, grant.token, UNUSED).send(limit)
        if may_block:
            yield from clear(replicas, grant.name, grant.token, UNUSED.reason).send()  # Mostly there is none.
