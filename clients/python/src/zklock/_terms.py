"""The terms of an acquisition, and the checks on what callers pass."""

import copy
import math
import os
import socket
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Literal, TypedDict, get_args
from urllib.parse import quote

from ._errors import InvalidError
from ._models import Json

Duration = float | timedelta
BlockOn = Literal["expiry", "failure"]

_MAX_KEEP = 7 * 86400


class Options(TypedDict, total=False):
    """The keyword arguments of hold, acquire and grant. Durations are seconds or a timedelta."""

    wait: Duration
    """How long to queue. The default, 0, tries once, and math.inf waits for ever."""
    ttl: Duration
    """How long the lease lasts without a renewal, from 1 s to a week. The default is 10 s."""
    shared: bool
    """Whether to hold the lock together with other shared holders."""
    max_holders: int | None
    """Makes the lock a semaphore with at most so many holders. It implies shared."""
    also: Iterable[str]
    """Up to 15 more names. All are granted with one token, or none is. It excludes max_holders."""
    or_: Iterable[str]
    """Up to 63 other names, any of which will do. The first whose turn comes is granted, and the
    lease's name says which. It excludes also and max_holders."""
    priority: int
    """From -100 to 100, and 0 by default. A higher one goes first, so a low one can wait for ever."""
    owner: str | None
    """A label for people. The default is "host:pid"."""
    metadata: Mapping[str, str] | None
    """Text that is shown to whoever inspects the lock."""
    stop_margin: Duration | None
    """The time that the work needs to stop: an unrenewed lease counts as lost this long
    before it ends. The default is a fifth of the TTL, and the most is half."""
    history: bool | None
    """Whether to record this hold, and how it ends, in the lock's history."""
    block_on: BlockOn | None
    """Shuts the lock until somebody clears it, if the lease expires or, with "failure", also if
    the work fails. It implies history, and is for exclusive holds."""
    keep: Duration | None
    """After work that succeeded, leaves the lock taken until this long after the grant, up to a week.
    It is not for grant."""
    max_hold: Duration | None
    """The lease counts as lost this long after the grant, and is renewed no more. It is not for grant."""
    ride_out: Duration | None
    """The length of an outage that the work should survive. The lease is renewed as often as that takes,
    provided that 99% of the TTL is at least 2 s more than this and the stop margin together."""
    reentrant: bool
    """Lets a thread or task that is inside a hold of this lock enter with the same lease, whose terms
    then apply. It is only for hold."""


