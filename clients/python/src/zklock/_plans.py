"""Plans: the logic of a call, free of I/O.

A plan is a generator. It yields the steps that need I/O, and a driver carries them out: `_blocking`
on the caller's thread, or `_awaiting` on the caller's event loop. The driver sends a step's result
back, or throws its ZklockError in. Any other exception, such as Ctrl-C, just closes the plan.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from ._models import Json

if TYPE_CHECKING:
    from ._pool import Pool

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    """The escaped path and query."""
    body: Json | None = None
    idempotency_key: str = ""
    wait: float = 0.0
    """How long the replica may hold its answer back."""
    success: int = 200

    @property
    def is_for_a_lease(self) -> bool:
        """Whether it has the method of a renewal or a release."""
        return self.method in ("POST", "DELETE")


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    sent: float
    """A time just before the request was sent."""
    retry_after: str = ""


@dataclass(frozen=True)
class Send:
    """Send a request once. The result is an Answer."""

    pool: Pool
    request: Request
    timeout: float
    """The time for the answer, beyond the request's wait."""
    leaves_one_idle: bool = False
    """Whether to open a new connection rather than take the last idle one."""
    is_frozen: Callable[[], Plan[bool]] | None = None
    """This is asked after each `timeout` without an answer, and True ends the step."""


@dataclass(frozen=True)
class Pause:
    seconds: float


Plan = Generator[Send | Pause, Answer | None, T]
