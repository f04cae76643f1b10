"""What the two Python adapters share. The suite's package comment has the protocol."""

import asyncio
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from http.client import HTTPConnection
from typing import Literal
from urllib.parse import urlsplit

import zklock
from zklock.testing import FakeService

double = FakeService() if os.environ.get("ZKLOCK_DOUBLE") else None

Fields = dict[str, object]


@dataclass
class Command:
    do: str
    name: str = ""
    owner: str = ""
    ttl_seconds: float = 0
    wait_seconds: float = 0
    block_seconds: float = 0
    count: int = 0
    url: str = ""
    history: bool | None = None
    block_on: Literal["expiry", "failure"] | None = None
    token: str = ""
    end: Literal["released", "failed", "forced"] = "released"
    reason: str = ""
    limit: int = 0
    cursor: str = ""
    at: str = ""
    blocked: bool = False
    priority: int = 0
    or_: list[str] = field(default_factory=list)
    also: list[str] = field(default_factory=list)
    shared: bool = False
    max_holders: int = 0
    keep_seconds: float = 0
    max_hold_seconds: float = 0
    seconds: float = 0
    leases: list[dict[str, str]] = field(default_factory=list)

    @property
    def is_for_the_work(self) -> bool:
        return self.do in ("check", "inspect", "increment", "nest", "finish", "fail")

    def options(self) -> zklock.Options:
        return zklock.Options(
            owner=self.owner,
            ttl=self.ttl_seconds or 10,
            wait=self.wait_seconds,
            history=self.history,
            block_on=self.block_on,
            priority=self.priority,
            or_=self.or_,
            also=self.also,
            shared=self.shared,
            max_holders=self.max_holders or None,
            keep=self.keep_seconds,
            max_hold=self.max_hold_seconds or None,
        )

    def names_and_tokens(self) -> list[tuple[str, int]]:
        return [(lease["name"], int(lease["token"])) for lease in self.leases]

    def moment(self) -> datetime | None:
        return datetime.fromisoformat(self.at.replace("Z", "+00:00")) if self.at else None


class WorkError(Exception):
    """The work's own failure."""


def commands() -> Iterator[Command]:
    emit("ready")
    for line in sys.stdin:
        fields = json.loads(line)
        yield Command(or_=fields.pop("or", []), **fields)


def emit(event: str, **fields: object) -> None:
    # A single write keeps the lines of two threads apart.
    sys.stdout.write(json.dumps({"event": event, **fields}) + "\n")
    sys.stdout.flush()


def summary(hold: zklock.RecordedHold | None) -> Fields | None:
    if hold is None:
        return None
    fields = {name: getattr(hold, name) for name in ("owner", "end", "end_reason", "clear_reason")}
    return {"token": str(hold.token), **fields}


def of_holders(holders: Iterable[zklock.Holder]) -> list[Fields]:
    return [{"owner": holder.owner, "token": str(holder.token)} for holder in holders]


def of_lease(lease: zklock.BaseLease | zklock.Grant) -> Fields:
    previous = summary(lease.previous)
    return {"name": lease.name, "token": str(lease.token), "slot": lease.slot, "previous": previous}


def of_state(state: zklock.State) -> Fields:
    return {
        "state": state.state,
        "holders": of_holders(state.holders),
        "waiters": [waiter.owner for waiter in state.waiters],
        "blocked_by": summary(state.blocked_by),
    }


def of_renewals(renewals: Iterable[zklock.Renewal]) -> Fields:
    return {"outcomes": [outcome(renewal.error) if renewal.error else "done" for renewal in renewals]}


def of_history(page: zklock.HistoryPage) -> Fields:
    return {"holds": [summary(hold) for hold in page.holds], "next_cursor": page.next_cursor}


def of_locks(states: Iterable[zklock.State]) -> Fields:
    locks = [
        {
            "name": state.name,
            "blocked_by": summary(state.blocked_by),
            "finished": any(holder.finished for holder in state.holders),
        }
        for state in states
    ]
    return {"locks": locks}


def of_losses(leases: Iterable[zklock.BaseLease]) -> Fields:
    return {"names": [lease.name for lease in leases if is_lost(lease)]}


def control_double(command: Command) -> Fields:
    assert double
    match command.do:
        case "occupy":
            return {"token": str(double.occupy(command.name, command.owner))}
        case "free":
            double.free(command.name)
        case "lose":
            double.lose(command.name)
        case "advance":
            double.advance(command.seconds)
        case unknown:
            raise ValueError(unknown)
    return {}


def is_lost(lease: zklock.BaseLease) -> bool:
    try:
        lease.check()
    except zklock.LeaseLostError:
        return True
    return False


def check(lease: zklock.BaseLease, block_seconds: float) -> None:
    emit("blocking")
    time.sleep(block_seconds)
    emit("checked", lost=is_lost(lease))


def increment(url: str, token: int) -> None:
    with closing(HTTPConnection(urlsplit(url).netloc)) as counter:
        counter.request("GET", f"/?token={token}")
        answer = counter.getresponse()
        if answer.status < 300:
            counter.request("PUT", f"/?token={token}&value={int(answer.read()) + 1}")
            answer = counter.getresponse()
    emit("incremented", accepted=answer.status < 300)


_OUTCOMES = {
    zklock.LeaseLostError: "lost",
    zklock.DeadlockError: "deadlock",
    zklock.HeldError: "held",
    zklock.BlockedError: "blocked",
    zklock.RevokedError: "revoked",
    zklock.NotHolderError: "not_holder",
    zklock.InvalidError: "invalid",
    WorkError: "failed",
    KeyboardInterrupt: "cancelled",
    asyncio.CancelledError: "cancelled",
}


def outcome(error: BaseException) -> str:
    return next((name for kind, name in _OUTCOMES.items() if isinstance(error, kind)), "other")


@contextmanager
def reporting(event: str, **on_success: object) -> Iterator[Fields]:
    """Print an event after a call. It has the error, or else the fields that the block has added."""
    try:
        yield on_success
    except (Exception, KeyboardInterrupt, asyncio.CancelledError) as error:
        holders = of_holders(getattr(error, "holders", ()))
        blocked_by = summary(getattr(error, "blocked_by", None))
        emit(event, outcome=outcome(error), detail=repr(error), holders=holders, blocked_by=blocked_by)
    else:
        emit(event, **on_success)
