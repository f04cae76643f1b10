"""What the two Python adapters share. The suite's package comment has the protocol."""

import asyncio
import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import zklock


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


class WorkError(Exception):
    """The work's own failure."""


def commands() -> Iterator[Command]:
    emit("ready")
    for line in sys.stdin:
        yield Command(**json.loads(line))


def emit(event: str, **fields: object) -> None:
    # A single write keeps the lines of two threads apart.
    sys.stdout.write(json.dumps({"event": event, **fields}) + "\n")
    sys.stdout.flush()


def check(lease: zklock.BaseLease, block_seconds: float) -> None:
    emit("blocking")
    time.sleep(block_seconds)
    try:
        lease.check()
    except zklock.LeaseLostError:
        emit("checked", lost=True)
    else:
        emit("checked", lost=False)


def increment(url: str, token: int) -> None:
    # The counter speaks plain HTTP, so no certificates need to be loaded.
    with httpx.Client(timeout=None, verify=False) as counter:
        answer = counter.get(url, params={"token": token})
        if answer.is_success:
            answer = counter.put(url, params={"token": token, "value": int(answer.text) + 1})
    emit("incremented", accepted=answer.is_success)


@contextmanager
def reporting_the_end() -> Iterator[None]:
    try:
        yield
    except zklock.LeaseLostError as error:
        emit("ended", outcome="lost", detail=str(error))
    except zklock.HeldError as error:
        holders = [{"owner": holder.owner, "token": str(holder.token)} for holder in error.holders]
        emit("ended", outcome="held", detail=str(error), holders=holders)
    except WorkError:
        emit("ended", outcome="failed")
    except (KeyboardInterrupt, asyncio.CancelledError):
        emit("ended", outcome="cancelled")
    except Exception as error:
        emit("ended", outcome="other", detail=repr(error))
    else:
        emit("ended", outcome="done")
