"""The double's locks, as the service would write them in JSON."""

import time
from datetime import datetime, timezone

from .. import _clock
from .._models import Json
from ._locks import RENEW_AFTER, Hold, Locks

_SHOWN = 100
# Adding this to a reading of the clock gives a Unix time.
EPOCH = time.time() - _clock.now()


def holder(hold: Hold) -> Json:
    claim = hold.claim
    return {
        "token": hold.token,
        "mode": claim.mode,
        "owner": claim.owner,
        "metadata": dict(claim.metadata),
        "principal": "",
        "ttl_seconds": hold.ttl,
        "acquired_at": _time(hold.acquired),
        "renewed_at": _time(hold.renewed),
        "expires_at": _time(hold.renewed + hold.ttl),
        "max_holders": claim.max_holders,
        "slot": hold.slot,
        "names": sorted(hold.names) if len(hold.names) > 1 else [],
        "revoked": hold.revoked,
        "finished": hold.finished,
        "history": claim.history,
        "block_on": claim.block_on,
    }


def lease(hold: Hold, name: str, waited: float = 0.0) -> Json:
    times = {"renew_after_seconds": hold.ttl * RENEW_AFTER, "waited_seconds": waited}
    return {**holder(hold), **times, "name": name, "replayed": False}


def record(hold: Hold) -> Json:
    return {
        "token": hold.token,
        "mode": hold.claim.mode,
        "owner": hold.claim.owner,
        "principal": "",
        "reason": dict(hold.claim.metadata).get("reason", "").encode()[:255].decode(errors="ignore"),
        "block_on": hold.claim.block_on,
        "acquired_at": _time(hold.acquired),
        "end": hold.end or None,
        "ended_at": _time(hold.ended) if hold.end else None,
        "end_reason": hold.end_reason,
        "cleared_at": None if hold.cleared is None else _time(hold.cleared),
        "clear_reason": hold.clear_reason,
    }


def state(locks: Locks, name: str) -> Json:
    holders = locks.holders(name)
    waiters = locks.waiters(name)
    block = locks.blocks.get(name)
    contents = (*(hold.token for hold in holders), None, *(place.since for place in waiters), block)
    return {
        "name": name,
        "state": "blocked" if block else "held" if holders else "free",
        "blocked_by": record(block) if block else None,
        "holders": [holder(hold) for hold in holders[:_SHOWN]],
        "holder_count": len(holders),
        "waiters": [
            {
                "mode": place.claim.mode,
                "owner": place.claim.owner,
                "since": _time(place.since),
                "priority": place.claim.priority,
            }
            for place in waiters[:_SHOWN]
        ],
        "waiter_count": len(waiters),
        "version": str(hash(contents)),
    }


def usage(locks: Locks) -> Json:
    """The double has no quotas, and counts no bytes."""
    use = {"leases": len(locks.holds), "waiters": len(locks.queue), "bytes": 0, "history_bytes": 0}
    return {
        "principals": [{**use, "principal": ""}],
        "total": use,
        "max_bytes": 1 << 30,
        "max_waiters": 10000,
    }


def _time(moment: float) -> str:
    return datetime.fromtimestamp(EPOCH + moment, timezone.utc).isoformat()
