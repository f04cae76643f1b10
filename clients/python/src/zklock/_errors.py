"""The errors that the client raises, and how a refusal becomes one."""

import json
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar

from ._models import MALFORMED, Holder, Json, RecordedHold, parse_hold, parse_holder


class ZklockError(Exception):
    """The base of all the client's errors. The fields are the service's, and are empty if it gave none."""

    status: int | None = None
    code: str = ""
    detail: str = ""
    request_id: str = ""
    holders: tuple[Holder, ...] = ()
    reason: str = ""
    revoked: bool = False
    retry_after: float = 0.0


class HeldError(ZklockError):
    """Others had the lock until the wait ended.

    `holders` says who, and is empty between two holders. `reason` is the first one's metadata["reason"].
    """


class DeadlockError(HeldError):
    """The request could only have waited for a hold that the same thread or task is inside."""


class BlockedError(ZklockError):
    """The hold in `blocked_by` ended badly, and nobody cleared the lock before the wait ended.

    It is no HeldError, so that a job that skips its turn on a busy lock does not skip for ever.
    """

    blocked_by: RecordedHold


class NotHolderError(ZklockError):
    """The token's lease has expired, or was released or revoked. From clear: the token blocks nothing."""


class RevokedError(NotHolderError):
    """The token can no longer be renewed. Its lease is good until the deadline that it had."""


class LeaseLostError(ZklockError):
    """Work under the lock must stop. What it has written so far may well have succeeded.

    `reason` is one of these:

    - "not_renewed": no renewal worked in time, and at most the stop margin is left.
    - "not_holder": the lock is gone already.
    - "revoked": the lease is good until its deadline, but is not renewed.
    - "max_hold": it has been held for that long, and is not renewed.
    - "released": this process has released it.
    - "abandoned": its block or its event loop ended without releasing it.
    - "forked": it belongs to the parent of this process.
    """


class DeniedError(ZklockError):
    """The API key is missing, unknown, or not allowed to do this."""


class InvalidError(ZklockError, ValueError):
    """The request or a setting is wrong, and repeating it will not help."""


class UnsupportedError(InvalidError):
    """Deprecated, and never raised. The refusal of an unknown parameter is a plain InvalidError."""


class UnavailableError(ZklockError):
    """No replica gave a usable answer in time. The operation may or may not have happened."""


class OverQuotaError(UnavailableError):
    """The storage or the waiting slots that this principal may use ran out for as long as the call tried."""


# These three say how a single attempt failed. Callers get a plain UnavailableError.


class SilenceError(UnavailableError):
    """The replica did not answer in time."""


class UnsentError(UnavailableError):
    """The request did not reach the replica."""


class UntrustedError(UnsentError):
    """The replica's certificate could not be verified."""


E = TypeVar("E", bound=ZklockError)


def caused_by(error: E, cause: ZklockError | None) -> E:
    """Give an error the fields of its cause."""
    if cause is not None:
        vars(error).update(vars(cause))
        error.__cause__ = cause
    return error


def refusal(url: str, status: int, retry_after: str, body: bytes) -> ZklockError:
    """Make the error for an answer that is no success, whether the service or a proxy gave it."""
    try:
        error = from_problem(status, json.loads(body))
    except MALFORMED:
        detail = f"HTTP {status} from {url} is not zklock's answer; check the URL and any proxy in between"
        error = from_problem(status, {"code": "", "detail": detail})
    error.retry_after = _parse_retry_after(retry_after)
    return error


def from_problem(status: int, problem: Json) -> ZklockError:
    code = str(problem["code"])
    detail = str(problem["detail"])
    holders = tuple(map(parse_holder, problem.get("holders", ())))
    revoked = problem.get("revoked") is True

    error: ZklockError
    if code == "held":
        error = HeldError(f"the lock is held by {_describe(holders)}" if holders else detail)
        error.reason = holders[0].reason if holders else ""
    elif code == "blocked":
        blocked_by = parse_hold(problem["blocked_by"])
        error = BlockedError(_describe_block(blocked_by))
        error.blocked_by = blocked_by
    elif code == "not_holder":
        error = RevokedError(detail) if revoked else NotHolderError(detail)
    elif code == "over_quota":
        error = OverQuotaError(detail)
    elif status in (401, 403):
        error = DeniedError(detail)
    elif status in (400, 413, 422):
        error = InvalidError(detail)
    elif status in (408, 429) or status >= 500:
        error = UnavailableError(detail)
    else:
        error = ZklockError(detail)
    error.status = status
    error.code = code
    error.detail = detail
    error.holders = holders
    error.revoked = revoked
    error.request_id = problem.get("request_id", "")
    return error


def _describe(holders: tuple[Holder, ...]) -> str:
    first = holders[0]
    reason = f", reason {first.reason!r}" if first.reason else ""
    others = " and others" if len(holders) > 1 else ""
    return f"{first.owner!r} (token {first.token}{reason}){others}; try later, or give a longer wait"


def _describe_block(hold: RecordedHold) -> str:
    lock = f"the lock {hold.name!r}" if hold.name else "the lock"
    reason = f" ({hold.end_reason!r})" if hold.end_reason else ""
    return (
        f"{lock} is blocked: the hold of {hold.owner!r} (token {hold.token}) {hold.end}{reason}; "
        "repair what it left, then clear the lock with that token"
    )


def _parse_retry_after(header: str) -> float:
    if header.isdecimal():
        return float(header)
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0.0
