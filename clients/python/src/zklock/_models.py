"""What the service answers. Fields that this version does not know are ignored."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from . import _clock

# A decoded JSON object. The parsers raise one of MALFORMED if it has the wrong shape.
Json = dict[str, Any]
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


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

    @property
    def reason(self) -> str:
        """Why the lock is held, if the holder said so in metadata["reason"]."""
        return self.metadata.get("reason", "")


@dataclass(frozen=True, kw_only=True)
class Grant(Holder):
    """A grant or a renewal, as its holder sees it."""

    renew_after_seconds: float
    waited_seconds: float
    replayed: bool
    _sent: float = field(repr=False, compare=False)

    def remaining(self) -> float:
        """Return the seconds for which nobody else can be granted the lock. It is negative afterwards."""
        # The wait gets a finer margin, because all of it comes out of a lease that may be far shorter.
        deadline = self._sent + self.waited_seconds * 0.999 + discount(self.ttl_seconds)
        return deadline - _clock.now()


@dataclass(frozen=True, kw_only=True)
class Waiter:
    """A place in a lock's queue."""

    mode: str
    owner: str
    since: datetime


@dataclass(frozen=True, kw_only=True)
class State:
    """A lock at one moment. It shows the first 100 holders and the first 100 waiters."""

    name: str
    state: str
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


def discount(ttl: float) -> float:
    """Shorten a TTL by the margin for clocks that run at different speeds."""
    return ttl * 0.99


def parse_holder(data: Json) -> Holder:
    return Holder(**_holder_fields(data))


def parse_grant(data: Json, sent: float) -> Grant:
    return Grant(
        **_holder_fields(data),
        renew_after_seconds=float(data["renew_after_seconds"]),
        waited_seconds=float(data["waited_seconds"]),
        replayed=data["replayed"],
        _sent=sent,
    )


def parse_state(data: Json) -> State:
    return State(
        name=data["name"],
        state=data["state"],
        holders=tuple(map(parse_holder, data["holders"])),
        holder_count=data["holder_count"],
        waiters=tuple(
            Waiter(mode=waiter["mode"], owner=waiter["owner"], since=_parse_time(waiter["since"]))
            for waiter in data["waiters"]
        ),
        waiter_count=data["waiter_count"],
        version=data["version"],
    )


def parse_page(data: Json) -> Page:
    return Page(tuple(map(parse_state, data["locks"])), data.get("next_cursor", ""))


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
    }


def _parse_time(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))  # Python 3.10 does not know the Z.
