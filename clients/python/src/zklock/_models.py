"""What the service answers. Fields that this version does not know are ignored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from ._clock import Clock

S = TypeVar("S")
T = TypeVar("T")

# A decoded JSON object. The parsers raise one of MALFORMED if it has the wrong shape.
Json = dict[str, Any]
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)

WAIT_DISCOUNT = 0.999


@dataclass(frozen=True, kw_only=True)
class Holder:
    """A grant that has not ended. Its timestamps come from other machines, and are for display only."""

    token: int
    mode: str
    owner: str
    metadata: dict[str, str]
    principal: str
    ttl_seconds: float
    acquired_at: datetime
    renewed_at: datetime
    expires_at: datetime
    max_holders: int | None
    slot: int | None
    """In a semaphore, a number from 0 that no other live holder has."""
    name: str
    """The lock's name, in a Grant and in the refusal of a request for several names."""
    names: tuple[str, ...]
    """All the names of a grant of several."""
    revoked: bool
    finished: bool = False
    """Whether the work is done, and the lock is only being kept taken."""
    history: bool = False
    block_on: str | None = None

    @property
    def reason(self) -> str:
        """Why the lock is held, if the holder said so in metadata["reason"]."""
        return self.metadata.get("reason", "")


@dataclass(frozen=True, kw_only=True)
class RecordedHold:
    """What a lock's history says of one grant. Its times come from the replicas' clocks."""

    token: int
    mode: str
    owner: str
    principal: str
    reason: str
    """The start of its metadata["reason"]."""
    block_on: str | None
    acquired_at: datetime
    end: str | None
    """Once it is over: "released", "failed", "forced" or "expired"."""
    ended_at: datetime | None
    """Nobody knows this of an expiry that no replica saw."""
    end_reason: str
    ended_by: str
    cleared_at: datetime | None
    """When the block that it left was cleared."""
    clear_reason: str
    cleared_by: str
    name: str
    """The lock that it blocks, in the refusal of a request for several names."""


@dataclass(frozen=True)
class HistoryPage:
    """A part of a lock's history, newest first. The last has no cursor."""

    holds: tuple[RecordedHold, ...]
    next_cursor: str


@dataclass(frozen=True, kw_only=True)
class Grant(Holder):
    """A grant or a renewal, as its holder sees it."""

    renew_after_seconds: float
    waited_seconds: float
    replayed: bool
    previous: RecordedHold | None = None
    """For an exclusive grant with history, the lock's last recorded hold. A renewal has none."""
    _sent: float = field(repr=False, compare=False)
    _clock: Clock = field(default_factory=Clock, repr=False, compare=False)

    @property
    def _started(self) -> float:
        # The wait gets a finer margin, because all of it comes out of a lease that may be far shorter.
        return self._sent + self.waited_seconds * WAIT_DISCOUNT

    def remaining(self) -> float:
        """Return the seconds for which nobody else can be granted the lock. It is negative afterwards."""
        return self._started + discount(self.ttl_seconds) - self._clock.now()


@dataclass(frozen=True, kw_only=True)
class Waiter:
    """A place in a lock's queue."""

    mode: str
    owner: str
    since: datetime
    priority: int = 0


@dataclass(frozen=True, kw_only=True)
class State:
    """A lock at one moment. It shows the first 100 holders and the next 100 waiters to be served."""

    name: str
    state: str
    """This is "free", "held" or "blocked"."""
    blocked_by: RecordedHold | None = None
    holders: tuple[Holder, ...]
    holder_count: int
    waiters: tuple[Waiter, ...]
    waiter_count: int
    version: str

    @property
    def held(self) -> bool:
        """Whether anybody holds the lock."""
        return self.holder_count > 0


@dataclass(frozen=True)
class Page:
    """A part of a listing. The last has no cursor."""

    locks: tuple[State, ...]
    next_cursor: str


@dataclass(frozen=True, kw_only=True)
class Use:
    """An amount of the service."""

    leases: int
    waiters: int
    bytes: int
    """An estimate of ZooKeeper's heap."""
    history_bytes: int
    """The part of bytes that is history, which gives way to locks."""