class Terms:
    """A name and its Options, checked and with the defaults filled in."""

    def __init__(self, name: str, options: Options, call: Literal["hold", "acquire", "grant"]) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"there is no option {min(unknown)!r}; choose from {known}")
        self.name = name
        self.path = lock_path(name)
        self.wait = seconds("wait", options.get("wait", 0), may_be_infinite=True)
        self.ttl = seconds("ttl", options.get("ttl", 10))
        margin = options.get("stop_margin")
        self.stop_margin = self.ttl / 5 if margin is None else seconds("stop_margin", margin)
        if self.stop_margin > self.ttl / 2:
            raise InvalidError(
                f"{self.stop_margin:g} s to stop leaves no time to renew a lease of {self.ttl:g} s; "
                "give a stop_margin of at most half the TTL"
            )
        self._owner = text("the owner", options.get("owner") or "")
        history = options.get("history")
        self._history = None if history is None else flag("history", history)
        block_on = options.get("block_on")
        self.block_on = None if block_on is None else choice("block_on", block_on, get_args(BlockOn))
        max_holders = options.get("max_holders")
        self.max_holders = None if max_holders is None else whole("max_holders", max_holders)
        self.is_shared = flag("shared", options.get("shared", False)) or max_holders is not None
        self.also = names("also", options.get("also") or ())
        self.or_ = names("or_", options.get("or_") or ())
        self._priority = whole("priority", options.get("priority", 0))
        metadata = options.get("metadata") or {}
        if not isinstance(metadata, Mapping):
            raise InvalidError(f"the metadata is of type {type(metadata).__name__}; give a dict")
        self._metadata = {
            text("a metadata key", key): text(f"the metadata under {key!r}", value)
            for key, value in metadata.items()
        }

        self.keep = keep_seconds(options.get("keep"))
        max_hold = options.get("max_hold")
        self.max_hold = None if max_hold is None else seconds("max_hold", max_hold)
        if self.max_hold == 0:
            raise InvalidError("max_hold is 0; give the work some time, or None for no limit")
        self.ride_out = seconds("ride_out", options.get("ride_out") or 0)
        self.reentrant = flag("reentrant", options.get("reentrant", False))
        if self.reentrant and call != "hold":
            raise InvalidError(
                f"reentrant is for hold, since a lease from {call} belongs to no thread or task"
            )
        if call == "grant" and (self.keep or self.max_hold or self.ride_out):
            raise InvalidError(
                "keep, max_hold and ride_out are for hold and acquire; release takes a keep too"
            )

    @property
    def queue(self) -> tuple[object, ...]:
        """This is equal for two requests of which the later cannot be served first."""
        return self.name, *self.also, None, *self.or_, self.is_shared, self._priority

    def renamed(self, rename: Callable[[str], str]) -> "Terms":
        terms = copy.copy(self)
        terms.name = rename(self.name)
        terms.path = lock_path(terms.name)
        terms.also = names("also", map(rename, self.also))
        terms.or_ = names("or_", map(rename, self.or_))
        return terms

    def body(self, wait: float, keep_place: float) -> Json:
        """Leave out the parameters that are not in use."""
        # This is worked out late, because a decorated function may be called in a forked child.
        owner = self._owner or f"{socket.gethostname()}:{os.getpid()}"
        body: Json = {"ttl_seconds": self.ttl, "wait_seconds": round(wait, 6), "owner": owner}
        body["mode"] = "shared" if self.is_shared else "exclusive"
        if self.max_holders is not None:
            body["max_holders"] = self.max_holders
        if self.also:
            body["also"] = self.also
        if self.or_:
            body["or"] = self.or_
        if self._priority:
            body["priority"] = self._priority
        if self._metadata:
            body["metadata"] = self._metadata
        if self._history is not None:
            body["history"] = self._history
        if self.block_on:
            body["block_on"] = self.block_on
        if keep_place:
            body["keep_place_seconds"] = keep_place
        return body


def seconds(what: str, value: Duration, *, may_be_infinite: bool = False) -> float:
    number = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(number, bool) or not isinstance(number, int | float) or not number >= 0:
        raise InvalidError(f"{what} is {value!r}; give a number of seconds from 0, or a timedelta")
    if math.isinf(number) and not may_be_infinite:
        raise InvalidError(f"{what} is infinite; give a number of seconds")
    return float(number)


def keep_seconds(value: Duration | None) -> float:
    keep = 0.0 if value is None else seconds("keep", value)
    if keep > _MAX_KEEP:
        raise InvalidError(f"keep is {keep:g} s; give at most 7 days")
    return keep


def whole(what: str, value: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int):
        raise InvalidError(f"{what} is {value!r}; give a whole number")
    return value


def flag(what: str, value: bool) -> bool:
    if not isinstance(value, bool):
        raise InvalidError(f"{what} is {value!r}; give True or False")
    return value


def choice(what: str, value: str, known: tuple[str, ...]) -> str:
    if value not in known:
        raise InvalidError(f"{what} is {value!r}; choose from {', '.join(map(repr, known))}")
    return value


def moment(what: str, value: datetime) -> str:
    if not isinstance(value, datetime) or value.utcoffset() is None:
        raise InvalidError(f"{what} is {value!r}; give a datetime with a time zone")
    return value.isoformat()


def text(what: str, value: str) -> str:
    if not isinstance(value, str):
        raise InvalidError(f"{what} is of type {type(value).__name__}; give a str")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidError(f"{what} has a lone surrogate, which is not valid in UTF-8") from None
    return value


def names(what: str, value: Iterable[str]) -> list[str]:
    if not isinstance(value, Iterable):
        raise InvalidError(f"{what} is {value!r}; give a list of names")
    return [text(f"a name in {what}", name) for name in ([value] if isinstance(value, str) else value)]


def lock_path(name: str, route: str = "/locks/") -> str:
    if not text("the lock's name", name):
        raise InvalidError("the lock's name is empty")
    if name in (".", ".."):
        # Unescaped, a proxy could resolve these to another route.
        return route + "%2E" * len(name)
    return route + quote(name, safe="")