@dataclass(frozen=True, kw_only=True)
class PrincipalUse(Use):
    """What one principal uses."""

    principal: str
    share: float | None = None
    """The largest part of max_bytes and of max_waiters that it may use, up to 1, if it has a cap."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Who uses what. With many locks in use, it may be some minutes old."""

    principals: tuple[PrincipalUse, ...]
    total: Use
    max_bytes: int
    max_waiters: int
    """The waiting slots of the replica that answered."""


def discount(ttl: float) -> float:
    """Shorten a TTL by the margin for clocks that run at different speeds."""
    return ttl * 0.99


def parse_holder(data: Json) -> Holder:
    return Holder(**_holder_fields(data))


def parse_grant(data: Json, sent: float, clock: Clock) -> Grant:
    if not (isinstance(data["name"], str) and data["name"]):
        raise ValueError("a grant has a name")
    return Grant(
        **_holder_fields(data),
        renew_after_seconds=float(data["renew_after_seconds"]),
        waited_seconds=float(data["waited_seconds"]),
        replayed=data["replayed"],
        previous=_optional(parse_hold, data.get("previous")),
        _sent=sent,
        _clock=clock,
    )


def parse_state(data: Json) -> State:
    return State(
        name=data["name"],
        state=data["state"],
        blocked_by=_optional(parse_hold, data.get("blocked_by")),
        holders=tuple(map(parse_holder, data["holders"])),
        holder_count=data["holder_count"],
        waiters=tuple(map(_parse_waiter, data["waiters"])),
        waiter_count=data["waiter_count"],
        version=data["version"],
    )


def parse_page(data: Json) -> Page:
    return Page(tuple(map(parse_state, data["locks"])), data.get("next_cursor", ""))


def parse_hold(data: Json) -> RecordedHold:
    return RecordedHold(
        token=data["token"],
        mode=data["mode"],
        owner=data["owner"],
        principal=data["principal"],
        reason=data["reason"],
        block_on=data.get("block_on"),
        acquired_at=_parse_time(data["acquired_at"]),
        end=data.get("end"),
        ended_at=_optional(_parse_time, data.get("ended_at")),
        end_reason=data.get("end_reason", ""),
        ended_by=data.get("ended_by", ""),
        cleared_at=_optional(_parse_time, data.get("cleared_at")),
        clear_reason=data.get("clear_reason", ""),
        cleared_by=data.get("cleared_by", ""),
        name=data.get("name", ""),
    )


def parse_history(data: Json) -> HistoryPage:
    return HistoryPage(tuple(map(parse_hold, data["holds"])), data.get("next_cursor", ""))


def parse_usage(data: Json) -> Usage:
    return Usage(
        principals=tuple(
            PrincipalUse(**_use_fields(use), principal=use["principal"], share=use.get("share"))
            for use in data["principals"]
        ),
        total=Use(**_use_fields(data["total"])),
        max_bytes=data["max_bytes"],
        max_waiters=data["max_waiters"],
    )


def _use_fields(data: Json) -> Json:
    return {name: data[name] for name in ("leases", "waiters", "bytes", "history_bytes")}


def _parse_waiter(data: Json) -> Waiter:
    return Waiter(
        mode=data["mode"],
        owner=data["owner"],
        since=_parse_time(data["since"]),
        priority=data.get("priority", 0),
    )


def _optional(parse: Callable[[S], T], value: S | None) -> T | None:
    return None if value is None else parse(value)


def _holder_fields(data: Json) -> Json:
    if not (data["token"] > 0 and data["ttl_seconds"] > 0):
        raise ValueError("a holder has a positive token and TTL")
    return {
        "token": data["token"],
        "mode": data["mode"],
        "owner": data["owner"],
        "metadata": dict(data["metadata"]),
        "principal": data["principal"],
        "ttl_seconds": float(data["ttl_seconds"]),
        "acquired_at": _parse_time(data["acquired_at"]),
        "renewed_at": _parse_time(data["renewed_at"]),
        "expires_at": _parse_time(data["expires_at"]),
        "max_holders": data.get("max_holders"),
        "slot": data.get("slot"),
        "name": data.get("name", ""),
        "names": tuple(data.get("names", ())),
        "revoked": data.get("revoked", False),
        "finished": data.get("finished", False),
        "history": data.get("history", False),
        "block_on": data.get("block_on"),
    }


def _parse_time(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))  # Python 3.10 does not know the Z.
